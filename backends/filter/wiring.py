"""The net's definition, as a prototxt would give it.

frames → conv1 → ... → q_values ─┐
                         filter ─┴× filtered_q_values ─┐
                                                target ─┴ loss
"""

import math
from collections.abc import Iterator

import numpy as np

from nature_dqn.arrays import Ints
from nature_dqn.network.architecture import Architecture, Convolution, Pair
from nature_dqn.settings import SolverSettings

from .layers import DuelingSum, EltwiseProduct, Layer, Reshape
from .layout import Layout
from .losses import EuclideanLoss, QuantileLoss, SoftmaxLoss
from .parameters import Parameters
from .picture import LAYER, ROLES
from .tower import Tower


def _cells(architecture: Architecture) -> Ints:
    """Return the largest cells that the first layer's windows never cut, as `Tower.cells`."""
    first = next(iter(architecture.layers), None)
    _, height, width = architecture.input_shape
    if not isinstance(first, Convolution):
        return np.array([1, width, 0, 0, height, width], np.int64)
    tall, wide = first.kernel
    down, across = first.stride
    _, rows, columns = architecture.shapes[1]
    cell = math.gcd(tall, down), math.gcd(wide, across)
    size = (rows - 1) * down + tall, (columns - 1) * across + wide
    return np.array([*cell, first.padding[0][0], first.padding[1][0], *size], np.int64)


def layouts_of(architecture: Architecture) -> dict[str, Layout]:
    depth = len(architecture.layers)
    split = architecture.head.value_inputs
    layouts = {}
    for place, (name, shape) in enumerate(architecture.weight_shapes.items()):
        bottom = min(place, depth)
        channels, rows, columns = architecture.shapes[bottom]
        kernel: Pair = (shape[2], shape[3]) if len(shape) == 4 else (rows, columns)
        tall, wide = (1, 1) if bottom else _cells(architecture)[:2].tolist()
        streams = {
            "value": (0, split // (rows * columns)),
            "advantage": (split // (rows * columns), channels),
        }
        reads = streams[name] if split and name in streams else (0, channels)
        channels += -channels % 16 if bottom else 0  # weights are transposed 16 channels at a time
        layouts[name] = Layout(shape[0], channels, kernel, (tall, wide), reads)
    return layouts


def tower_of(architecture: Architecture, parameters: Parameters, conv_gradient_factor: float) -> Tower:
    layouts = layouts_of(architecture)
    depth = len(architecture.layers)
    layers = np.zeros(len(layouts), LAYER)
    for place, (name, layout) in enumerate(layouts.items()):
        layer = layers[place]
        spec = architecture.layers[place] if place < depth else None
        layer["bottom"] = min(place, depth)
        layer["is_last_reader"] = place < depth or place == len(layouts) - 1
        layer["reads"] = np.multiply(layout.reads, math.prod(layout.cell))
        layer["window"] = layout.taps
        layer["stride"] = (1, 1)
        layer["outputs"] = layout.outputs
        layer["tiles"] = layout.shape
        layer["slope"] = spec.activation.leak if spec and spec.activation.name == "relu" else 1
        for role in ROLES:
            layer[role] = parameters.starts.get(f"{name}.{role}", 0)
        if spec and spec.norm:
            layer["epsilon"] = spec.norm.epsilon
            layer["second_stream"] = architecture.second_stream(name)
        layer["noise"] = parameters.noise_starts.get(name, 0)
        layer["gradient_factor"] = conv_gradient_factor if isinstance(spec, Convolution) else 1
        if isinstance(spec, Convolution):
            layer["stride"] = np.floor_divide(spec.stride, layout.cell)
            layer["padding"] = np.ravel(spec.padding) if place else 0  # the first layer's is in the cells
    return Tower(
        "heads", "frames", _cells(architecture), list(layouts), layers, len(layers) - depth, parameters
    )


def head_layers(architecture: Architecture) -> Iterator[Layer]:
    """Yield the layers from the tower's top to `q_values`."""
    head = architecture.head
    if head.dueling:
        yield Reshape("streams", "heads", head.atoms)
        yield DuelingSum("q_values", "streams", head.dueling)
    else:
        yield Reshape("q_values", "heads", head.atoms)


def loss_layers(architecture: Architecture, settings: SolverSettings) -> Iterator[Layer]:
    """Yield the layers from `q_values`, `filter` and `target` to `loss`."""
    yield EltwiseProduct("filtered_q_values", "q_values", "filter")
    if settings.loss == "cross-entropy":
        yield SoftmaxLoss("loss", "filtered_q_values", settings.averages_loss)
    elif settings.loss == "quantile":
        yield QuantileLoss("loss", "filtered_q_values", settings.averages_loss, settings.clip_delta)
    else:
        bound = settings.clip_delta if settings.loss == "huber" else math.inf
        yield EuclideanLoss("loss", "filtered_q_values", settings.averages_loss, bound)
