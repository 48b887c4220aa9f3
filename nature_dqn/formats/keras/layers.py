"""What each kind of Keras layer without weights does to the values that flow through it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nature_dqn.formats.hints import Hints, spelled
from nature_dqn.formats.structure import heads
from nature_dqn.formats.structure.flow import Flow
from nature_dqn.formats.structure.heads import HeadSum, Value, only_flow
from nature_dqn.formats.structure.stored import Pooling, unsupported
from nature_dqn.network.architecture import NO_PADDING, Activation, Padding

from . import bytecode

_IDLE_IN_PLAY = {
    "Dropout",
    "SpatialDropout2D",
    "GaussianNoise",
    "GaussianDropout",
    "AlphaDropout",
    "ActivityRegularization",
    "Identity",
}
# Keras 1's merge modes, TensorFlow's operations and Keras 3's, under the name of the like layer.
_SYNONYMS = {
    "sum": "Add",
    "add": "Add",
    "subtract": "Subtract",
    "mul": "Multiply",
    "multiply": "Multiply",
    "dot": "Dot",
    "truediv": "Divide",
    "divide": "Divide",
    "TrueDivide": "Divide",
    "reduce_mean": "Mean",
    "reduce_max": "Max",
    "Amax": "Max",
    "cast": "Cast",
    "relu": "ReLU",
    "Relu": "ReLU",
    "MaxPool2D": "MaxPooling2D",
}


class Call(NamedTuple):
    """One use of a layer: what it is, and what it is called with."""

    kind: str
    name: str
    config: dict[str, Any]  # with the call's keywords
    operands: Sequence[Value | float]

    @property
    def values(self) -> list[Value]:
        return [operand for operand in self.operands if isinstance(operand, Flow | HeadSum)]

    @property
    def channels_first(self) -> bool:
        ordering = self.config.get("data_format", self.config.get("dim_ordering", "th"))
        return ordering in ("channels_first", "th")


def applied(call: Call, hints: Hints) -> Value:
    if call.kind == "Lambda" or (call.kind == "Merge" and call.config.get("mode_type", "raw") != "raw"):
        return _lambda(call, hints)
    if call.kind in ("TFOpLambda", "Merge"):
        call = call._replace(kind=str(call.config.get("function") or call.config["mode"]).rpartition(".")[2])
    call = call._replace(kind=_SYNONYMS.get(call.kind, call.kind))
    if call.kind in _IDLE_IN_PLAY or (call.kind == "Cast" and "float" in str(call.config.get("dtype"))):
        return call.values[0]
    return _in_head(call) or _in_chain(call)


def _in_head(call: Call) -> Value | None:
    kind, name, config, _ = call
    values = call.values
    if len(values) == len(call.operands) > 1:
        if kind in ("Add", "Subtract"):
            return heads.summed(name, values, [1, -1] if kind == "Subtract" else [1] * len(values))
        if kind in ("Multiply", "Dot"):
            return heads.masked(name, values)
        raise unsupported(name, f"a {kind}")
    if kind in ("Mean", "Max") and config.get("axis") in (1, -1, [1], [-1]):
        return heads.reduced(name, values[0], kind.lower())
    if kind in ("GlobalAveragePooling1D", "GlobalMaxPooling1D") and not call.channels_first:
        return heads.reduced(name, values[0], "max" if "Max" in kind else "mean")
    if kind == "RepeatVector" and not heads.is_input(values[0]):
        return heads.summed(name, values, [1])
    if isinstance(values[0], HeadSum):
        if kind == "Flatten" or (kind == "Activation" and config["activation"] == "linear"):
            return values[0]
        if kind not in ("Activation", "ReLU", "Reshape"):
            raise unsupported(name, f"a {kind} after {values[0].name!r}")
    return None


def _in_chain(call: Call) -> Flow:
    kind, name, config, operands = call
    flow = only_flow(name, call.values)
    match kind, operands:
        case "Activation", _:
            return flow.activated(name, config["activation"])
        case "Softmax", _:
            return flow.activated(name, "softmax")
        case "ReLU", _ if config.get("max_value") is not None or config.get("threshold"):
            return flow.through(name, "a ReLU with a ceiling or threshold")
        case "ReLU" | "LeakyReLU" | "ELU", _:
            leak = config.get("negative_slope", config.get("alpha", 0))
            return flow.then(name, Activation("elu" if kind == "ELU" else "relu", float(leak)))
        case "MaxPooling2D", _ if flow.stages and not flow.flat:
            return flow.with_channels_at(name, 0 if call.channels_first else 2).then(name, _pooling(config))
        case "Flatten", _:
            moves_channels = config.get("data_format") == "channels_first" and not flow.flat
            return (flow.permuted(name, (1, 2, 0)) if moves_channels else flow).flattened()
        case "Permute", _:
            return flow.permuted(name, [axis - 1 for axis in config["dims"]])
        case "Reshape", _ if shape := config.get("target_shape", config.get("dims")):
            # One row would make a pooling over the actions do nothing.
            is_row = len(shape) == 2 and shape[0] == 1 != shape[1]
            return flow.through(name, f"a reshape to {shape}") if is_row else flow.reshaped(name, shape)
        case "ZeroPadding2D", _:
            return flow.padded(name, _padding(config["padding"]))
        case "Rescaling", _ if all(isinstance(config[key], int | float) for key in ("scale", "offset")):
            return flow.rescaled(name, config["scale"], config["offset"])
        case "Divide", [Flow(), (int() | float()) as number]:
            return flow.rescaled(name, 1 / number)
        case "Multiply", [Flow(), (int() | float()) as number] | [(int() | float()) as number, Flow()]:
            return flow.rescaled(name, number)
    return flow.through(name, f"a {kind}")


def _pooling(config: dict[str, Any]) -> Pooling:
    (tall, wide), mode = config["pool_size"], config.get("padding") or config.get("border_mode")
    down, across = config.get("strides") or config.get("stride") or (tall, wide)
    return Pooling((tall, wide), (down, across), "same" if mode == "same" else NO_PADDING)


def _padding(stored: Sequence[Any]) -> Padding:
    if len(stored) == 4:  # Keras 1: top, bottom, left, right
        stored = stored[:2], stored[2:]
    rows, columns = ((side, side) if isinstance(side, int) else (side[0], side[1]) for side in stored)
    return rows, columns


def _lambda(call: Call, hints: Hints) -> Value:
    name, values = call.name, call.values
    code = bytecode.read_code(call.config.get("function", call.config.get("mode")))
    line = bytecode.affine(code) if code and len(values) == 1 else None
    if line == (1, 0):
        return values[0]
    if len(values) > 1 or not heads.is_input(values[0]):
        return heads.through_code(name, values, code.names if code else frozenset())
    flow = only_flow(name, values)
    if line:
        return flow.rescaled(name, *line)
    if hints.input_scale is not None:
        return flow
    advice = f"if it only scales the pixels, pass {spelled('input_scale', '1/255')}"
    return flow.through(name, f"a Lambda that is more than plain arithmetic ({advice})")
