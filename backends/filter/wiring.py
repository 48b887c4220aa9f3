"""The net's definition, as a prototxt would give it.

frames → conv1 → ... → q_values ─┐
                         filter ─┴× filtered_q_values ─┐
                                                target ─┴ loss
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from nature_dqn.network import architecture as neutral
from nature_dqn.network.architecture import Architecture, Pair
from nature_dqn.settings import SolverSettings

from .layers import Cells, DuelingSum, EltwiseProduct, Layer, Pad, ReLU, Reshape
from .layout import Layout
from .losses import EuclideanLoss, SoftmaxLoss
from .weighted import Convolution, InnerProduct, NoisyInnerProduct


def q_layers(architecture: Architecture, dtype: np.dtype[Any]) -> Iterator[Layer]:
    """Yield the layers from `frames` to `q_values`."""
    cells = _cells(architecture, dtype)
    yield cells
    bottom, cell = cells.top, cells.cell
    dense = NoisyInnerProduct if architecture.noisy else InnerProduct
    for name, spec, shape in zip(
        architecture.layer_names, architecture.layers, architecture.shapes, strict=False
    ):
        layer: InnerProduct
        is_above_weights = bottom != cells.top
        if isinstance(spec, neutral.Convolution):
            layout = Layout(spec.filters, shape[0], spec.kernel, cell)
            stride = spec.stride[0] // cell[0], spec.stride[1] // cell[1]
            if is_above_weights and np.any(spec.padding):  # the first layer's padding is in the cells
                yield Pad(f"{name}_input", bottom, spec.padding)
                bottom = f"{name}_input"
            layer = Convolution(name, bottom, layout, dtype, is_above_weights, stride)
        else:
            layout = Layout(spec.units, shape[0], (shape[1], shape[2]), cell)
            layer = dense(name, bottom, layout, dtype, is_above_weights)
        yield layer
        if spec.relu:
            yield ReLU(name, name, layer.lanes)
        bottom, cell = name, (1, 1)

    head, (channels, rows, columns) = architecture.head, architecture.shapes[-1]

    def output(name: str, actions: int, reads: range | None = None) -> Iterator[Layer]:
        layout = Layout(actions * head.atoms, channels, (rows, columns), cell, reads)
        yield dense(f"{name}_rows", bottom, layout, dtype, bottom != cells.top)
        yield Reshape(name, f"{name}_rows", actions, head.atoms)

    if head.dueling:
        split = head.value_inputs // (rows * columns)
        yield from output("value", 1, range(split) if split else None)
        yield from output("advantage", head.actions, range(split, channels) if split else None)
        yield DuelingSum("q_values", "advantage", "value", head.dueling)
    else:
        yield from output("q_values", head.actions)


def _cells(architecture: Architecture, dtype: np.dtype[Any]) -> Cells:
    """Return the largest cells that the first layer's windows never cut."""
    first, (_, height, width) = next(iter(architecture.layers), None), architecture.input_shape
    if not isinstance(first, neutral.Convolution):
        return Cells("cells", "frames", (1, width), (0, 0), (height, width), dtype)
    (tall, wide), (down, across), (_, rows, columns) = first.kernel, first.stride, architecture.shapes[1]
    cell: Pair = math.gcd(tall, down), math.gcd(wide, across)
    size = (rows - 1) * down + tall, (columns - 1) * across + wide
    return Cells("cells", "frames", cell, (first.padding[0][0], first.padding[1][0]), size, dtype)


def loss_layers(architecture: Architecture, settings: SolverSettings) -> Iterator[Layer]:
    """Yield the layers from `q_values`, `filter` and `target` to `loss`."""
    yield EltwiseProduct("filtered_q_values", "q_values", "filter")
    if settings.loss == "cross-entropy":
        axis = 2 if architecture.head.atoms > 1 else 1
        yield SoftmaxLoss("loss", "filtered_q_values", settings.averages_loss, axis)
    else:
        bound = settings.clip_delta if settings.loss == "huber" else math.inf
        yield EuclideanLoss("loss", "filtered_q_values", settings.averages_loss, bound)
