"""The layer with weights, compiled. An inner product is a convolution whose window is its whole bottom."""

from typing import Any, NamedTuple

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.machine.compiling import inlined, kernel

from . import normalization, pointwise, products
from .patches import distinct_pairs, distinct_windows
from .simd import NARROW, WIDE, WIDEST

ROLES = "weight", "bias", "weight_sigma", "bias_sigma", "scale", "shift"
# A layer's definition, as a record that compiled code can read.
LAYER = np.dtype(
    [
        ("bottom", np.int64),  # the picture that it reads: 0 is the input, i + 1 the top of layer i
        ("reads", np.int64, 2),  # first and last + 1 of the bottom's channels
        ("window", np.int64, 2),
        ("stride", np.int64, 2),
        ("padding", np.int64, 4),  # above, below, left, right
        ("outputs", np.int64),
        ("slope", np.float64),  # below zero: 0 for ReLU, 1 for no activation, or a leak
        ("gradient_factor", np.float64),
        ("tiles", np.int64, 4),  # the weights' shape
        ("epsilon", np.float64),  # of its normalization
        ("second_stream", np.int64),  # see `Architecture.second_stream`
        # Where its parameters start in the net's flat array. Those that it lacks are at 0.
        *((role, np.int64) for role in ROLES),
        ("noise", np.int64),  # where its factors start in the net's noise: the outputs', then the inputs'
    ]
)


class Picture(NamedTuple):
    """A blob of (N, channels, H, W) values, as a table of distinct rows and a grid of row numbers."""

    data: Floats  # (rows, channels padded to whole vectors); a layer's top ends with an extra row of zeros
    diff: Floats  # like `data`, once a backward pass has been by; a row's diff sums its copies'
    live: Ints  # a bit for each entry of `data` that is not zero
    grid: Ints  # (N, H, W)
    pairs: products.Pairs  # from which the rows were made
    # Both are empty unless the layer is normalized.
    sums: Floats  # like `data`, before the normalization
    norm_diffs: Floats  # two rows, the scale's diff and the shift's, once a backward pass has been by


@kernel
def forward(layer: Any, parameters: Floats, bottom: Picture) -> Picture:
    """Convolve, add the bias, normalize if the layer does, and rectify."""
    height, width = layer.window
    down, across = layer.stride
    grid, patches = distinct_windows(_padded_grid(layer, bottom), height, width, down, across)
    pairs = distinct_pairs(patches, len(bottom.data))
    live = live_inputs(layer, bottom)
    weights = _tiles(layer, parameters)
    bias = parameters[layer.bias :]
    if weights.shape[3] == WIDEST:
        data = products.forward(bottom.data, live, pairs, weights, bias, WIDE)
    else:
        data = products.forward(bottom.data, live, pairs, weights, bias, NARROW)
    empty = sums = norm_diffs = data[:0]
    if layer.scale:
        sums = data
        norm_diffs = np.empty((2, data.shape[1]), data.dtype)
        data = normalization.forward(layer, parameters, sums)
    return Picture(data, empty, pointwise.activate(data, layer.slope), grid, pairs, sums, norm_diffs)


@kernel
def backward(layer: Any, parameters: Floats, bottom: Picture, top: Picture) -> None:
    """Take the top's diff through the activation and any normalization, and add to the bottom's.

    `sweep` finds the weights' diffs.
    """
    pointwise.activation_gradient(top.diff, top.data, layer.slope)
    if layer.scale:
        normalization.backward(layer, parameters, top.sums, top.diff, top.norm_diffs)
    if not layer.bottom:  # the frames need none
        return
    if bottom.diff.shape[1] % WIDEST == 0:
        products.input_gradient(top.diff, top.pairs, _tiles(layer, parameters), bottom.diff, WIDE)
    else:
        products.input_gradient(top.diff, top.pairs, _tiles(layer, parameters), bottom.diff, NARROW)


@inlined
def _tiles(layer: Any, flat: Floats) -> Floats:
    taps, blocks, channels, width = layer.tiles
    end = layer.weight + taps * blocks * channels * width
    return flat[layer.weight : end].reshape(taps, blocks, channels, width)


@kernel
def _padded_grid(layer: Any, bottom: Picture) -> Ints:
    count, height, width = bottom.grid.shape
    above, below, left, right = layer.padding
    grid = bottom.grid.reshape(count, 1, height, width)
    zero_row = len(bottom.data) - 1
    if above + below + left + right == 0:
        return grid
    return pointwise.padded(grid, above, left, above + height + below, left + width + right, zero_row)


@kernel
def live_inputs(layer: Any, bottom: Picture) -> Ints:
    first, stop = layer.reads
    if stop - first == layer.tiles[2]:
        return bottom.live
    return pointwise.only_channels(bottom.live, first, stop)
