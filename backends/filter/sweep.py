"""The last part of a backward pass: each tile of the weights' gradient is found, and used while it is cached.

A whole gradient is as large as the weights, and writing it out would cost more than finding it. The work is
cut into tasks that touch different weights, so any number of threads can share it without changing a bit.
"""

from functools import cache
from typing import Any

import numpy as np

from nature_dqn.arrays import Array, Floats, Ints
from nature_dqn.machine.compiling import borrowing_kernel, inlined, kernel

from . import products
from .picture import Picture, live_inputs
from .rules import MEASURE, use_gradient
from .simd import (
    IN_REGISTERS,
    NARROW,
    NARROWEST,
    SIXTEEN,
    WIDE,
    WIDEST,
    aligned_empty,
    fetch_and_add,
    load,
    read_shared,
    store,
)
from .team import yield_core

BIASES = -1  # in place of a tap
_MOST_WAITS = 500  # about half a millisecond; then Python gets a turn, to hear Ctrl-C


def tasks_of(layers: Array) -> Ints:
    """Return (layer, tap) pairs. The longest, the first layers', come first."""
    return np.array(
        [(place, tap) for place, layer in enumerate(layers) for tap in range(BIASES, layer["tiles"][0])]
    )


@cache
def order_of(tasks: int, thread: int, threads: int) -> Ints:
    """Return the order in which a thread tries the tasks.

    Threads start far apart and work towards each other. So each gets nearly the same weights at every
    update, and their averages stay in its core's cache.
    """
    start = thread // 2 * 2 * tasks // threads
    steps = np.arange(tasks)
    return np.asarray((start + steps if thread % 2 else start - 1 - steps) % tasks)


@kernel
def sweep(
    pictures: list[Picture],
    layers: Array,
    tasks: Ints,
    counters: Ints,
    noise: Floats,
    use: int,
    weights: Floats,
    averages: Floats,
    terms: Floats,
    kept: Floats,
    order: Ints,
) -> bool:
    """Do tasks until none is left, and return whether all have been finished.

    `counters` has the claims on each task, and then the number finished. If `kept` is not empty, MEASURE
    leaves the weights' gradient there, and the other uses take them from there. See `use_gradient`
    for the rest.
    """
    for task in order:
        if fetch_and_add(counters, task, 1):
            continue
        place, tap = tasks[task]
        layer = layers[place]
        top = pictures[place + 1]
        out = averages[task : task + 1] if use == MEASURE else averages  # each task has its own sums
        if tap == BIASES:
            _biases(layer, top.diff, noise, use, weights, out, terms[1])
            if layer.scale:  # the scale counts as a weight, and the shift as a bias
                factor = layer.gradient_factor
                use_gradient(use, top.norm_diffs[:1], factor, layer.scale, weights, out, terms[0])
                use_gradient(use, top.norm_diffs[1:], factor, layer.shift, weights, out, terms[1])
        else:
            _weights(layer, tap, pictures[layer.bottom], top, noise, use, weights, out, terms[0], kept)
        fetch_and_add(counters, len(tasks), 1)
    for _ in range(_MOST_WAITS):
        if read_shared(counters, len(tasks)) == len(tasks):
            return True
        yield_core()
    return False


@kernel
def _biases(
    layer: Any, diff: Floats, noise: Floats, use: int, weights: Floats, averages: Floats, terms: Floats
) -> None:
    count, size = diff.shape
    gradient = np.zeros((1, size), weights.dtype)
    for row in range(count - 1):
        for lane in range(0, size, 16):
            store(gradient, lane, load(gradient, lane, SIXTEEN) + load(diff, row * size + lane, SIXTEEN))
    use_gradient(use, gradient, layer.gradient_factor, layer.bias, weights, averages, terms)
    if layer.bias_sigma:
        for output in range(size):
            gradient[0, output] *= noise[layer.noise + output]
        use_gradient(use, gradient, layer.gradient_factor, layer.bias_sigma, weights, averages, terms)


@kernel
def _weights(
    layer: Any,
    tap: int,
    bottom: Picture,
    top: Picture,
    noise: Floats,
    use: int,
    weights: Floats,
    averages: Floats,
    terms: Floats,
    kept: Floats,
) -> None:
    """Make room to find one tap's gradient, and use it."""
    _, _, channels, width = layer.tiles
    size = top.diff.shape[1]
    rows = top.pairs[1][tap + 1] - top.pairs[1][tap] + products.SPARE_ROWS
    diffs = aligned_empty(rows * size, weights).reshape(rows, size)
    scratch = aligned_empty(channels * width, weights)
    live = live_inputs(layer, bottom.live)
    _tiles(layer, tap, bottom.data, live, top, diffs, scratch, noise, use, weights, averages, terms, kept)


@borrowing_kernel
def _tiles(
    layer: Any,
    tap: int,
    inputs: Floats,
    live: Ints,
    top: Picture,
    diffs: Floats,
    scratch: Floats,
    noise: Floats,
    use: int,
    weights: Floats,
    averages: Floats,
    terms: Floats,
    kept: Floats,
) -> None:
    taps, blocks, channels, width = layer.tiles
    tile_size = channels * width
    size = top.diff.shape[1]
    is_kept = len(kept) > 0
    is_known = is_kept and use != MEASURE
    if not is_known:
        products.gather_diffs(top.diff, top.pairs, tap, diffs)
    for block in range(blocks):
        at = (tap * blocks + block) * tile_size
        tile = (kept[layer.weight + at :] if is_kept else scratch)[:tile_size].reshape(channels, width)
        if not is_known:
            _find_tile(inputs, live, top.pairs, tap, diffs, block, tile)
        use_gradient(use, tile, layer.gradient_factor, layer.weight + at, weights, averages, terms)
        if layer.weight_sigma:
            for channel in range(channels):
                factor = noise[layer.noise + size + tap * channels + channel]
                for lane in range(0, width, 16):
                    factors = factor * load(noise, layer.noise + block * width + lane, SIXTEEN)
                    store(
                        scratch, channel * width + lane, factors * load(tile, channel * width + lane, SIXTEEN)
                    )
            use_gradient(
                use, scratch, layer.gradient_factor, layer.weight_sigma + at, weights, averages, terms
            )


@inlined
def _find_tile(
    inputs: Floats, live: Ints, pairs: products.Pairs, tap: int, diffs: Floats, block: int, tile: Floats
) -> None:
    """Use the longest vectors of which the registers hold four."""
    if IN_REGISTERS < 4 * NARROWEST:
        products.weight_gradient(inputs, live, pairs, tap, diffs, block, tile, SIXTEEN)
    elif tile.shape[1] == WIDEST:
        products.weight_gradient(inputs, live, pairs, tap, diffs, block, tile, WIDE)
    else:
        products.weight_gradient(inputs, live, pairs, tap, diffs, block, tile, NARROW)
