"""Caffe's im2col, for pictures that repeat themselves.

Most windows of an Atari screen are equal to another one. Those that differ still share most of their taps.
So a layer has one output row for each distinct window, and one product for each distinct (tap, input row).
"""

import numpy as np

from nature_dqn.arrays import Array, Ints
from nature_dqn.machine.compiling import borrowing_kernel, inlined, kernel

from .simd import element, lowest_bit

# A window's hash is the sum of its values times these odd numbers, so no product waits for the one before.
_PERIOD = 256
_MULTIPLIERS = np.random.RandomState(0).randint(-(2**63), 2**63, _PERIOD, np.int64) | 1


@kernel
def distinct_windows(pictures: Array, height: int, width: int, down: int, across: int) -> tuple[Ints, Array]:
    """Number the distinct windows of (N, depth, H, W) integers, in order of appearance.

    Return each window's number, (N, rows, columns), and the distinct ones, (count, depth × height × width).
    """
    count, depth, full_height, full_width = pictures.shape
    rows, columns = (full_height - height) // down + 1, (full_width - width) // across + 1
    area = full_height * full_width
    taps = depth * height * width
    offsets = np.empty(taps, np.int64)
    for tap in range(taps):
        offsets[tap] = tap // (height * width) * area + tap // width % height * full_width + tap % width
    numbers = np.empty((count, rows, columns), np.int32)
    windows = np.empty((numbers.size + 1, taps), pictures.dtype)
    bits = 2
    while 1 << bits < 2 * numbers.size:
        bits += 1
    table = np.full(1 << bits, -1, np.int32)
    changes = np.ones((3, area), pictures.dtype)
    planes = pictures.reshape(count, depth, area)
    found = _number(
        planes, full_width, (height, width), (down, across), offsets, table, changes, numbers, windows
    )
    return numbers, windows[:found]


@borrowing_kernel
def _number(
    planes: Array,
    full_width: int,
    window: tuple[int, int],
    stride: tuple[int, int],
    offsets: Ints,
    table: Ints,
    changes: Array,
    numbers: Ints,
    windows: Array,
) -> int:
    """Fill `numbers` and the start of `windows`, by a hash table. Return how many windows are distinct."""
    count, depth, area = planes.shape
    _, rows, columns = numbers.shape
    height, width = window
    down, across = stride
    bits = lowest_bit(len(table))
    found = 0
    for n in range(count):
        if n and rows * columns > 1:  # a single window is quicker to look up than to compare
            _find_changes(planes[n - 1], planes[n], height, width, full_width, changes)
        for y in range(rows):
            for x in range(columns):
                corner = y * down * full_width + x * across
                if not element(changes, corner):  # the background: as in the picture before
                    numbers[n, y, x] = numbers[n - 1, y, x]
                    continue
                hash = 0
                for tap in range(len(offsets)):
                    value = element(planes, n * depth * area + corner + element(offsets, tap))
                    windows[np.uint64(found), np.uint64(tap)] = value
                    hash += value * element(_MULTIPLIERS, tap % _PERIOD)
                numbers[n, y, x] = number = _look_up(table, hash >> (64 - bits), windows, found)
                found += number == found
    return found


@inlined
def _look_up(table: Ints, slot: int, windows: Array, new: int) -> int:
    """Return the first window equal to window `new`. They are compared in full: a hash clash is harmless."""
    taps = windows.shape[1]
    while True:
        slot &= len(table) - 1
        seen: int = element(table, slot)
        if seen < 0:
            table[slot] = new
            return new
        difference = 0
        for tap in range(taps):
            difference |= element(windows, seen * taps + tap) ^ element(windows, new * taps + tap)
        if not difference:
            return seen
        slot += 1


@borrowing_kernel
def _find_changes(
    before: Array, after: Array, height: int, width: int, full_width: int, changes: Array
) -> None:
    """Make changes[0] non-zero at the corner of each window that differs. The other rows are scratch."""
    in_window = changes[0]
    in_column = changes[1]
    in_point = changes[2]
    changes[:] = 0
    for plane in range(len(after)):
        old = before[plane]
        new = after[plane]
        for i in range(len(new)):
            in_point[i] |= old[i] ^ new[i]
    for row in range(height):
        _merge(in_column, in_point[row * full_width :])
    for column in range(width):
        _merge(in_window, in_column[column:])


@borrowing_kernel
def _merge(total: Array, part: Array) -> None:
    for i in range(len(part)):
        total[i] |= part[i]


@kernel
def distinct_pairs(patches: Ints, row_count: int) -> tuple[Ints, Ints, Ints]:
    """Find the distinct (tap, input row) pairs in (patches, taps) row numbers.

    Return each pair's row, tap by tap; where each tap's pairs start; and, as (taps, patches), which of that
    tap's pairs each patch uses.
    """
    count, taps = patches.shape
    rows = np.empty(patches.size + 1, np.int32)
    starts = np.zeros(taps + 1, np.int32)
    uses = np.empty((taps, count), np.int32)
    latest_pair = np.full(row_count, -1, np.int32)
    found = 0
    for tap in range(taps):
        start = found
        for patch in range(count):
            row = np.uint64(patches[patch, tap])
            pair = latest_pair[row]
            is_new = pair < start
            pair = latest_pair[row] = found if is_new else pair
            rows[np.uint64(found)] = row  # always written, and kept if new: a branch would be mispredicted
            found += is_new
            uses[tap, patch] = pair - start
        starts[tap + 1] = found
    return rows[:found], starts, uses
