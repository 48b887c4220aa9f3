"""From a stored network and hints to a model.

Flip, flatten order, scale and frame order go into the weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nature_dqn.arrays import Array, Floats
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, contradiction
from nature_dqn.network.architecture import NO_PADDING, Activation, Architecture, Dense, Head, Shape
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import first_not_finite

from .geometry import Geometry, fit
from .outputs import distribution_of, output_findings
from .reading import COLOURS, Reading, with_input_findings, without_effect
from .stored import LINEAR, Finding, NoChainError, Stage, StoredNetwork, unsupported

CONVENTIONS = {
    "flatten": Finding("chw", "inferred", "the framework has no other"),
    "flip": Finding(False, "inferred", "the framework never flips"),
}


@dataclass(frozen=True, kw_only=True)
class ChainReading(Reading):
    """A reading of a network that is a chain of our layers."""

    network: StoredNetwork

    @classmethod
    def of(cls, network: StoredNetwork, hints: Hints) -> "ChainReading":
        for stage, following in pairwise(network.chain):
            _check_link(stage, following)
        if network.chain[-1].is_convolution:
            raise NoChainError(
                "it ends in a convolution, not in a dense layer with an output for each action"
            )
        if hints.activation and "activations" not in network.findings:
            raise contradiction("activation", ",".join(str(stage.activation) for stage in network.chain[:-1]))
        if hints.pooling and "activations" not in network.findings:
            raise contradiction("pooling", "as its architecture has it")
        geometries, is_certain = fit(network, hints)
        flags, first = next(iter(geometries.items()))
        stated = output_findings(network, hints) | first.findings
        own_scale = network.input_scale
        findings = CONVENTIONS | with_input_findings(
            stated, first.input_shape, first.is_vector, own_scale, hints
        )
        if not is_certain:
            findings["geometry"] = Finding(flags, "unknown", "its shapes fit no usual design, or several")
        flatten = findings["flatten"]
        if flatten.status == "read" and hints.flatten not in (None, flatten.value):
            raise contradiction("flatten", flatten.value)
        for name in CONVENTIONS:
            if (given := getattr(hints, name)) is not None:
                findings[name] = Finding(given, "given")
        if flatten.status != "read" and _flattens_alike(first):
            findings["flatten"] = without_effect("chw")
        if all(layer.kernel == (1, 1) for layer in first.convolutions):
            findings["flip"] = without_effect(False)
        return cls(
            producer=network.producer,
            findings=findings,
            own_scale=own_scale,
            geometries=geometries,
            network=network,
        )

    @property
    def geometry(self) -> Geometry:
        chosen = self.findings.get("geometry")
        return self.geometries[chosen.value] if chosen else next(iter(self.geometries.values()))

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return self.geometry.input_shape

    @property
    def kernels(self) -> list[Array]:
        return [stage.weight for stage in self.network.chain]

    def model(self) -> Model:
        hidden, heads, head = self._layers()
        input_shape, convolutions, _ = self.geometry
        dense = [
            Dense(stage.units, stage.activation, stage.layer_norm) for stage in hidden[len(convolutions) :]
        ]
        architecture = Architecture(input_shape, (*convolutions, *dense), head)
        weights = []
        for index, stage in enumerate((*hidden, *heads)):
            with np.errstate(all="ignore"):  # the result is checked
                arrays = list(self._folded(stage, min(index, len(hidden)), architecture))
                if stage.norm:
                    arrays += [stage.norm.scale, stage.norm.shift]
                weights += [np.ascontiguousarray(array, np.float32) for array in arrays]
        model = Model(
            architecture, weights, self.network.game_settings | self.colour_settings, self.provenance
        )
        if name := first_not_finite(model):
            raise InputError(f"{name} is not finite")
        return model

    def _layers(self) -> tuple[list[Stage], list[Stage], Head]:
        """Return the hidden stages, the head's, and the head."""
        *hidden, last = self.network.chain
        stream = self.network.value_stream
        fork = self.network.fork
        for output in (last, *stream[-1:]):
            if output.activation != LINEAR:
                raise unsupported(output.name, f"an output layer with an activation ({output.activation})")
            if output.norm:
                raise unsupported(output.name, "an output layer with a layer normalization")
        if last.units == 1:
            raise InputError(
                "it has one output, so it is a critic (a value network) or gives a single probability. "
                "Playing needs an output for each action."
            )
        kind = self.findings["head"].value
        if kind == "dueling" and not stream:  # keras-rl's: V is the first output
            value = replace(last, weight=last.weight[:1], bias=last.bias[:1])
            last = replace(last, weight=last.weight[1:], bias=last.bias[1:])
            stream = (value,)
            fork = len(hidden)
        distribution = distribution_of(self.findings, last.units, stream[-1].units if stream else None)
        head = Head(
            last.units // distribution.atoms,
            distribution.atoms,
            distribution.support or (0.0, 0.0),
            policy=kind == "policy",
            quantiles=distribution.is_quantiles,
        )
        if kind != "dueling":
            return hidden, [last], head
        merged = _side_by_side(stream[:-1], hidden[fork:])
        value_inputs = stream[-1].inputs if merged else 0
        head = replace(head, dueling=self.findings["dueling"].value, value_inputs=value_inputs)
        return hidden[:fork] + merged, [stream[-1], last], head

    def _folded(self, stage: Stage, depth: int, architecture: Architecture) -> tuple[Floats, Floats]:
        """Return a stage's weights and biases in our layout."""
        shapes = architecture.shapes
        convolutions = self.geometry.convolutions
        weight = stage.weight.astype(np.float64)
        bias = stage.bias.astype(np.float64)
        if stage.is_convolution and self.findings["flip"].value:
            weight = weight[:, :, ::-1, ::-1]
        if depth == len(convolutions):
            if stage.inputs != math.prod(shapes[depth]):
                raise InputError(f"layer {stage.name!r} does not fit the layer before it")
            order = self.findings["flatten"].value
            stored = weight.reshape(stage.units, *(shapes[depth]["chw".index(axis)] for axis in order))
            weight = np.einsum(f"o{order}->ochw", stored)
        if depth == 0:
            if self.network.input_shift:
                if stage.is_convolution and convolutions[0].padding != NO_PADDING:
                    raise unsupported(stage.name, "a padded convolution of pixels with an offset")
                bias = bias + self.network.input_shift * weight.sum(axis=(1, 2, 3))
            # Our networks divide pixels by 255 themselves, and take vectors as they are.
            own_divisor = 1 if architecture.takes_vectors else 255
            weight = weight * (own_divisor * self.findings["input_scale"].value)
            if self.findings["frame_order"].value == "newest-first":
                channels_of_frame = COLOURS if self.is_colour else 1
                by_frame = weight.reshape(stage.units, -1, channels_of_frame, *weight.shape[2:])
                weight = by_frame[:, ::-1]
        return weight.reshape(stage.weight.shape), bias


def _flattens_alike(geometry: Geometry) -> bool:
    """Whether the channels may as well come first. A window of vectors has none to put last."""
    shape: Shape = geometry.input_shape
    for layer in geometry.convolutions:
        shape = layer.output_shape(shape)
    channels, height, width = shape
    return channels == 1 or height == width == 1 or geometry.is_vector


def _check_link(stage: Stage, following: Stage) -> None:
    if stage.is_convolution == following.is_convolution and stage.units != following.inputs:
        raise InputError(
            f"layer {stage.name!r} has {stage.units} outputs, but {following.name!r} reads {following.inputs}"
        )


def _side_by_side(value: Sequence[Stage], advantage: Sequence[Stage]) -> list[Stage]:
    """Make one layer of the two streams' hidden layers at each depth."""
    if len(value) != len(advantage) or any(stage.is_convolution for stage in (*value, *advantage)):
        raise NoChainError("its two streams have convolutions or different depths, which is not supported")
    if any(stage.norm for stage in (*value[:-1], *advantage[:-1])):
        raise NoChainError("its two streams are normalized before their last hidden layers")
    merged: list[Stage] = []
    for left, right in zip(value, advantage, strict=True):
        if left.layer_norm != right.layer_norm:
            raise NoChainError("its two streams are normalized differently, which is not supported")
        # The first layers read the same features, and later ones each read their own half.
        before, after = (left.inputs, right.inputs) if merged else (0, 0)
        halves = np.pad(left.weight, ((0, 0), (0, after))), np.pad(right.weight, ((0, 0), (before, 0)))
        activation = _joint_activation(left, right)
        both = replace(
            left, weight=np.vstack(halves), bias=np.hstack([left.bias, right.bias]), activation=activation
        )
        if left.norm and right.norm:
            scale = np.hstack([left.norm.scale, right.norm.scale])
            shift = np.hstack([left.norm.shift, right.norm.shift])
            both = replace(both, norm=left.norm._replace(scale=scale, shift=shift))
        merged.append(both)
    return merged


def _joint_activation(left: Stage, right: Stage) -> Activation:
    """ReLUs with different leaks become one PReLU."""
    if left.activation == right.activation and not left.activation.slopes:
        return left.activation
    if not left.activation.name == right.activation.name == "relu":
        raise NoChainError("its two streams have different activations, which is not supported")
    slopes: list[float] = []
    for stage in (left, right):
        slopes += stage.activation.slopes or [stage.activation.leak] * stage.units
    return Activation("relu", slopes=tuple(slopes))
