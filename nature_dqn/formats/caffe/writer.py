"""Caffe's HDF5 weights, the three-input net that they belong to, and a solver for it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format

from nature_dqn.arrays import Floats
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Convolution, MaxPooling
from nature_dqn.network.model import Model
from nature_dqn.network.streams import Weighted, support_row, trunk_and_streams
from nature_dqn.settings import Settings
from nature_dqn.storage import hdf5
from nature_dqn.storage.atomic import replacing

from .reader import PROTOTXT
from .schema import Net
from .solver import solver_text

SUFFIX = ".caffemodel.h5"
_FIXED = {"lr_mult": 0, "decay_mult": 0}  # for weights that are not learned
# Caffe's layer for each activation, and its name for the leak.
_ACTIVATIONS = {
    "relu": ("ReLU", "negative_slope"),
    "elu": ("ELU", "alpha"),
    "tanh": ("TanH", ""),
    "sigmoid": ("Sigmoid", ""),
}


def caffe_paths(path: Path) -> tuple[Path, Path, Path]:
    """Return the paths of the weights, the net and the solver."""
    stem = path.name[: -len(SUFFIX)]
    return path, path.with_name(f"{stem}.prototxt"), path.with_name(f"{stem}_solver.prototxt")


def write_caffe(path: Path, model: Model, settings: Settings) -> None:
    """The net takes frames in 0..1, or vectors as they are. `settings` give its batch size and its solver."""
    _, net_path, solver_path = caffe_paths(path)
    builder = _Builder(settings)
    builder.three_input_net(model)
    prototxt = text_format.MessageToString(builder.net)
    for destination, content in (
        (net_path, prototxt.encode()),
        (solver_path, solver_text(settings, net_path).encode()),
        (path, hdf5.build({PROTOTXT: prototxt}, builder.arrays)),
    ):
        with replacing(destination) as partial:
            partial.write_bytes(content)


class _Builder:
    """Collects a net's layers, and their weights by HDF5 path."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.net = Net(name="dqn")
        self.arrays: dict[str, Floats] = {}

    def three_input_net(self, model: Model) -> None:
        head = model.architecture.head
        frames = self._memory("frames", *model.architecture.input_shape)
        # The inputs come first, so that pycaffe, which can feed only one, can start a pass after them.
        inputs = {name: self._memory(f"{name}_input", head.actions, 1, 1) for name in ("target", "filter")}
        target, filter = (self._add("Flatten", name, blob) for name, blob in inputs.items())
        unused = [f"{name}_labels" for name in ("frames", "target_input", "filter_input")]
        self.net.layer.add(name="silence", type="Silence", bottom=unused)
        trunk, streams = trunk_and_streams(model)
        if head.atoms > 1 and not head.dueling:
            streams[0][-1] = streams[0][-1]._replace(name="logits")
        features = self._chain(trunk, frames)
        q_values = self._head(model, [self._chain(stream, features) for stream in streams])
        filtered = self._add(
            "Eltwise", "filtered_q_values", filter, q_values, eltwise_param={"operation": "PROD"}
        )
        self._add("EuclideanLoss", "loss", filtered, target)
        if head.policy:
            self._add("Softmax", "policy", q_values)

    def _add(
        self, kind: str, name: str, *bottoms: str, arrays: tuple[Floats, ...] = (), **options: Any
    ) -> str:
        self.net.layer.add(name=name, type=kind, bottom=bottoms, top=[name], **options)
        self.arrays |= {f"data/{name}/{index}": array for index, array in enumerate(arrays)}
        return name

    def _memory(self, name: str, channels: int, height: int, width: int) -> str:
        shape = {
            "batch_size": self.settings.batch_size,
            "channels": channels,
            "height": height,
            "width": width,
        }
        self.net.layer.add(
            name=name, type="MemoryData", top=[name, f"{name}_labels"], memory_data_param=shape
        )
        return name

    def _chain(self, items: list[Weighted], top: str) -> str:
        factors = {"lr_mult": self.settings.bias_rate_factor, "decay_mult": self.settings.bias_decay_factor}
        param = [] if set(factors.values()) == {1} else [{}, factors]
        for name, layer, weights, shape in items:
            if layer.norm:
                raise InputError(
                    f"Caffe has no layer normalization, which {name} needs: write .onnx or .keras"
                )
            weight = weights["weight"]
            options: dict[str, Any]
            if isinstance(layer, Convolution):
                layer, weight = _evenly_padded(layer, weight, shape)
                kind = "Convolution"
                options = {"convolution_param": {"num_output": layer.filters, **_window(layer)}}
            else:
                kind, options = "InnerProduct", {"inner_product_param": {"num_output": layer.units}}
            top = self._add(kind, name, top, arrays=(weight, weights["bias"]), param=param, **options)
            activation = layer.activation
            if activation.slopes:
                if len(activation.slopes) != len(weight):
                    raise InputError(
                        f"Caffe's PReLU has one slope for a channel, unlike {name}'s: write .onnx or .keras"
                    )
                slopes = np.array(activation.slopes, np.float32)
                top = self._add("PReLU", f"{name}_prelu", top, arrays=(slopes,), param=[_FIXED])
            elif activation.name != "linear":
                kind, slope = _ACTIVATIONS[activation.name]
                options = {f"{activation.name}_param": {slope: activation.leak}} if activation.leak else {}
                self.net.layer.add(
                    name=f"{name}_{activation.name}", type=kind, bottom=[top], top=[top], **options
                )
            if isinstance(layer, Convolution) and layer.pooling:
                _check_pooling(name, layer.pooling, layer.unpooled_shape(shape)[1:])
                top = self._add(
                    "Pooling", f"{name}_pool", top, pooling_param={"pool": "MAX", **_window(layer.pooling)}
                )
        return top

    def _head(self, model: Model, ends: list[str]) -> str:
        head = model.architecture.head
        if not head.dueling and head.atoms == 1:
            return ends[0]

        def as_image(source: str, rows: int) -> str:
            shape = {"dim": [0, 1, rows, head.atoms]}
            return self._add("Reshape", f"{source}_image", source, reshape_param={"shape": shape})

        def for_each_action(source: str) -> str:
            return self._add("Tile", f"{source}_tiled", source, tile_param={"axis": 2, "tiles": head.actions})

        top = as_image(ends[-1], head.actions)
        if head.dueling:
            terms = {top: 1, for_each_action(as_image(ends[0], 1)): 1}
            if head.dueling != "naive":
                pooling = {
                    "pool": "MAX" if head.dueling == "max" else "AVE",
                    "kernel_h": head.actions,
                    "kernel_w": 1,
                }
                terms[for_each_action(self._add("Pooling", "baseline", top, pooling_param=pooling))] = -1
            top = self._add(
                "Eltwise", "dueling", *terms, eltwise_param={"operation": "SUM", "coeff": terms.values()}
            )
        if head.atoms > 1:
            if not head.quantiles:
                top = self._add("Softmax", "probabilities", top, softmax_param={"axis": 3})
            top = self._add(
                "InnerProduct",
                "mean_return",
                top,
                arrays=(support_row(model),),
                param=[_FIXED],
                inner_product_param={"num_output": 1, "bias_term": False, "axis": 3},
            )
        return self._add("Flatten", "q_values", top)


def _evenly_padded(layer: Convolution, weight: Floats, shape: tuple[int, ...]) -> tuple[Convolution, Floats]:
    """Caffe pads both sides alike. Where we do not, zeros in a larger kernel take up the difference."""
    (above, _), (left, _) = layer.padding
    even = replace(layer, padding=((above, above), (left, left)))
    if even.unpooled_shape(shape) == layer.unpooled_shape(shape):
        return even, weight
    rows, columns = map(max, layer.padding)
    margins = [(max(pair) - pair[0], max(pair) - pair[1]) for pair in layer.padding]
    weight = np.pad(weight, [(0, 0), (0, 0), *margins])
    kernel = weight.shape[2], weight.shape[3]
    return replace(layer, kernel=kernel, padding=((rows, rows), (columns, columns))), weight


def _check_pooling(name: str, pooling: MaxPooling, sides: tuple[int, ...]) -> None:
    """Caffe pads both sides alike and rounds the number of windows up, which must come to the same."""
    for side, kernel, stride, (before, after) in zip(
        sides, pooling.kernel, pooling.stride, pooling.padding, strict=True
    ):
        in_caffe = -((kernel - side - 2 * before) // stride)
        in_caffe -= bool(before) and in_caffe * stride >= side + before
        if in_caffe != (side + before + after - kernel) // stride:
            raise InputError(
                f"Caffe would round the size of the max pooling after {name} otherwise: write a .keras file"
            )


def _window(layer: Convolution | MaxPooling) -> dict[str, Any]:
    options: dict[str, Any] = {}
    padding = layer.padding[0][0], layer.padding[1][0]
    for name, (rows, columns) in {
        "kernel_size": layer.kernel,
        "stride": layer.stride,
        "pad": padding,
    }.items():
        stem = name.removesuffix("_size")
        options |= {name: [rows]} if rows == columns else {f"{stem}_h": rows, f"{stem}_w": columns}
    return options
