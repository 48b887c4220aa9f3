"""The last part of a backward pass: each tile of the weights' gradient is found, and used while it is cached.

A whole gradient is as large as the weights, and writing it out would cost more than finding it. The work is
cut into tasks that touch different weights, so any number of threads can share it without changing a bit.
"""

from functools import cache
from typing import Any

import numpy as np

from nature_dqn.arrays import Array, Floats, Ints
from nature_dqn.machine.compiling import kernel

from . import products
from .convolution import Picture, live_inputs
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
    store,
)

BIASES = -1  # in place of a tap
_SPINS = 20_000  # a fraction of a millisecond; then Python gets a turn, to hear Ctrl-C or to yield the core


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
    order: Ints,
) -> bool:
    """Do tasks until none is left, and return whether all have been finished.

    `counters` has the claims on each task, and then the number finished. See `use_gradient` for the rest.
    """
    for task in order:
        if fetch_and_add(counters, task, 1):
            continue
        place, tap = tasks[task]
        layer = layers[place]
        top = pictures[place + 1]
        out = averages[task : task + 1] if use == MEASURE else averages  # each task has its own sums
        if tap == BIASES:
            _biases(layer, top, noise, use, weights, out, terms[1])
            if layer.scale:  # the scale counts as a weight, and the shift as a bias
                factor = layer.gradient_factor
                use_gradient(use, top.norm_diffs[:1], factor, layer.scale, weights, out, terms[0])
                use_gradient(use, top.norm_diffs[1:], factor, layer.shift, weights, out, terms[1])
        else:
            _weights(layer, tap, pictures[layer.bottom], top, noise, use, weights, out, terms[0])
        fetch_and_add(counters, len(tasks), 1)
    for _ in range(_SPINS):  # noqa: SIM110  Numba has no generators in calls
        if fetch_and_add(counters, len(tasks), 0) == len(tasks):
            return True
    return False


@kernel
def _biases(
    layer: Any, top: Picture, noise: Floats, use: int, weights: Floats, averages: Floats, terms: Floats
) -> None:
    count, size = top.diff.shape
    gradient = np.zeros((1, size), weights.dtype)
    for row in range(count - 1):
        for lane in range(0, size, 16):
            store(gradient, lane, load(gradient, lane, SIXTEEN) + load(top.diff, row * size + lane, SIXTEEN))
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
) -> None:
    _, blocks, channels, width = layer.tiles
    count, size = top.diff.shape
    diffs = aligned_empty((count + 3) * size, weights).reshape(count + 3, size)
    tile = aligned_empty(channels * width, weights).reshape(channels, width)
    live = live_inputs(layer, bottom)
    products.gather_diffs(top.diff, top.pairs, tap, diffs)
    for block in range(blocks):
        if IN_REGISTERS < 4 * NARROWEST:
            products.weight_gradient(bottom.data, live, top.pairs, tap, diffs, block, tile, SIXTEEN)
        elif width == WIDEST:
            products.weight_gradient(bottom.data, live, top.pairs, tap, diffs, block, tile, WIDE)
        else:
            products.weight_gradient(bottom.data, live, top.pairs, tap, diffs, block, tile, NARROW)
        at = (tap * blocks + block) * tile.size
        use_gradient(use, tile, layer.gradient_factor, layer.weight + at, weights, averages, terms)
        if layer.weight_sigma:
            for channel in range(channels):
                factor = noise[layer.noise + size + tap * channels + channel]
                for lane in range(0, width, 16):
                    factors = factor * load(noise, layer.noise + block * width + lane, SIXTEEN)
                    store(tile, channel * width + lane, factors * load(tile, channel * width + lane, SIXTEEN))
            use_gradient(use, tile, layer.gradient_factor, layer.weight_sigma + at, weights, averages, terms)
