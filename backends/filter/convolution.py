"""The layer with weights, compiled. An inner product is a convolution whose window is its whole bottom."""

from typing import Any

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.machine.compiling import inlined, kernel

from . import normalization, pointwise, products, team
from .patches import distinct_pairs, distinct_windows
from .picture import Picture
from .simd import aligned_empty
from .stages import ACTIVATE, ADD_BACK, BACK_ALONE, DEACTIVATE, MULTIPLY, MULTIPLY_BACK, run

SMALLEST_TASK = 16_384  # values; with fewer, handing a task over takes longer than doing it


@kernel
def forward(layer: Any, parameters: Floats, bottom: Picture, board: Ints) -> Picture:
    """Convolve, add the bias, normalize if the layer does, and rectify."""
    height, width = layer.window
    down, across = layer.stride
    grid, patches = distinct_windows(padded_grid(layer, bottom), height, width, down, across)
    pairs = distinct_pairs(patches, len(bottom.data))

    taps, blocks, _, block_width = layer.tiles
    rows = len(patches) + 1
    size = blocks * block_width
    sums = aligned_empty(rows * size, parameters).reshape(rows, size)
    sums[-1] = 0
    live = np.empty((rows, (size + 63) // 64), np.int64)
    empty = sums[:0]
    top = Picture(sums, empty, live, grid, pairs, sums, empty)
    tasks = _tasks(board, taps * sums.size)
    run(MULTIPLY, tasks, layer, parameters, bottom, top, patches, parameters, board)

    if layer.scale:
        data = normalization.forward(layer, parameters, sums)
        top = Picture(data, empty, live, grid, pairs, sums, np.empty((2, size), sums.dtype))
    run(ACTIVATE, _tasks(board, sums.size), layer, parameters, bottom, top, patches, parameters, board)
    return top


@kernel
def backward(layer: Any, parameters: Floats, bottom: Picture, top: Picture, board: Ints) -> None:
    """Take the top's diff through the activation and any normalization, and add to the bottom's.

    `sweep` finds the weights' diffs.
    """
    no_patches = top.pairs[2][:0]
    tasks = _tasks(board, top.diff.size)
    run(DEACTIVATE, tasks, layer, parameters, bottom, top, no_patches, parameters, board)
    if layer.scale:
        normalization.backward(layer, parameters, top.sums, top.diff, top.norm_diffs)
    if not layer.bottom:  # the frames need none
        return
    taps = layer.tiles[0]
    found = aligned_empty(products.place_of_tap(top.pairs, taps, bottom.diff.shape[1]), parameters)
    tasks = _tasks(board, found.size)
    if tasks == 1:
        run(BACK_ALONE, 1, layer, parameters, bottom, top, no_patches, found, board)
        return
    run(MULTIPLY_BACK, taps, layer, parameters, bottom, top, no_patches, found, board)
    run(ADD_BACK, tasks, layer, parameters, bottom, top, no_patches, found, board)


@inlined
def _tasks(board: Ints, values: int) -> int:
    """Return one for each thread that is there to take it."""
    return max(1, min(team.threads_present(board), values // SMALLEST_TASK))


@kernel
def padded_grid(layer: Any, bottom: Picture) -> Ints:
    count, height, width = bottom.grid.shape
    above, below, left, right = layer.padding
    grid = bottom.grid.reshape(count, 1, height, width)
    zero_row = len(bottom.data) - 1
    if above + below + left + right == 0:
        return grid
    return pointwise.padded(grid, above, left, above + height + below, left + width + right, zero_row)
