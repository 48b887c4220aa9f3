"""A Keras model that is no chain of our layers. If its layers are all stock, Keras plays it as it is."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError
from nature_dqn.formats.distribution import Distribution
from nature_dqn.formats.hints import Hints, spelled
from nature_dqn.formats.structure.outputs import usual_distribution
from nature_dqn.formats.structure.reading import Reading, with_input_findings
from nature_dqn.formats.structure.stored import Finding
from nature_dqn.network.architecture import Head
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import first_not_finite
from nature_dqn.settings import SolverSettings
from nature_dqn.storage import hdf5

from .graph import layer_paths
from .weights import KerasWeights

_HINTS = "architecture", "distribution", "frame_order", "input_scale"  # the model states the rest
Json = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class WholeReading(Reading):
    config: Json
    weights: KerasWeights
    shape: tuple[int, ...]  # of the model's own input, without the batch
    output: str  # the name of the output that ranks the actions
    head: Head
    # Keras takes a while to build a model, so each is kept, by its scale and frame order.
    built: dict[tuple[float, str], Model] = field(default_factory=dict)

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return _our_shape(self.shape)

    @property
    def kernels(self) -> list[Array]:
        arrays = (array for layer in self.weights.layers for array in layer.arrays)
        return [array.T for array in arrays if array.ndim in (2, 4)]

    def model(self) -> Model:
        frame_order = self.findings["frame_order"]
        if self.is_colour and frame_order[:2] == ("newest-first", "given"):
            raise InputError(
                "colour frames with the newest first are supported only for a chain of our layers"
            )
        key = self.findings["input_scale"].value, "oldest-first" if self.is_colour else frame_order.value
        if key not in self.built:
            self.built[key] = self._build(*key)
        return replace(self.built[key], game_settings=self.colour_settings, provenance=self.provenance)

    def _build(self, input_scale: float, frame_order: str) -> Model:
        from nature_dqn_backends.keras import model_from_config

        # Our networks divide pixels by 255 themselves, and take vectors as they are.
        own_divisor = 1 if self.input_shape[1] == 1 else 255
        with silenced():
            model: Model = model_from_config(
                self.config,
                _setter(self.weights),
                channels_first=_is_channels_first(self.shape),
                newest_first=frame_order == "newest-first",
                scale=own_divisor * input_scale / self.own_scale,
                output=self.output,
                head=self.head,
            )
        if name := first_not_finite(model):
            raise InputError(f"{name} is not finite")
        return model


def read_whole(config: Json, weights: KerasWeights, own_scale: float, producer: str, hints: Hints) -> Reading:
    """The backend checks the config before Keras sees it, so no stored code is run."""
    if weights.major < 2 or weights.theano.value:
        raise InputError("today's Keras cannot run a model of Keras 1, or of Theano")
    for declared in fields(hints):
        if declared.name not in _HINTS:
            hints.refuse(declared.name, "a model that Keras plays as it is")
    from nature_dqn_backends.keras.building import from_config
    from nature_dqn_backends.keras.framework import start_framework

    weights = _freeze_statistics(config, weights)
    start_framework(SolverSettings())
    with silenced():
        model = from_config(config)
    if not model.built or len(model.inputs) != 1 or None in model.inputs[0].shape[1:]:
        raise InputError("the model must have one input, of a known shape")
    shape = tuple(model.inputs[0].shape[1:])
    output, tensor, finding = _ranking_output(model)
    input_shape = _our_shape(shape)
    is_vector = input_shape[1] == 1
    findings = with_input_findings({"head": finding}, input_shape, is_vector, own_scale, hints)
    findings["graph"] = Finding("as it is, on the keras backend", "read", "it is no chain of our layers")
    return WholeReading(
        producer=f"{producer}, which Keras plays as it is",
        findings=findings,
        own_scale=own_scale,
        config=config,
        weights=weights,
        shape=shape,
        output=output,
        head=_head(tuple(tensor.shape[1:]), finding.value == "policy", hints.distribution),
    )


def _freeze_statistics(config: Json, weights: KerasWeights) -> KerasWeights:
    """Move what each Normalization layer was adapted to into its config. Return the other weights.

    Such a layer computes with a copy of its weights, which setting the weights does not change.
    """
    stored = {layer.name: layer for layer in weights.layers}
    layers = config["config"]["layers"] if isinstance(config["config"], dict) else config["config"]
    for layer, path in zip(layers, layer_paths(layers, "layers"), strict=True):
        options = layer["config"]
        if layer["class_name"] == "Normalization" and options.get("mean") is None:
            mean, variance, _ = stored.pop(path if weights.by_class else options["name"]).arrays
            options.update(mean=mean.tolist(), variance=variance.tolist())
        elif '"class_name": "Normalization"' in json.dumps(options):
            raise InputError(f"its inner model {options['name']!r} has a Normalization layer")
    return weights._replace(layers=list(stored.values()))


def _is_channels_first(shape: tuple[int, ...]) -> bool:
    """Images have two sides of one length, or more rows and columns than frames."""
    return len(shape) == 3 and shape[0] < shape[2] and shape[0] != shape[1]


def _our_shape(shape: tuple[int, ...]) -> tuple[int, int, int]:
    match shape:
        case (features,):
            return 1, 1, features
        case (history, features):
            return history, 1, features
        case (first, middle, last):
            return (first, middle, last) if _is_channels_first(shape) else (last, first, middle)
    raise InputError(f"its input has shape {shape}, which is neither a vector nor a stack of frames")


def _ranking_output(model: Any) -> tuple[str, Any, Finding]:
    """Return the name and tensor of the output that ranks the actions, and what kind of head it is."""
    if len(model.outputs) > 1 and isinstance(model.output, dict):
        outputs = dict(model.output)
    else:
        outputs = dict(zip(getattr(model, "output_names", ["q"]), model.outputs, strict=True))
    rankers = ["q"] if "q" in outputs else [name for name in outputs if outputs[name].shape[1:] != (1,)]
    if len(rankers) != 1 or outputs[rankers[0]].shape[1:] == (1,):
        raise InputError("it has no single output with a value for each action, and none is named q")
    name = rankers[0]
    if _is_softmax(outputs[name]):
        return name, outputs[name], Finding("policy", "read", "it ends in a softmax")
    if len(outputs) > 1 and name != "q":
        return name, outputs[name], Finding("policy", "inferred", "a single value is a second output")
    return name, outputs[name], Finding("q-values", "read")


def _is_softmax(tensor: Any) -> bool:
    operation = tensor._keras_history.operation  # Keras has no public way from a tensor to its layer
    activation = getattr(getattr(operation, "activation", None), "__name__", "")
    return "softmax" in f"{type(operation).__name__} {activation}".lower()


def _head(shape: tuple[int, ...], is_softmax_or_policy: bool, given: Distribution | None) -> Head:
    """The outputs are taken as they are, so atoms must be logits or quantiles, on an axis of their own."""
    if len(shape) == 1:
        if given is None and usual_distribution(shape[0]).atoms > 1:
            raise InputError(
                f"its {shape[0]} outputs may be a distribution for each action. If each is an action, pass "
                f"{spelled('distribution', 'none')}"
            )
        if given is None or given.atoms == 1:
            return Head(shape[0], policy=is_softmax_or_policy)
    elif len(shape) == 2 and not is_softmax_or_policy:
        actions, atoms = shape
        if given is None or given.atoms != atoms:
            choices = f"{atoms}:LOWEST:HIGHEST", f"quantiles:{atoms}"
            raise InputError(f"its output has shape {shape}: pass {spelled('distribution', *choices)}")
        return Head(actions, atoms, given.support or (0.0, 0.0), quantiles=given.is_quantiles)
    raise InputError(f"its output of shape {shape} is not a value, logits or quantiles for each action")


def _setter(weights: KerasWeights) -> dict[str, list[Array]] | Callable[[Any], None]:
    """Return the weights as `model_from_config` takes them."""
    if not weights.by_class:
        by_layer: dict[str, list[Array]] = {}
        for layer in weights.layers:
            by_layer.setdefault(layer.part_of or layer.name, []).extend(layer.arrays)
        return by_layer

    def load(model: Any) -> None:
        """Keras gets a fresh file of the arrays that were read, and never the stranger's own."""
        arrays = {
            f"{layer.name}/vars/{index}": np.asarray(array)
            for layer in weights.layers
            for index, array in enumerate(layer.arrays)
        }
        with TemporaryDirectory() as folder:
            path = Path(folder, "copy.weights.h5")
            path.write_bytes(hdf5.build({}, arrays))
            try:
                model.load_weights(path)
            except ValueError as error:
                raise InputError(f"its weights do not fit its architecture: {str(error)[:200]!r}") from error

    return load
