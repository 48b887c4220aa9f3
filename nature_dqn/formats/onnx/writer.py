"""An ONNX model that maps our states to Q-values. It needs the optional extra `onnx`."""

import json
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from nature_dqn.arrays import Array
from nature_dqn.network.architecture import Activation, Convolution, LayerNorm, MaxPooling, Shape
from nature_dqn.network.model import Model
from nature_dqn.network.streams import Weighted, support_row, trunk_and_streams
from nature_dqn.storage.atomic import replacing

# Those of 2022, so that older runtimes load the file too.
OPSET = 17
IR_VERSION = 8
INPUT = "states"


def write_onnx(path: Path, model: Model, metadata: dict[str, Any]) -> None:
    """Each value of `metadata` is stored as JSON."""
    architecture = model.architecture
    head = architecture.head
    graph = _Graph()
    if architecture.takes_vectors:
        shape = [math.prod(architecture.input_shape)]
        states = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", *shape])
        top = INPUT
    elif architecture.takes_grids:
        states = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", *architecture.input_shape])
        top = INPUT
    else:
        states = helper.make_tensor_value_info(INPUT, TensorProto.UINT8, ["batch", *architecture.input_shape])
        top = graph.add("Div", graph.add("Cast", INPUT, to=TensorProto.FLOAT), np.array(255, np.float32))
    trunk, streams = trunk_and_streams(model)
    features = _chain(graph, trunk, top)
    top = _head(graph, model, [_chain(graph, stream, features) for stream in streams])
    name = "logits" if head.policy else "q_values"
    graph.nodes.append(helper.make_node("Identity", [top], [name]))
    output = helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", head.actions])
    result = helper.make_model(
        helper.make_graph(graph.nodes, "dqn", [states], [output], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="nature-dqn",
        producer_version=version("nature-dqn"),
        doc_string="A state is the last observations, oldest first. Play the action of the largest output.",
    )
    helper.set_model_props(result, {key: json.dumps(value) for key, value in metadata.items()})
    onnx.checker.check_model(result, full_check=True)
    with replacing(path) as partial:
        partial.write_bytes(result.SerializeToString())


class _Graph:
    """Collects the nodes, and the constants that they read."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        """Add a node, whose inputs are other nodes' outputs or arrays. Return the name of its output."""
        name = f"{name or operator.lower()}_{len(self.nodes)}"
        names = []
        for index, value in enumerate(inputs):
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"{name}_constant_{index}"))
                value = self.constants[-1].name
            names.append(value)
        self.nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name


def _chain(graph: _Graph, items: list[Weighted], top: str) -> str:
    for name, layer, weights, input_shape in items:
        arrays = weights["weight"], weights["bias"]
        if isinstance(layer, Convolution):
            top = graph.add("Conv", top, *arrays, name=name, **_window(layer))
            shape = layer.unpooled_shape(input_shape)
        else:
            top = graph.add("Gemm", graph.add("Flatten", top), *arrays, name=name, transB=1)
            shape = (layer.units,)
        if layer.norm:
            top = _normalized(graph, top, layer.norm, weights, is_image=len(shape) == 3)
        top = _activated(graph, top, layer.activation, shape)
        if isinstance(layer, Convolution) and layer.pooling:
            top = graph.add("MaxPool", top, **_window(layer.pooling))
    return top


def _normalized(graph: _Graph, top: str, norm: LayerNorm, weights: dict[str, Array], is_image: bool) -> str:
    """ONNX normalizes over all axes from `axis` on. So for the channels alone, they must come last."""
    arrays = weights["scale"], weights["shift"]
    if norm.whole_image or not is_image:
        return graph.add("LayerNormalization", top, *arrays, axis=1, epsilon=norm.epsilon)
    top = graph.add("Transpose", top, perm=[0, 2, 3, 1])
    top = graph.add("LayerNormalization", top, *arrays, axis=3, epsilon=norm.epsilon)
    return graph.add("Transpose", top, perm=[0, 3, 1, 2])


def _window(layer: Convolution | MaxPooling) -> dict[str, Any]:
    (above, below), (left, right) = layer.padding
    return {"kernel_shape": layer.kernel, "strides": layer.stride, "pads": [above, left, below, right]}


def _activated(graph: _Graph, top: str, activation: Activation, shape: Shape) -> str:
    if activation.slopes:
        slopes = np.array(activation.slopes, np.float32)
        if len(shape) == 3:
            slopes = slopes.reshape(shape if len(slopes) > shape[0] else (-1, 1, 1))
        return graph.add("PRelu", top, slopes)
    match activation.name:
        case "linear":
            return top
        case "relu" if activation.leak:
            return graph.add("LeakyRelu", top, alpha=float(activation.leak))
        case "elu":
            return graph.add("Elu", top, alpha=float(activation.leak))
    return graph.add(activation.name.capitalize(), top)


def _head(graph: _Graph, model: Model, ends: list[str]) -> str:
    head = model.architecture.head
    if not head.dueling and head.atoms == 1:
        return ends[0]
    top = graph.add("Reshape", ends[-1], np.array([-1, head.actions, head.atoms], np.int64))
    if head.dueling:
        if head.dueling != "naive":
            baseline = graph.add("ReduceMax" if head.dueling == "max" else "ReduceMean", top, axes=[1])
            top = graph.add("Sub", top, baseline)
        top = graph.add("Add", top, graph.add("Reshape", ends[0], np.array([-1, 1, head.atoms], np.int64)))
    if head.atoms > 1:
        if not head.quantiles:
            top = graph.add("Softmax", top, axis=2)
        top = graph.add("MatMul", top, support_row(model).T)
    return graph.add("Flatten", top)
