"""What compiled code knows of a layer, and of the blobs between layers."""

from typing import Any, NamedTuple

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.machine.compiling import inlined, kernel

from . import pointwise, products

ROLES = "weight", "bias", "weight_sigma", "bias_sigma", "scale", "shift"
# A layer's definition, as a record that compiled code can read.
LAYER = np.dtype(
    [
        ("bottom", np.int64),  # the picture that it reads: 0 is the input, i + 1 the top of layer i
        ("is_last_reader", np.bool_),  # of that picture, and so the first to give it a diff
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
    patches: Ints  # (rows, taps): the bottom's rows from which each row was made
    pairs: products.Pairs  # the distinct (tap, row) of those
    sums: Floats  # like `data`, before any normalization. Without one, it is `data` itself.
    norm_diffs: Floats  # two rows, the normalization's scale's diff and its shift's, after a backward pass


@kernel
def input_picture(data: Floats, live: Ints, grid: Ints) -> Picture:
    nothing = np.zeros(0, np.int32)
    no_rows = nothing.reshape(0, 0)
    empty = data[:0]
    return Picture(data, empty, live, grid, no_rows, (nothing, nothing, no_rows), empty, empty)


@kernel
def empty_picture(like: Floats) -> Picture:
    return input_picture(
        np.zeros((0, 0), like.dtype), np.zeros((0, 0), np.int64), np.zeros((0, 0, 0), np.int32)
    )


@inlined
def tiles_of(layer: Any, flat: Floats) -> Floats:
    taps, blocks, channels, width = layer.tiles
    end = layer.weight + taps * blocks * channels * width
    return flat[layer.weight : end].reshape(taps, blocks, channels, width)


@kernel
def live_inputs(layer: Any, live: Ints) -> Ints:
    """Return the bottom's `live`, without the channels that the layer does not read."""
    first, stop = layer.reads
    if stop - first == layer.tiles[2]:
        return live
    return pointwise.only_channels(live, first, stop)
