"""Kernels that go over each value once."""

import numpy as np

from nature_dqn.arrays import Array, Floats, Ints
from nature_dqn.machine.compiling import inlined, kernel

from .simd import NARROW, SIXTEEN, element, load, nonzero_bits, rectified, store


@inlined
def copy(destination: Array, source: Array) -> None:
    """Many times quicker than Numba's slice assignment, which allows for broadcasting and overlap."""
    for i in range(len(source)):
        destination[i] = source[i]


@kernel
def padded(pictures: Array, above: int, left: int, height: int, width: int, filling: int = 0) -> Array:
    """Set (N, depth, H, W) pictures into frames of `height` × `width`, cutting off what does not fit."""
    count, depth, rows, columns = pictures.shape
    result = np.full((count, depth, height, width), filling, pictures.dtype)
    flat = result.reshape(-1)
    length = min(columns, width - left)
    for plane in range(count * depth):
        for y in range(min(rows, height - above)):
            source = (plane * rows + y) * columns
            destination = (plane * height + above + y) * width + left
            if length < 16:
                for x in range(length):
                    flat[destination + x] = element(pictures, source + x)
                continue
            for x in range(0, length, 16):
                x = min(x, length - 16)  # the last vector overlaps the one before
                store(result, destination + x, load(pictures, source + x, SIXTEEN))
    return result


@kernel
def mark_nonzero(data: Array, count: int, live: Ints) -> None:
    """Set a bit of `live` for each entry of the first `count` rows that is not zero."""
    size = data.shape[1]
    for row in range(count):
        for word in range(live.shape[1]):
            first = row * size + 64 * word
            bits = 0
            length = min(64, size - 64 * word)
            for lane in range(0, length - 15, 16):
                bits |= nonzero_bits(load(data, first + lane, SIXTEEN)) << lane
            for lane in range(length // 16 * 16, length):
                bits |= int(element(data, first + lane) != 0) << lane
            live[row, word] = bits


@kernel
def activate(data: Floats, slope: float, live: Ints) -> None:
    """Scale the negative values in place, and set a bit of `live` for each entry that is not zero."""
    flat = data.reshape(-1)
    if slope:
        for i in range(len(flat)):
            flat[i] = flat[i] * slope if flat[i] < 0 else flat[i]
    else:
        for i in range(0, len(flat), 16):
            store(flat, i, rectified(load(flat, i, SIXTEEN)))
    mark_nonzero(data, len(data), live)


@kernel
def activation_gradient(diff: Floats, data: Floats, slope: float) -> None:
    """Scale `diff` where `data` was scaled."""
    diffs = diff.reshape(-1)
    values = data.reshape(-1)
    factor = diff.dtype.type(slope)
    for i in range(len(diffs)):
        diffs[i] = diffs[i] if values[i] > 0 else diffs[i] * factor


@kernel
def only_channels(live: Ints, first: int, stop: int) -> Ints:
    mask = np.zeros(live.shape[1], np.int64)
    for channel in range(first, stop):
        mask[channel >> 6] |= 1 << (channel & 63)
    kept = np.empty_like(live)
    for row in range(len(live)):
        for word in range(len(mask)):
            kept[row, word] = live[row, word] & mask[word]
    return kept


@kernel
def scaled(pixels: Array, divisor: int, like: Floats) -> tuple[Floats, Ints]:
    """Return rows of pixels over `divisor`, in the type of `like`, and a bit for each that is not zero."""
    count, size = pixels.shape
    data = np.empty((count, size), like.dtype)
    live = np.empty((count, (size + 63) // 64), np.int64)
    source = pixels.reshape(-1)
    result = data.reshape(-1)
    for i in range(len(source)):
        result[i] = source[i] / np.float32(divisor) if like.itemsize == 4 else source[i] / divisor
    mark_nonzero(data, count, live)
    return data, live


@kernel
def add_noise(out: Floats, mean: Floats, sigma: Floats, inputs: Floats, outputs: Floats) -> None:
    """out = mean + sigma × inputs (taps, channels) × outputs (blocks, width), over tiles."""
    taps, blocks, channels, width = out.shape
    for tap in range(taps):
        for block in range(blocks):
            for channel in range(channels):
                at = ((tap * blocks + block) * channels + channel) * width
                factor = inputs[tap, channel]
                for lane in range(0, width, 16 * len(NARROW)):
                    noise = factor * load(outputs, block * width + lane, NARROW)
                    store(
                        out, at + lane, load(mean, at + lane, NARROW) + noise * load(sigma, at + lane, NARROW)
                    )
