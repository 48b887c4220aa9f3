"""Layer normalization over the channels, compiled.

A row of a picture is one point's channels. So each distinct row is normalized once, and stays distinct.
"""

from typing import Any

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.machine.compiling import inlined, kernel

from .simd import SIXTEEN, load, store, total, zeros


@kernel
def forward(layer: Any, parameters: Floats, sums: Floats, result: Floats) -> None:
    """Write the rows of `sums` normalized, scaled and shifted. The last row stays zero."""
    rows, size = sums.shape
    result[:] = 0
    for first, stop in _groups(layer):
        if first == stop:
            continue
        mask = _mask(first, stop, sums)
        for row in range(rows - 1):
            mean, inverse_deviation = _moments(sums, row, first, stop, mask, layer.epsilon)
            for lane in range(first - first % 16, stop, 16):
                at = row * size + lane
                normalized = (load(sums, at, SIXTEEN) - mean) * inverse_deviation
                scaled = normalized * load(parameters, layer.scale + lane, SIXTEEN)
                shifted = scaled + load(parameters, layer.shift + lane, SIXTEEN)
                store(result, at, load(result, at, SIXTEEN) + shifted * load(mask, lane, SIXTEEN))


@kernel
def backward(layer: Any, parameters: Floats, sums: Floats, diff: Floats, norm_diffs: Floats) -> None:
    """Turn `diff` into that of the sums, and write the scale's and the shift's in `norm_diffs`' two rows."""
    rows, size = sums.shape
    norm_diffs[:] = 0
    for first, stop in _groups(layer):
        if first == stop:
            continue
        mask = _mask(first, stop, sums)
        count = sums.dtype.type(stop - first)
        for row in range(rows - 1):
            mean, inverse_deviation = _moments(sums, row, first, stop, mask, layer.epsilon)

            # With x the normalized values and d their diffs, the sums' diffs are
            # (d - mean(d) - x mean(d x)) / deviation.
            sum_of_diffs = sum_of_products = zeros(sums, SIXTEEN)
            for lane in range(first - first % 16, stop, 16):
                at = row * size + lane
                normalized = (load(sums, at, SIXTEEN) - mean) * inverse_deviation
                top_diff = load(diff, at, SIXTEEN) * load(mask, lane, SIXTEEN)
                store(norm_diffs, lane, load(norm_diffs, lane, SIXTEEN) + top_diff * normalized)
                store(norm_diffs, size + lane, load(norm_diffs, size + lane, SIXTEEN) + top_diff)
                normalized_diff = top_diff * load(parameters, layer.scale + lane, SIXTEEN)
                sum_of_diffs = sum_of_diffs + normalized_diff
                sum_of_products = sum_of_products + normalized_diff * normalized
            mean_diff = total(sum_of_diffs) / count
            mean_product = total(sum_of_products) / count

            for lane in range(first - first % 16, stop, 16):
                at = row * size + lane
                normalized = (load(sums, at, SIXTEEN) - mean) * inverse_deviation
                top_diff = load(diff, at, SIXTEEN)
                normalized_diff = top_diff * load(parameters, layer.scale + lane, SIXTEEN)
                sums_diff = (normalized_diff - mean_diff - normalized * mean_product) * inverse_deviation
                inside = load(mask, lane, SIXTEEN)
                store(diff, at, inside * sums_diff + (1 - inside) * top_diff)


@inlined
def _groups(layer: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return two ranges of channels, each normalized by itself. The first is empty unless for two streams."""
    return (0, layer.second_stream), (layer.second_stream, layer.outputs)


@kernel
def _mask(first: int, stop: int, sums: Floats) -> Floats:
    """Return a row that is 1 at a group's channels and else 0, as a group may end within a vector."""
    mask = np.zeros(sums.shape[1], sums.dtype)
    mask[first:stop] = 1
    return mask


@inlined
def _moments(
    sums: Floats, row: int, first: int, stop: int, mask: Floats, epsilon: float
) -> tuple[float, float]:
    """Return the mean of a group of channels in one row, and one over their standard deviation."""
    number = sums.dtype.type
    start = row * sums.shape[1]
    values = squares = zeros(sums, SIXTEEN)
    for lane in range(first - first % 16, stop, 16):
        values = values + load(sums, start + lane, SIXTEEN) * load(mask, lane, SIXTEEN)
    mean = total(values) / number(stop - first)
    for lane in range(first - first % 16, stop, 16):
        centered = (load(sums, start + lane, SIXTEEN) - mean) * load(mask, lane, SIXTEEN)
        squares = squares + centered * centered
    variance = total(squares) / number(stop - first)
    return mean, number(1) / np.sqrt(variance + number(epsilon))
