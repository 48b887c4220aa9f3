"""The layer with weights, compiled. An inner product is a convolution whose window is its whole bottom."""

from typing import Any

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.machine.compiling import borrowing_kernel, inlined, kernel

from . import normalization, pointwise, products, team
from .patches import distinct_pairs, distinct_windows
from .picture import Picture
from .simd import aligned_empty
from .stages import ACTIVATE, ADD_BACK, BACK_ALONE, DEACTIVATE, MULTIPLY, MULTIPLY_BACK, run

SMALLEST_TASK = 16_384  # values; with fewer, handing a task over takes longer than doing it


@kernel
def empty_top(layer: Any, bottom_grid: Ints, bottom_rows: int, like: Floats) -> Picture:
    """Find the bottom's distinct windows, and make room for an output row for each."""
    height, width = layer.window
    down, across = layer.stride
    padded = padded_grid(layer, bottom_grid, bottom_rows - 1)
    grid, patches = distinct_windows(padded, height, width, down, across)

    _, blocks, _, block_width = layer.tiles
    rows = len(patches) + 1
    size = blocks * block_width
    sums = aligned_empty(rows * size, like).reshape(rows, size)
    data = aligned_empty(rows * size, like).reshape(rows, size) if layer.scale else sums
    live = np.empty((rows, (size + 63) // 64), np.int64)
    norm_diffs = np.empty((2, size), like.dtype)
    return Picture(
        data, sums[:0], live, grid, patches, distinct_pairs(patches, bottom_rows), sums, norm_diffs
    )


@borrowing_kernel
def forward(layer: Any, parameters: Floats, bottom: Picture, top: Picture, board: Ints) -> None:
    """Convolve, add the bias, normalize if the layer does, and rectify."""
    top.sums[-1] = 0
    taps = layer.tiles[0]
    run(MULTIPLY, _tasks(board, taps * top.sums.size), layer, parameters, bottom, top, parameters, board)
    if layer.scale:
        normalization.forward(layer, parameters, top.sums, top.data)
    run(ACTIVATE, _tasks(board, top.sums.size), layer, parameters, bottom, top, parameters, board)


@borrowing_kernel
def backward(
    layer: Any, parameters: Floats, bottom: Picture, top: Picture, found: Floats, board: Ints
) -> None:
    """Take the top's diff through the activation and any normalization, and add to the bottom's.

    `found` is from `room_for_products`. `sweep` finds the weights' diffs.
    """
    run(DEACTIVATE, _tasks(board, top.diff.size), layer, parameters, bottom, top, found, board)
    if layer.scale:
        normalization.backward(layer, parameters, top.sums, top.diff, top.norm_diffs)
    if not layer.bottom:  # the frames need none
        return
    tasks = _tasks(board, found.size)
    if tasks == 1:
        run(BACK_ALONE, 1, layer, parameters, bottom, top, found, board)
        return
    run(MULTIPLY_BACK, layer.tiles[0], layer, parameters, bottom, top, found, board)
    run(ADD_BACK, tasks, layer, parameters, bottom, top, found, board)


@inlined
def room_for_products(layer: Any, bottom: Picture, top: Picture) -> Floats:
    size = products.place_of_tap(top.pairs, layer.tiles[0], bottom.diff.shape[1])
    return aligned_empty(size, top.diff)


@inlined
def _tasks(board: Ints, values: int) -> int:
    """Return one for each thread that is there to take it."""
    return max(1, min(team.threads_present(board), values // SMALLEST_TASK))


@inlined
def padded_grid(layer: Any, grid: Ints, zero_row: int) -> Ints:
    count, height, width = grid.shape
    above, below, left, right = layer.padding
    planes = grid.reshape(count, 1, height, width)
    if above + below + left + right == 0:
        return planes
    return pointwise.padded(planes, above, left, above + height + below, left + width + right, zero_row)
