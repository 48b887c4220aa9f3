"""The three matrix products of a layer, over distinct pairs, and skipping the zeros that ReLU leaves.

Weights are tiles, (taps, blocks, input channels, width): a block is `width` outputs, one vector. Bit c of
`live[row]`, an array of 64-bit words, says that input channel c of that row may be non-zero. Up to four pairs
go together, as the registers allow, so that a weight is loaded once for all that may need it.

An output is summed in one fixed order, so it depends neither on the rest of the batch nor on threads.
"""

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.machine.compiling import borrowing_kernel, inlined, kernel

from .pointwise import mark_nonzero
from .simd import (
    IN_REGISTERS,
    NARROW,
    SIXTEEN,
    WIDE,
    Lanes,
    add_scaled,
    aligned_empty,
    element,
    load,
    lowest_bit,
    prefetch,
    store,
    transpose_strip,
    zeros,
)

CACHED_WEIGHTS = 100_000  # a layer with more comes from far in the memory, and is prefetched
SPARE_ROWS = 3  # four pairs go together, so the last may reach this far past the end
Pairs = tuple[Ints, Ints, Ints]  # see `distinct_pairs`
Four = tuple[int, int, int, int]


@inlined
def _four_rows(rows: Ints, first: int, stop: int, together: int) -> Four:
    """Return the input rows of four pairs from `first`. Past `stop` or `together`, the last one repeats."""
    a = element(rows, first)
    b = element(rows, min(first + 1, stop - 1)) if together > 1 else a
    c = element(rows, min(first + 2, stop - 1)) if together > 2 else b
    d = element(rows, min(first + 3, stop - 1)) if together > 2 else b
    return a, b, c, d


@inlined
def _live_in_any(live: Ints, four: Four, word: int) -> int:
    a, b, c, d = four
    words = live.shape[1]
    first: int = element(live, a * words + word) | element(live, b * words + word)
    second: int = element(live, c * words + word) | element(live, d * words + word)
    return first | second


@borrowing_kernel
def _multiply(
    inputs: Floats,
    live: Ints,
    word: int,
    rows: Ints,
    tiles: Floats,
    tile: int,
    ahead: int,
    products: Floats,
    lanes: Lanes,
) -> None:
    """Multiply one word's channels of inputs[rows] by the weights at `tile`, which fit the nearest cache.

    Words after the first add to `products`. The weights that lie `ahead` further on are prefetched.
    """
    width = 16 * len(lanes)
    size = inputs.shape[1]
    count = len(rows)
    together = min(4, IN_REGISTERS // width)  # a constant, so the compiler drops the sums that are not stored
    coming = 0
    for pair in range(count if ahead else 0):
        coming |= element(live, element(rows, pair) * live.shape[1] + word)
    share = 64 * together // count + 1
    for pair in range(0, count, together):
        for _ in range(share):
            if not coming:
                break
            prefetch(tiles, tile + ahead + lowest_bit(coming) * width, lanes)
            coming &= coming - 1
        a, b, c, d = four = _four_rows(rows, pair, count, together)
        at = pair * width
        bits = _live_in_any(live, four, word)
        column = 64 * word
        sum_a = sum_b = sum_c = sum_d = zeros(tiles, lanes)
        if word:
            sum_a, sum_b = load(products, at, lanes), load(products, at + width, lanes)
            sum_c, sum_d = load(products, at + 2 * width, lanes), load(products, at + 3 * width, lanes)
        while bits:
            channel = lowest_bit(bits)
            bits &= bits - 1
            weight = load(tiles, tile + channel * width, lanes)
            sum_a = add_scaled(sum_a, element(inputs, a * size + column + channel), weight)
            sum_b = add_scaled(sum_b, element(inputs, b * size + column + channel), weight)
            sum_c = add_scaled(sum_c, element(inputs, c * size + column + channel), weight)
            sum_d = add_scaled(sum_d, element(inputs, d * size + column + channel), weight)
        store(products, at, sum_a)
        if together > 1:
            store(products, at + width, sum_b)
        if together > 2:
            store(products, at + 2 * width, sum_c)
            store(products, at + 3 * width, sum_d)


@kernel
def forward(
    inputs: Floats,
    live: Ints,
    pairs: Pairs,
    weights: Floats,
    bias: Floats,
    own_blocks: tuple[int, int],
    outputs: Floats,
    lanes: Lanes,
) -> None:
    """Write each patch's row, the bias plus its products, from the first of `own_blocks` up to the second."""
    rows, starts, uses = pairs
    taps, blocks, channels, _ = weights.shape
    first_block, stop_block = own_blocks
    width = 16 * len(lanes)
    patches = uses.shape[1]
    tile_size = channels * width
    products = aligned_empty((patches + SPARE_ROWS) * width, weights)
    for patch in range(patches):
        for block in range(first_block, stop_block):
            store(outputs, (patch * blocks + block) * width, load(bias, block * width, lanes))
    for tap in range(taps):
        own_rows = rows[starts[tap] : starts[tap + 1]]
        for block in range(first_block, stop_block):
            next_tile = 1 if block + 1 < stop_block else blocks - (block - first_block)
            ahead = next_tile * tile_size if weights.size > CACHED_WEIGHTS else 0
            for word in range(live.shape[1]):
                tile = (tap * blocks + block) * tile_size + 64 * word * width
                _multiply(inputs, live, word, own_rows, weights, tile, ahead, products, lanes)
            for patch in range(patches):
                at = (patch * blocks + block) * width
                product = load(products, element(uses, tap * patches + patch) * width, lanes)
                store(outputs, at, load(outputs, at, lanes) + product)


@kernel
def gather_diffs(top_diff: Floats, pairs: Pairs, tap: int, diffs: Floats) -> None:
    """Add up, for each pair of one tap, the diffs of the patches that use it. Spare rows of zeros follow."""
    _, starts, uses = pairs
    size = top_diff.shape[1]
    patches = uses.shape[1]
    for at in range(0, (starts[tap + 1] - starts[tap] + SPARE_ROWS) * size, 16):
        store(diffs, at, zeros(diffs, SIXTEEN))
    for patch in range(patches):
        pair = element(uses, tap * patches + patch)
        for lane in range(0, size, 16 * len(NARROW)):
            at = pair * size + lane
            store(diffs, at, load(diffs, at, NARROW) + load(top_diff, patch * size + lane, NARROW))


@inlined
def place_of_tap(pairs: Pairs, tap: int, size: int) -> int:
    """Return where a tap's products start, for inputs of `size` channels. They lie vector by vector."""
    first_pair: int = pairs[1][tap]
    return (first_pair + SPARE_ROWS * tap) * size


@kernel
def multiply_back(
    top_diff: Floats, pairs: Pairs, weights: Floats, tap: int, size: int, products: Floats, lanes: Lanes
) -> None:
    """Write one tap's products: the forward product again, of the diffs and the transposed weights."""
    _, starts, _ = pairs
    width = 16 * len(lanes)
    count = starts[tap + 1] - starts[tap]
    outputs = top_diff.shape[1]
    diffs = aligned_empty((count + SPARE_ROWS) * outputs, weights).reshape(count + SPARE_ROWS, outputs)
    gather_diffs(top_diff, pairs, tap, diffs)
    live = np.empty((count, (outputs + 63) // 64), np.int64)
    mark_nonzero(diffs, count, live)
    in_order = np.empty(count, np.int32)
    for pair in range(count):
        in_order[pair] = pair
    transposed = aligned_empty(weights.shape[3] * width, weights)
    for channel in range(0, size, width):
        own = products[(count + SPARE_ROWS) * channel :]
        for block in range(weights.shape[1]):  # a block's outputs are one word of `live`
            _transpose(weights, tap, block, channel, transposed, lanes)
            _multiply(diffs, live, block, in_order, transposed, 0, 0, own, lanes)


@kernel
def add_back(
    products: Floats, pairs: Pairs, tap: int, first: int, stop: int, input_diff: Floats, lanes: Lanes
) -> None:
    """Add one tap's products to those rows of `input_diff` that lie from `first` up to `stop`."""
    rows, starts, _ = pairs
    width = 16 * len(lanes)
    size = input_diff.shape[1]
    start = starts[tap]
    count = starts[tap + 1] - start
    for channel in range(0, size, width):
        own = (count + SPARE_ROWS) * channel
        for pair in range(count):
            row = element(rows, start + pair)
            if first <= row < stop:
                at = row * size + channel
                product = load(products, own + pair * width, lanes)
                store(input_diff, at, load(input_diff, at, lanes) + product)


@borrowing_kernel
def _transpose(weights: Floats, tap: int, block: int, first: int, out: Floats, lanes: Lanes) -> None:
    """Transpose a vector's worth of a tile's channels, from `first`. Those that it lacks are zeros."""
    count = 16 * len(lanes)
    _, blocks, channels, width = weights.shape
    if first + count > channels:
        out[:] = 0
    for channel in range(first, min(first + count, channels), 16):
        start = ((tap * blocks + block) * channels + channel) * width
        for lane in range(0, width, 4):
            prefetch(weights, start + channels * width + 16 * lane, WIDE)  # the next tile
            transpose_strip(weights, start + lane, width, out, lane * count + channel - first, count)


@kernel
def weight_gradient(
    inputs: Floats, live: Ints, pairs: Pairs, tap: int, diffs: Floats, block: int, tile: Floats, lanes: Lanes
) -> None:
    """Write one (channels, width) tile of the gradient, from the tap's gathered `diffs`."""
    rows, starts, _ = pairs
    width = tile.shape[1]
    start = starts[tap]
    stop = starts[tap + 1]
    size = inputs.shape[1]
    outputs = diffs.shape[1]
    for at in range(0, tile.size, 16 * len(lanes)):
        store(tile, at, zeros(tile, lanes))
    for pair in range(0, stop - start, 4):
        a, b, c, d = four = _four_rows(rows, start + pair, stop, 4)
        for lane in range(0, width, 16 * len(lanes)):
            at = pair * outputs + block * width + lane
            diff_a, diff_b = load(diffs, at, lanes), load(diffs, at + outputs, lanes)
            diff_c, diff_d = load(diffs, at + 2 * outputs, lanes), load(diffs, at + 3 * outputs, lanes)
            for word in range(live.shape[1]):
                bits = _live_in_any(live, four, word)
                while bits:
                    channel = 64 * word + lowest_bit(bits)
                    bits &= bits - 1
                    total = load(tile, channel * width + lane, lanes)
                    total = add_scaled(total, element(inputs, a * size + channel), diff_a)
                    total = add_scaled(total, element(inputs, b * size + channel), diff_b)
                    total = add_scaled(total, element(inputs, c * size + channel), diff_c)
                    total = add_scaled(total, element(inputs, d * size + channel), diff_d)
                    store(tile, channel * width + lane, total)
