"""The three matrix products of a layer, over distinct pairs, and skipping the zeros that ReLU leaves.

Weights are tiles, (taps, blocks, input channels, width): a block is `width` outputs, one vector. Bit c of
`live[row]`, an array of 64-bit words, says that input channel c of that row counts. Each output is summed in
one fixed order, so it does not depend on the rest of the batch or on threads.
"""

import numpy as np

from nature_dqn.arrays import Floats, Ints

from .patches import PADDING
from .simd import (
    Lanes,
    add,
    add_scaled,
    aligned_empty,
    dot,
    element,
    kernel,
    load,
    lowest_bit,
    nonzero_bits,
    rectified,
    store,
    zeros,
)


@kernel
def forward(
    inputs: Floats,
    live: Ints,
    rows: Ints,
    starts: Ints,
    uses: Ints,
    weights: Floats,
    bias: Floats,
    lanes: Lanes,
) -> Floats:
    """Return (patches, blocks × width): the bias plus each patch's products."""
    taps, blocks, channels, width = weights.shape
    patches, words, row_size = uses.shape[1], live.shape[1], inputs.shape[1]
    outputs = aligned_empty(patches * blocks * width, weights)
    products = aligned_empty(patches * width, weights)
    for patch in range(patches):
        for block in range(blocks):
            store(outputs, (patch * blocks + block) * width, load(bias, block * width, lanes))
    for tap in range(taps):
        for block in range(blocks):
            tile = (tap * blocks + block) * channels
            for pair in range(starts[tap + 1] - starts[tap]):
                row = element(rows, starts[tap] + pair)
                total = zeros(weights, lanes)
                for word in range(words if row != PADDING else 0):
                    bits = element(live, row * words + word)
                    while bits:
                        channel = 64 * word + lowest_bit(bits)
                        bits &= bits - 1
                        value = element(inputs, row * row_size + channel)
                        total = add_scaled(total, value, load(weights, (tile + channel) * width, lanes))
                store(products, pair * width, total)
            for patch in range(patches):
                at = (patch * blocks + block) * width
                product = load(products, element(uses, tap * patches + patch) * width, lanes)
                store(outputs, at, add(load(outputs, at, lanes), product))
    return outputs.reshape(patches, blocks * width)


@kernel
def _gather_diffs(top_diff: Floats, uses: Ints, pairs: int, block: int, diffs: Floats, lanes: Lanes) -> None:
    """Add up, for each pair of one tap, the gradients of the patches that use it."""
    width = 16 * len(lanes)
    for pair in range(pairs):
        store(diffs, pair * width, zeros(diffs, lanes))
    for patch in range(len(uses)):
        at = uses[patch] * width
        diff = load(top_diff, patch * top_diff.shape[1] + block * width, lanes)
        store(diffs, at, add(load(diffs, at, lanes), diff))


@kernel
def weight_gradient(
    inputs: Floats,
    live: Ints,
    rows: Ints,
    starts: Ints,
    uses: Ints,
    top_diff: Floats,
    out: Floats,
    lanes: Lanes,
) -> None:
    """Write the gradient of the tiles into `out`. `starts`, `uses` and `out` may be cut to some of the taps."""
    taps, blocks, channels, width = out.shape
    words, row_size = live.shape[1], inputs.shape[1]
    diffs = aligned_empty(uses.shape[1] * width, out)
    for tap in range(taps):
        for block in range(blocks):
            tile, pairs = (tap * blocks + block) * channels, starts[tap + 1] - starts[tap]
            _gather_diffs(top_diff, uses[tap], pairs, block, diffs, lanes)
            for channel in range(channels):
                store(out, (tile + channel) * width, zeros(out, lanes))
            for pair in range(pairs):
                row, diff = element(rows, starts[tap] + pair), load(diffs, pair * width, lanes)
                for word in range(words if row != PADDING else 0):
                    bits = element(live, row * words + word)
                    while bits:
                        channel = 64 * word + lowest_bit(bits)
                        bits &= bits - 1
                        at, value = (tile + channel) * width, element(inputs, row * row_size + channel)
                        store(out, at, add_scaled(load(out, at, lanes), value, diff))


@kernel
def input_gradient(
    weights: Floats,
    live: Ints,
    rows: Ints,
    starts: Ints,
    uses: Ints,
    top_diff: Floats,
    out: Floats,
    lanes: Lanes,
) -> None:
    """Add the gradient of the live inputs to `out`."""
    taps, blocks, channels, width = weights.shape
    words = live.shape[1]
    diffs = aligned_empty(uses.shape[1] * width, out)
    for tap in range(taps):
        for block in range(blocks):
            tile, pairs = (tap * blocks + block) * channels, starts[tap + 1] - starts[tap]
            _gather_diffs(top_diff, uses[tap], pairs, block, diffs, lanes)
            for pair in range(pairs):
                row, diff = element(rows, starts[tap] + pair), load(diffs, pair * width, lanes)
                for word in range(words if row != PADDING else 0):
                    bits = element(live, row * words + word)
                    while bits:
                        channel = 64 * word + lowest_bit(bits)
                        bits &= bits - 1
                        weight = load(weights, (tile + channel) * width, lanes)
                        out[np.uint64(row), np.uint64(channel)] += dot(weight, diff)


@kernel
def rectify(data: Floats, lanes: Lanes) -> Ints:
    """Apply ReLU in place to rows of whole vectors, and return which channels of each are left live."""
    (count, size), width = data.shape, 16 * len(lanes)
    live = np.zeros((count, (size + 63) // 64), np.int64)
    for row in range(count):
        for start in range(0, size, width):
            values = rectified(load(data, row * size + start, lanes))
            store(data, row * size + start, values)
            live[row, start // 64] |= nonzero_bits(values) << (start % 64)
    return live


@kernel
def scaled_pixels(pixels: Floats, divisor: Floats) -> tuple[Floats, Ints]:
    """Return rows of pixels over divisor[0], in its type, and which channels of each are not zero."""
    count, size = pixels.shape
    data = np.empty((count, size), divisor.dtype)
    live = np.empty((count, (size + 63) // 64), np.int64)
    source, scaled, by = pixels.reshape(-1), data.reshape(-1), divisor[0]
    for i in range(len(source)):
        scaled[i] = source[i] / by
    for row in range(count):
        for word in range(live.shape[1]):
            bits = 0
            for bit in range(min(64, size - 64 * word)):
                bits |= np.int64(element(pixels, row * size + 64 * word + bit) != 0) << bit
            live[row, word] = bits
    return data, live


@kernel
def add_noise(out: Floats, mean: Floats, keep: float, sigma: Floats, inputs: Floats, outputs: Floats) -> None:
    """out = keep × mean + sigma × inputs (taps, channels) × outputs (blocks, width), over tiles."""
    taps, blocks, channels, width = out.shape
    for tap in range(taps):
        for block in range(blocks):
            for channel in range(channels):
                factor = inputs[tap, channel]
                for lane in range(width):
                    noise = sigma[tap, block, channel, lane] * (factor * outputs[block, lane])
                    out[tap, block, channel, lane] = keep * mean[tap, block, channel, lane] + noise
