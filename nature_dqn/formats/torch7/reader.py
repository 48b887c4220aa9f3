"""Torch7: an `nn.Sequential`, or a checkpoint of the 2015 agent with one as `model` or `best_model`."""

from dataclasses import replace
from typing import Any

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, spelled
from nature_dqn.formats.structure.flow import Flow
from nature_dqn.formats.structure.heads import network_ending_in
from nature_dqn.formats.structure.stored import (
    Finding,
    Normalization,
    Pooling,
    Stage,
    StoredNetwork,
    prelu,
    unsupported,
)
from nature_dqn.network.architecture import Activation, Padding

from . import t7
from .t7 import LuaTable

ENTRIES = "model", "best_model"
MOST_MODULES = 1000
_ACTIVATIONS = {
    "ReLU": "relu",
    "Rectifier": "relu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "SoftMax": "softmax",
    "LogSoftMax": "softmax",
}
_BATCH_FIRST, _BATCH_LAST = [0, 1, 2, 3], [1, 2, 3, 0]


def read_t7(content: bytes, hints: Hints) -> StoredNetwork | None:
    if not t7.is_t7(content):
        return None
    hints.refuse("architecture", "Torch7 files")
    root = t7.load(content)
    if not isinstance(root, LuaTable):
        raise InputError("it is a Torch7 tensor, not a network")
    top, entry = _chosen(root, hints.entry)
    modules = _modules(top)
    _check_transposes(modules)
    network = network_ending_in(_outputs(top, Flow(), modules))
    network.producer = "Torch7"
    return network.found(**entry)


def _chosen(root: LuaTable, entry: str | None) -> tuple[LuaTable, dict[str, Finding]]:
    if root.kind.startswith("nn.") and entry is None:
        return root, {}
    present = [
        name for name in ((entry,) if entry else ENTRIES) if isinstance(root.fields.get(name), LuaTable)
    ]
    if not present:
        raise InputError(f"it is a Torch7 file with no network under {entry or ' or '.join(ENTRIES)}")
    if entry or len(present) == 1:
        finding = Finding(entry, "given") if entry else Finding(present[0], "read")
    else:
        finding = Finding("model", "assumed", f"the other is {spelled('entry', 'best_model')}")
    return root.fields[finding.value], {"entry": finding}


def _items(table: LuaTable) -> list[Any]:
    return [table.fields[number + 1] for number in range(len(table.fields))]


def _children(module: LuaTable) -> list[LuaTable]:
    return _items(module.fields.get("modules", LuaTable()))


def _modules(network: LuaTable) -> list[LuaTable]:
    modules = [network]
    for module in modules:
        modules += _children(module)
        if len(modules) > MOST_MODULES:
            raise InputError(f"it contains itself, or has more than the limit of {MOST_MODULES} modules")
    return modules


def _check_transposes(modules: list[LuaTable]) -> None:
    """The first GPU modules wanted the batch last, so they stand between two Transposes that cancel."""
    for parent in modules:
        axes = list(_BATCH_FIRST)
        for child in _children(parent):
            if child.kind == "nn.Transpose":
                for first, second in map(_items, _items(child.fields["permutations"])):
                    axes[first - 1], axes[second - 1] = axes[second - 1], axes[first - 1]
                continue
            is_pointwise = child.kind.partition(".")[2] in (*_ACTIVATIONS, "Threshold")
            if not is_pointwise and axes != (_BATCH_LAST if child.kind.endswith("CUDA") else _BATCH_FIRST):
                raise unsupported(f"module {modules.index(child)}", f"an {child.kind!r} of transposed axes")
        if axes != _BATCH_FIRST:
            raise InputError("it has an nn.Transpose that no other undoes, which is not supported")


def _outputs(module: LuaTable, flow: Flow, modules: list[LuaTable]) -> list[Flow]:
    name = f"module {modules.index(module)}"
    if module.kind in ("nn.ConcatTable", "nn.Sequential"):
        flows = [flow]
        if module.kind == "nn.ConcatTable":
            return [output for child in _children(module) for output in _outputs(child, flow, modules)]
        for child in _children(module):
            if len(flows) != 1:
                raise unsupported(f"module {modules.index(child)}", f"an {child.kind!r} of several streams")
            flows = _outputs(child, flows[0], modules)
        return flows
    return [_applied(name, module.kind, module.fields, flow)]


def _applied(name: str, kind: str, fields: dict[Any, Any], flow: Flow) -> Flow:
    match module := kind.removeprefix("nn.").removeprefix("cudnn."):
        case "SpatialConvolution" | "SpatialConvolutionMM" | "SpatialConvolutionCUDA" if (
            fields.get("groups", 1) == 1
        ):
            return flow.convolved(_convolution(name, fields, module.endswith("CUDA")))
        case "SpatialMaxPooling" | "SpatialMaxPoolingCUDA":
            kernel, stride = (fields["kH"], fields["kW"]), (fields["dH"], fields["dW"])
            rounds_up = bool(fields.get("ceil_mode"))
            return flow.then(name, Pooling(kernel, stride, _padding(fields), rounds_up))
        case "BatchNormalization" | "SpatialBatchNormalization" if "running_var" in fields:
            mean, variance = fields["running_mean"].array(), fields["running_var"].array()
            learned = [fields[key].array() for key in ("weight", "bias") if fields.get(key)]
            return flow.then(name, Normalization.of(mean, variance, fields["eps"], *learned))
        case "Linear":
            return flow.connected(_stage(name, fields, fields["weight"].array()))
        case _ if module in _ACTIVATIONS:
            return flow.activated(name, _ACTIVATIONS[module])
        case "LeakyReLU":
            return flow.then(name, Activation("relu", fields["negval"]))
        case "PReLU":
            return flow.then(name, prelu(fields["weight"].array()))
        case "ELU":
            return flow.then(name, Activation("elu", fields["alpha"]))
        case "Threshold" if fields["threshold"] == fields["val"] == 0:
            return flow.activated(name, "relu")
        case "Reshape" | "View":
            return flow.reshaped(name, _sides(fields["size"].array().tolist()))
        case "SpatialZeroPadding":
            return flow.padded(name, ((fields["pad_t"], fields["pad_b"]), (fields["pad_l"], fields["pad_r"])))
        case "MulConstant":
            return flow.rescaled(name, fields["constant_scalar"])
        case "Identity" | "Copy" | "Contiguous" | "Transpose":
            return flow
        case "Dropout" if fields.get("v2"):  # the older kind scales its output in play
            return flow
    return flow.through(name, f"an {kind!r}")


def _sides(size: list[int]) -> list[int]:
    """A View may count the batch, as -1."""
    return size[1:] if len(size) > 1 and size[0] == -1 else size


def _stage(name: str, fields: dict[Any, Any], weight: Array) -> Stage:
    return Stage.of(name, weight, fields["bias"].array() if fields.get("bias") else None)


def _padding(fields: dict[Any, Any]) -> Padding:
    rows, columns = (fields.get("padding", fields.get(key, 0)) for key in ("padH", "padW"))
    return (rows, rows), (columns, columns)


def _convolution(name: str, fields: dict[Any, Any], batch_last: bool) -> Stage:
    outputs, *window = (fields[key] for key in ("nOutputPlane", "nInputPlane", "kH", "kW"))
    weight, padding = fields["weight"].array(), _padding(fields)
    if batch_last:  # its weights are (in, h, w, out), and its padding is the total of both sides
        total = fields.get("padding", 0)
        weight, padding = weight.reshape(-1, outputs).T, ((total // 2, total - total // 2),) * 2
    stage = _stage(name, fields, weight.reshape(outputs, *window))
    return replace(stage, stride=(fields["dH"], fields["dW"]), padding=padding)
