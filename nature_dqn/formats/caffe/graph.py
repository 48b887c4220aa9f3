"""Following a Caffe net from its frames to its Q-values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.structure import heads
from nature_dqn.formats.structure.flow import Flow
from nature_dqn.formats.structure.heads import HeadSum, Value, only_flow
from nature_dqn.formats.structure.stored import (
    Normalization,
    Pooling,
    Stage,
    StoredNetwork,
    prelu,
    unsupported,
)
from nature_dqn.network.architecture import Activation, Pair

from .schema import enum_name, type_of

Blobs = Mapping[str, Sequence[Array]]  # by layer
_SOURCES = ("Input", "MemoryData", "Data", "HDF5Data", "DummyData")
_SINKS = ("EuclideanLoss", "Silence", "Accuracy", "ArgMax")


def layers_of(net: Any) -> list[Any]:
    return list(net.layer or net.layers)


def read_graph(net: Any, weights: Blobs) -> StoredNetwork:
    shapes = [list(shape.dim) for shape in net.input_shape] or [
        net.input_dim[start : start + 4] for start in range(0, len(net.input_dim), 4)
    ]
    blobs: dict[str, Value] = {
        name: Flow(tuple(shape[1:])) for name, shape in zip(net.input, shapes, strict=False)
    }
    loose: dict[str, Value] = {}  # blobs that only a loss reads, or nothing
    for layer in _playing(layers_of(net)):
        kind = type_of(layer)
        values = [blobs.setdefault(name, Flow()) for name in layer.bottom]
        if kind in _SINKS:
            continue
        for name in layer.bottom:
            loose.pop(name, None)
        for index, name in enumerate(layer.top):
            top = _source(kind, layer, index) if kind in _SOURCES else _applied(kind, layer, values, weights)
            blobs[name] = loose[name] = top
    return heads.network_ending_in(list(loose.values()))


def _playing(layers: Sequence[Any]) -> list[Any]:
    """Return the layers of the TEST phase, if the net has one."""

    def names(rules: Sequence[Any], phase: str) -> bool:
        return any(rule.HasField("phase") and enum_name(rule, "phase") == phase for rule in rules)

    if not any(names(layer.include, "TEST") for layer in layers):
        return list(layers)
    return [
        layer
        for layer in layers
        if not names(layer.exclude, "TEST")
        and (names(layer.include, "TEST") or not names(layer.include, "TRAIN"))
    ]


def _source(kind: str, layer: Any, index: int) -> Flow:
    if kind == "Input":
        shapes = layer.input_param.shape
        return Flow(tuple(shapes[min(index, len(shapes) - 1)].dim[1:]) if shapes else None)
    if index:
        return Flow()  # the labels
    memory, transform = layer.memory_data_param, layer.transform_param
    flow = Flow((memory.channels, memory.height, memory.width) if kind == "MemoryData" else None)
    if transform.mirror or transform.crop_size or transform.mean_file or len(set(transform.mean_value)) > 1:
        return flow.through(layer.name, "an input that is mirrored, cropped or has a mean image taken off")
    mean = transform.mean_value[0] if transform.mean_value else 0
    return flow.rescaled(layer.name, transform.scale, -mean * transform.scale)


def _applied(kind: str, layer: Any, values: Sequence[Value], weights: Blobs) -> Value:
    name = layer.name
    if not values:
        return Flow().through(name, f"a {kind}")
    if kind in ("Split", "Dropout") or (kind in ("Slice", "Concat") and len(values) == len(layer.top) == 1):
        return values[0]
    if kind == "SoftmaxWithLoss":
        return only_flow(name, values[:1]).activated(name, "softmax")
    if all(map(heads.is_input, values)) and len(values) > 1:
        return only_flow(name, values[:1]).through(name, f"a {kind}")
    if head := _in_head(kind, layer, values):
        return head
    if len(values) > 1 or isinstance(values[0], HeadSum):
        raise unsupported(name, f"a {kind} of several layers")
    flow = values[0]
    match kind:
        case "Convolution":
            return flow.convolved(_convolution(layer, weights))
        case "InnerProduct":
            return flow.flattened().connected(_inner_product(layer, weights))
        case "ReLU":
            return flow.then(name, Activation("relu", layer.relu_param.negative_slope))
        case "PReLU" if flow.stages:
            return flow.then(name, prelu(weights[name][0]))
        case "ELU":
            return flow.then(name, Activation("elu", layer.elu_param.alpha))
        case "Softmax" | "TanH" | "Sigmoid":
            return flow.activated(name, kind.lower())
        case "Pooling" if (
            enum_name(layer.pooling_param, "pool") == "MAX" and not layer.pooling_param.global_pooling
        ):
            kernel, stride, padding = _window(layer.pooling_param)
            return flow.then(
                name, Pooling(kernel, stride, padding, enum_name(layer.pooling_param, "round_mode") == "CEIL")
            )
        case "Pooling":
            return flow.through(name, "an average, stochastic or global Pooling")
        case "BatchNorm" if flow.stages:
            mean, variance, (count,) = weights[name]  # the first two are sums
            return flow.then(
                name, Normalization.of(mean / count, variance / count, layer.batch_norm_param.eps)
            )
        case "Scale" if flow.stages and weights[name][0].ndim == 1:
            scale, *shift = weights[name]
            return flow.then(name, Normalization(scale, shift[0] if shift else np.zeros_like(scale)))
        case "Reshape" if flow.flat and flow.stages and _last_side(layer) == flow.stages[-1].units:
            return flow  # only the batch is split, as in nets that are unrolled in time
        case "Flatten":
            return flow.flattened()
        case "Reshape" if layer.reshape_param.axis == 0:
            return flow.reshaped(name, layer.reshape_param.shape.dim[1:])
        case "Power" if layer.power_param.power == 1:
            return flow.rescaled(name, layer.power_param.scale, layer.power_param.shift)
    return flow.through(name, f"a {kind}")


def _in_head(kind: str, layer: Any, values: Sequence[Value]) -> Value | None:
    name, first = layer.name, values[0]
    if kind == "Eltwise":
        operation = enum_name(layer.eltwise_param, "operation")
        if operation == "SUM":
            return heads.summed(name, values, layer.eltwise_param.coeff or [1] * len(values))
        return heads.masked(name, values) if operation == "PROD" else None
    if isinstance(first, HeadSum):
        return (
            first
            if kind in ("Tile", "Reshape", "Flatten") or (first.masked and kind == "Reduction")
            else None
        )
    if not first.stages or first.stages[-1].is_convolution:
        return None
    units = first.stages[-1].units
    if kind == "Reduction":
        reduction = layer.reduction_param
        if (enum_name(reduction, "operation"), reduction.axis) == ("MEAN", 1):
            return heads.summed(name, [heads.reduced(name, first, "mean")], [reduction.coeff])
    if kind == "Pooling" and (layer.pooling_param.kernel_h, layer.pooling_param.kernel_w) == (units, 1):
        method = {"MAX": "max", "AVE": "mean"}.get(enum_name(layer.pooling_param, "pool"))
        return heads.reduced(name, first, method) if method else None
    return first if kind == "Tile" and units == 1 else None


def _stage(name: str, options: Any, weights: Blobs, shape: Sequence[int], transposed: bool = False) -> Stage:
    blobs = weights.get(name, ())
    if len(blobs) != 1 + options.bias_term:
        raise InputError(f"layer {name!r} has {len(blobs)} arrays of weights, not {1 + options.bias_term}")
    weight = blobs[0]
    while weight.ndim > len(shape) and len(weight) == 1:  # old blobs always have four axes
        weight = weight[0]
    weight = weight.T if transposed else weight
    if (weight.shape[0], *weight.shape[2:]) != (shape[0], *shape[2:]):
        raise InputError(f"the weights of {name!r}, of shape {weight.shape}, do not fit its description")
    return Stage.of(name, weight, *(bias.ravel() for bias in blobs[1:]))


def _inner_product(layer: Any, weights: Blobs) -> Stage:
    options = layer.inner_product_param
    if options.axis != 1:
        raise unsupported(layer.name, f"an InnerProduct along axis {options.axis}")
    return _stage(layer.name, options, weights, (options.num_output, -1), options.transpose)


def _convolution(layer: Any, weights: Blobs) -> Stage:
    options = layer.convolution_param
    if options.group != 1 or options.axis != 1 or set(options.dilation) - {1}:
        raise unsupported(layer.name, "a grouped or dilated convolution")

    kernel, stride, padding = _window(options)
    return replace(
        _stage(layer.name, options, weights, (options.num_output, -1, *kernel)),
        stride=stride,
        padding=padding,
    )


def _window(options: Any) -> tuple[Pair, Pair, tuple[Pair, Pair]]:
    """Return the kernel, stride and padding of a convolution or a pooling."""

    def pair(name: str, both: Sequence[int], default: int) -> Pair:
        if options.HasField(f"{name}_h") or options.HasField(f"{name}_w"):
            return getattr(options, f"{name}_h"), getattr(options, f"{name}_w")
        return (both[0], both[-1]) if both else (default, default)

    rows, columns = pair("pad", options.pad, 0)
    return (
        pair("kernel", options.kernel_size, 0),
        pair("stride", options.stride, 1),
        ((rows, rows), (columns, columns)),
    )


def _last_side(reshape: Any) -> int:
    return next((int(side) for side in reversed(reshape.reshape_param.shape.dim) if side != 1), 1)
