"""Keras weights with their architecture, as any version wrote it in JSON."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, spelled
from nature_dqn.formats.structure.flow import Flow
from nature_dqn.formats.structure.heads import Value, network_ending_in, only_flow
from nature_dqn.formats.structure.stored import (
    LayerNormalization,
    NoChainError,
    Stage,
    StoredNetwork,
    prelu,
    unsupported,
)
from nature_dqn.network.architecture import NO_PADDING

from .layers import Call, applied
from .weights import KerasWeights, StoredLayer

Json = dict[str, Any]
_MODELS = ("Sequential", "Model", "Functional")
_WEIGHTED_STEPS = ("BatchNormalization", "LayerNormalization", "PReLU")
_WEIGHTED = ("Dense", "Conv2D", "Convolution2D")


def read_graph(architecture: Json, weights: KerasWeights, hints: Hints) -> StoredNetwork:
    tracer = _Tracer(weights, hints)
    network = network_ending_in(tracer.model(architecture, [], "layers"))
    if tracer.unused:
        raise NoChainError(f"the architecture has no place for the weights of {tracer.unused[0].name!r}")
    return network


def own_scale(architecture: Json, weights: KerasWeights, hints: Hints) -> float:
    """Return the factor by which a model scales its input, even if its later layers are no chain."""
    tracer = _Tracer(weights, hints)
    with suppress(InputError, LookupError, TypeError):
        tracer.model(architecture, [], "layers")
    return tracer.input_scale


class _Tracer:
    """Walks a model's layers in order, and hands each weighted one its arrays."""

    def __init__(self, weights: KerasWeights, hints: Hints) -> None:
        self.weights = weights
        self.hints = hints
        self.input_scale = 1.0  # the latest scaling of an input
        self.unused = [layer for layer in weights.layers if layer.arrays]

    def model(self, model: Json, inputs: Sequence[Value], path: str) -> list[Value]:
        """Return a model's outputs. `path` is where Keras 3 keeps its layers' weights."""
        kind, config = _kind_and_config(model)
        if kind not in _MODELS and "input_layers" not in config:
            raise InputError(
                f"it is a model of class {kind!r}, whose layers are not stored in a form we read"
            )
        layers = config if isinstance(config, list) else config["layers"]
        placed = zip(layers, layer_paths(layers, path), strict=True)
        if kind == "Sequential":
            values = list(inputs) or [_input(_kind_and_config(layers[0])[1])]
            for layer, place in placed:
                values = self._layer(layer, values, {}, place)
            return values
        given = dict(zip((name for name, _ in _references(config["input_layers"])), inputs, strict=False))
        outputs: dict[str, list[Value]] = {}
        for layer, place in placed:
            name = layer.get("name") or layer["config"]["name"]
            if layer["class_name"] == "InputLayer":
                outputs[name] = [given.get(name) or _input(layer["config"])]
            else:
                outputs[name] = self._layer(layer, *_arguments(name, layer["inbound_nodes"], outputs), place)
        return [outputs[name][index] for name, index in _references(config["output_layers"])]

    def _layer(
        self, layer: Json, operands: Sequence[Value | float], keywords: Json, path: str
    ) -> list[Value]:
        kind, config = _kind_and_config(layer)
        if kind in (*_MODELS, "InputLayer"):
            values = Call(kind, kind, {}, operands).values
            return values if kind == "InputLayer" else self.model(layer, values, f"{path}/layers")
        call = Call(kind, config.get("custom_name", config.get("name")), config | keywords, operands)
        if kind in (*_WEIGHTED, *_WEIGHTED_STEPS) and (fault := only_flow(call.name, call.values).fault):
            raise fault  # an unsupported layer may have had weights, which would now be taken for this one's
        if kind == "BatchNormalization":
            return [self._normalized(call, path)]
        if kind == "LayerNormalization":
            return [self._layer_normalized(call, path)]
        if kind == "PReLU":
            return [self._prelu(call, path)]
        if kind not in _WEIGHTED:
            value = applied(call, self.hints)
            if isinstance(value, Flow) and value.scale != 1:
                self.input_scale = value.scale
            return [value]
        flow = only_flow(call.name, call.values)
        stage = self._stage(call, path)
        if kind == "Dense":
            flow = flow.connected(stage)
        else:
            flow = flow.convolved(self._convolution(call, stage), call.channels_first)
        return [flow.activated(call.name, config.get("activation"))]

    def _normalized(self, call: Call, path: str) -> Flow:
        flow = only_flow(call.name, call.values)
        config = call.config
        if config.get("mode", 0) != 0:
            raise unsupported(
                call.name, f"a BatchNormalization in mode {config['mode']}, with no stored statistics"
            )
        if self.weights.major == 0:
            raise unsupported(call.name, "a BatchNormalization of Keras 0")
        if flow.is_image:
            (axis,) = config["axis"] if isinstance(config["axis"], list) else [config["axis"]]
            flow = flow.with_channels_at(call.name, axis % 4 - 1)
        stored = self._take(call.name, path)
        step = stored.normalization(config["epsilon"], config.get("scale", True), config.get("center", True))
        return flow.then(call.name, step)

    def _layer_normalized(self, call: Call, path: str) -> Flow:
        flow = only_flow(call.name, call.values)
        config = call.config
        if config.get("rms_scaling") or not (config.get("scale", True) and config.get("center", True)):
            raise unsupported(call.name, "a LayerNormalization without a scale or a shift")
        arrays = self._take(call.name, path).arrays
        axes = config["axis"] if isinstance(config["axis"], list) else [config["axis"]]
        if flow.is_image and flow.stages:
            if len(axes) == 3:
                arrays = [flow.in_our_order(array) for array in arrays]
            elif len(axes) != 1 or flow.axes[axes[0] % 4 - 1] != "c":
                raise unsupported(call.name, "a LayerNormalization over rows or columns")
        scale, shift = arrays
        return flow.then(call.name, LayerNormalization(scale, shift, config["epsilon"]))

    def _prelu(self, call: Call, path: str) -> Flow:
        flow = only_flow(call.name, call.values)
        (slopes,) = self._take(call.name, path).arrays
        if slopes.ndim == 3 and flow.stages:
            slopes = flow.in_our_order(slopes)
            if slopes.size > 1 and (len(slopes) != flow.stages[-1].units or slopes.shape[1:].count(1) == 1):
                raise unsupported(call.name, "a PReLU whose slopes are shared along only some axes")
        return flow.then(call.name, prelu(slopes))

    def _stage(self, call: Call, path: str) -> Stage:
        config = call.config
        stored = self._take(call.name, path)
        stage = replace(stored.stage(oihw=self.weights.major < 2 and call.channels_first), name=call.name)
        units = next(config[key] for key in ("units", "output_dim", "filters", "nb_filter") if key in config)
        kernel = config.get("kernel_size") or [config[key] for key in ("nb_row", "nb_col") if key in config]
        arrays = 1 + config.get("use_bias", config.get("bias", True))
        if (stage.units, list(stage.weight.shape[2:]), len(stored.arrays)) != (units, kernel, arrays):
            raise InputError(f"the weights of {stored.name!r} do not fit the architecture's {call.name!r}")
        return stage

    def _take(self, name: str, path: str) -> StoredLayer:
        for index, layer in enumerate(self.unused):
            if layer.name == path or not self.weights.by_class:
                return self.unused.pop(index)
        raise InputError(f"it has no weights for the architecture's {name!r}")

    def _convolution(self, call: Call, stage: Stage) -> Stage:
        config = call.config
        rows, columns = config.get("strides") or config["subsample"]
        mode = config.get("padding") or config["border_mode"]
        if config.get("groups", 1) != 1 or config.get("dilation_rate", [1, 1]) != [1, 1]:
            raise unsupported(call.name, "a grouped or dilated convolution")
        stage = replace(stage, stride=(rows, columns))
        if mode == "valid":
            return replace(stage, padding=NO_PADDING)
        if mode != "same":
            raise unsupported(call.name, f"a convolution with border mode {mode!r}")
        if self.weights.major > 0 or (rows, columns) == (1, 1):
            return replace(stage, padding="same")
        if self.hints.padding is None:
            raise InputError(
                f"layer {call.name!r} has strides and `same` padding, whose meaning in Keras 0 depended on "
                f"the device: pass {spelled('padding', 'A,B,...')}"
            )
        return stage


def _kind_and_config(layer: Json) -> tuple[str, Any]:
    return (layer["class_name"], layer["config"]) if "class_name" in layer else (layer["name"], layer)


def layer_paths(layers: Sequence[Json], parent: str) -> Iterator[str]:
    """Keras 3 files a layer under its class in snake case, and numbers the repeats."""
    seen = Counter[str]()
    for layer in layers:
        name = re.sub("(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", _kind_and_config(layer)[0]).lower()
        yield f"{parent}/{name}_{seen[name]}" if seen[name] else f"{parent}/{name}"
        seen[name] += 1


def _input(config: Json) -> Flow:
    batched = config.get("batch_input_shape") or config.get("batch_shape")
    shape = batched[1:] if batched else config.get("input_shape")
    shape = shape or ([config["input_dim"]] if config.get("input_dim") else None)
    return Flow(tuple(shape) if shape and None not in shape else None)


def _is_reference(item: object) -> bool:
    return isinstance(item, list) and len(item) >= 3 and isinstance(item[0], str) and isinstance(item[2], int)


def _references(stored: Any) -> list[tuple[str, int]]:
    """Return the layer and the index of its output for each tensor named in `stored`."""
    if _is_reference(stored):
        return [(stored[0], stored[2])]
    items = stored.values() if isinstance(stored, dict) else stored
    return [reference for item in items for reference in _references(item)]


def _arguments(
    name: str, nodes: Sequence[Any], outputs: dict[str, list[Value]]
) -> tuple[list[Value | float], Json]:
    """Return the tensors and numbers that a layer is called with, in order, and its other keywords."""
    if len(nodes) != 1:
        raise unsupported(name, "a layer that is used more than once")
    operands: list[Value | float] = []
    keywords: Json = {}

    def gather(item: Any) -> None:
        if _is_reference(item):
            operands.append(item[2] if item[0] == "_CONSTANT_VALUE" else outputs[item[0]][item[2]])
            gather(item[3:])
        elif isinstance(item, list):
            for part in item:
                gather(part)
        elif isinstance(item, dict) and item.get("class_name") == "__keras_tensor__":
            gather(item["config"]["keras_history"])
        elif isinstance(item, dict):
            for key, part in item.items():
                if key in ("args", "kwargs", "inputs", "x", "y", "x1", "x2"):
                    gather(part)
                elif key != "name":
                    keywords[key] = part
        elif isinstance(item, int | float):
            operands.append(item)

    gather(nodes[0])
    return operands, keywords
