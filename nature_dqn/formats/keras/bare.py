"""Keras weights without an architecture. The names of the layers without weights are the only other clue."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, spelled
from nature_dqn.formats.structure.chaining import as_dueling, chained
from nature_dqn.formats.structure.stored import (
    LINEAR,
    UNNAMED,
    Finding,
    LayerNormalization,
    Normalization,
    Pooling,
    Stage,
    Step,
    StoredNetwork,
    prelu,
    unsupported,
)
from nature_dqn.network.architecture import Activation

from .weights import NAMELESS, KerasWeights, StoredLayer

EPSILON = 1e-3  # of a normalization, by default since Keras 1.2
# What the name of a layer without weights says that it is. The first match counts.
_STEPS: dict[str, Step] = {
    r"max_?pool(?!ing1d)": Pooling((2, 2), (2, 2), None),
    r"(?<![a-z])elu": Activation("elu", 1),
    r"tanh": Activation("tanh"),
    r"sigmoid": Activation("sigmoid"),
    r"activation|re_?lu": UNNAMED,
}
_UNSUPPORTED = re.compile(
    r"(av[a-z]*|global_?max)_?pool(?!ing1d)|^pool|(?<![a-z])[sg]elu|p_?re_?lu|thresholded|swish|crop|resiz|up_?sampl"
    r"|(layer|group|unit|rms)_?norm|lrn"
)
_HARMLESS = re.compile(
    rf"input|flat|linear|drop|permute|reshape|rescaling|noise|zero_?padding|softmax|{NAMELESS}"
)
_MERGE = re.compile(r"lambda|add|subtract|merge|duel|tf[._]|aggregat|combin")


def read_bare(weights: KerasWeights, hints: Hints) -> StoredNetwork:
    weighted = [index for index, layer in enumerate(weights.layers) if layer.arrays and not _is_step(layer)]
    if not weighted:
        raise InputError("it holds no weights")
    weightless = {
        index: layer.name.rpartition("/")[2].lower()
        for index, layer in enumerate(weights.layers)
        if not layer.arrays and weights.major > 0
    }
    before = [name for index, name in weightless.items() if index < weighted[0] or weights.by_class]
    after = [name for index, name in weightless.items() if index > weighted[-1] or weights.by_class]
    _check_names(weights, weightless, weighted[0], hints)
    stages, flatten = _stages([weights.layers[index] for index in weighted], weights, before, hints)
    if _is_keras_rl_dueling(weights, weighted):
        after = ["lambda"]
    stages, findings = _with_steps(stages, weights, weighted, hints)
    if after and re.search("lambda", after[0]) and _follows_old_outputs(stages):
        stages[-2] = replace(stages[-2], steps=(LINEAR,))
    network = chained(stages, hints, not weights.by_class, _two_heads(weights, after)).found(**findings)
    if not network.value_stream:
        _read_ending(network, weights, after)
    if any("padding" in name for name in weightless.values()) and hints.padding is None:
        raise InputError(
            f"it has a padding layer, whose size is not stored: pass {spelled('padding', 'A,B,...')}"
        )
    if unclear := [name for name in weightless.values() if not _HARMLESS.search(name) and not _step(name)]:
        reason = "taken to be inputs, a scaling of the pixels, a mask or part of the head"
        network.found(other_layers=Finding(", ".join(unclear), "assumed", reason))
    return network.found(flatten=flatten)


def _check_names(weights: KerasWeights, weightless: dict[int, str], first: int, hints: Hints) -> None:
    dense = (
        index for index, layer in enumerate(weights.layers) if layer.arrays and layer.arrays[0].ndim == 2
    )
    first_dense = next(dense, first)
    for index, name in weightless.items():
        in_trunk = first < index < first_dense and not weights.by_class
        if _UNSUPPORTED.search(name) or (in_trunk and "lambda" in name):
            raise unsupported(weights.layers[index].name, "by its name a kind of layer")
        if "leaky" in name and not hints.activation:
            raise InputError(
                f"layer {name!r} is a leaky ReLU, whose slope is not stored: pass "
                f"{spelled('architecture', 'FILE')}, or for Keras's default slope "
                f"{spelled('activation', 'leaky0.3')}"
            )


def _is_step(layer: StoredLayer) -> bool:
    """Whether a layer with arrays is a normalization or a PReLU."""
    return layer.is_normalization or _is_layer_norm(layer) or _is_prelu(layer)


def _is_layer_norm(layer: StoredLayer) -> bool:
    return [array.ndim for array in layer.arrays] == [1, 1] and bool(
        re.search("layer_?norm", layer.name.lower())
    )


def _is_prelu(layer: StoredLayer) -> bool:
    return len(layer.arrays) == 1 and bool(re.search("p_?re_?lu", layer.name.lower()))


def _prelu(layer: StoredLayer, stage: Stage) -> Activation:
    """The axis that has a slope for each of the convolution's channels shows the data format."""
    (slopes,) = layer.arrays
    if slopes.ndim == 3 and slopes.size > 1:
        is_last = slopes.shape[2] == stage.units
        if is_last == (slopes.shape[0] == stage.units):
            raise unsupported(layer.name, f"a PReLU with slopes of shape {slopes.shape}")
        slopes = np.moveaxis(slopes, 2, 0) if is_last else slopes
    return prelu(slopes)


def _step(name: str) -> Step | None:
    return next(
        (step for pattern, step in _STEPS.items() if re.search(pattern, name.rpartition("/")[2].lower())),
        None,
    )


def _with_steps(
    stages: list[Stage], weights: KerasWeights, weighted: list[int], hints: Hints
) -> tuple[list[Stage], dict[str, Finding]]:
    """Give each stage the activation, pooling and normalization that are listed after it."""
    layers = weights.layers
    findings = {}
    for index, layer in enumerate(layers):
        step = _step(layer.name) if not layer.arrays else None
        is_hinted = hints.pooling if isinstance(step, Pooling) else hints.activation
        is_unplaced = weights.by_class or index < weighted[0]
        if is_unplaced and (_is_step(layer) or (step and step is not UNNAMED and not is_hinted)):
            raise InputError(
                f"it does not say where or how {layer.name!r} acts: pass {spelled('architecture', 'FILE')}"
            )
    if weights.by_class:
        return stages, {}
    result = []
    for stage, start, end in zip(stages, weighted, [*weighted[1:], len(layers)], strict=True):
        steps: list[Step] = []
        for layer in layers[start + 1 : end]:
            if layer.is_normalization:
                if len(layer.arrays[0]) != stage.units and stage.is_convolution:
                    raise unsupported(
                        layer.name, "a batch normalization over something other than the channels"
                    )
                steps.append(layer.normalization(EPSILON))
            elif _is_layer_norm(layer):
                scale, shift = layer.arrays
                steps.append(LayerNormalization(scale, shift, EPSILON))
            elif _is_prelu(layer):
                steps.append(_prelu(layer, stage))
            elif step := _step(layer.name):
                steps.append(UNNAMED if hints.activation and isinstance(step, Activation) else step)
        if any(isinstance(step, Normalization | LayerNormalization) for step in steps):
            is_placed = any(isinstance(step, Activation) for step in steps)
            if (
                not is_placed
                and not hints.batch_norm
                and (any(layer.name == NAMELESS for layer in layers[start + 1 : end]) or not weights.major)
            ):
                raise InputError(
                    "it does not say whether its normalization comes before or after the activation: "
                    f"pass {spelled('batch_norm', 'before', 'after')}"
                )
            if not is_placed and hints.batch_norm == "before":
                steps.append(UNNAMED)
            findings["normalization"] = Finding(f"with epsilon {EPSILON:g}", "assumed", "Keras's default")
        result.append(replace(stage, steps=tuple(steps)))
    return result, findings


def _is_keras_rl_dueling(weights: KerasWeights, weighted: list[int]) -> bool:
    """Where layers have no names, a last one without weights is keras-rl's Lambda or a linear Activation.

    It is the Lambda if the hidden layer has no Activation, or if an input layer comes before the Permute or
    Flatten: keras-rl makes its dueling model by the functional API, which lists that.
    """
    layers = weights.layers
    if layers[-1].name != NAMELESS or len(weighted) < 2:
        return False
    return weighted[-1] - weighted[-2] == 1 or weighted[0] >= 2


def _follows_old_outputs(stages: list[Stage]) -> bool:
    """keras-rl puts its dueling layer on a model's last layer but one.

    If the model ended in an Activation, as its examples do, that is the linear layer of the old Q-values.
    """
    return len(stages) > 2 and not stages[-2].steps and stages[-1].units == stages[-2].units + 1


def _stages(
    layers: Sequence[StoredLayer], weights: KerasWeights, before: Sequence[str], hints: Hints
) -> tuple[list[Stage], Finding]:
    """Return the stages, and the flatten order."""
    if all(layer.arrays[0].ndim != 4 for layer in layers):
        return [layer.stage() for layer in layers], Finding("chw", "unknown", "it has no kernels to show it")
    if weights.major >= 2:
        # keras-rl's example permutes under either ordering, but TensorFlow's users had channels last.
        if any("permute" in name for name in before) and not (weights.theano.value or weights.by_class):
            flatten = Finding("hwc", "assumed", "a leading Permute on TensorFlow means channels_last")
        else:
            flatten = Finding("hwc", "unknown", "kernels are stored alike under either data format")
        return [layer.stage() for layer in layers], flatten
    fitting = {}
    for order in ("chw", "hwc"):
        with suppress(InputError):
            stages = [layer.stage(oihw=order == "chw") for layer in layers]
            if all(a.units == b.inputs for a, b in pairwise(stages) if b.is_convolution):
                fitting[order] = stages
    if not fitting:  # this raises, or chaining will
        return [layer.stage(oihw=True) for layer in layers], Finding("chw", "unknown")
    square = [order for order, stages in fitting.items() if all(_is_square(stage) for stage in stages)]
    orders = square or list(fitting)
    if len(orders) == 1:
        layout = "(out, in, h, w)" if orders[0] == "chw" else "(h, w, in, out)"
        return fitting[orders[0]], Finding(orders[0], "inferred", f"the kernels are {layout}")
    if hints.flatten is None:
        raise InputError(f"its shapes fit either dim_ordering: pass {spelled('flatten', *orders)}")
    return fitting[hints.flatten], Finding(hints.flatten, "given")


def _is_square(stage: Stage) -> bool:
    return not stage.is_convolution or stage.kernel[0] == stage.kernel[1]


def _two_heads(weights: KerasWeights, after: Sequence[str]) -> Finding | None:
    if merges := [name for name in after if _MERGE.search(name)]:
        return Finding("dueling", "assumed", f"{merges[-1]!r} joins two heads")
    if weights.major > 0 and not weights.by_class and not after:
        return Finding("policy", "assumed", "no layer joins its two heads")
    return None


def _read_ending(network: StoredNetwork, weights: KerasWeights, after: Sequence[str]) -> None:
    """Say what the layers after a single last dense layer make of it."""
    if "softmax" in " ".join(after):
        network.found(head=Finding("policy", "inferred", "it has a softmax layer"))
    elif after and not weights.by_class and re.search("lambda|duel", after[0]):
        reason = f"{after[0]!r} follows the last layer, as in keras-rl"
        as_dueling(network, Finding("dueling", "assumed", reason))
