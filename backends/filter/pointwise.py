"""Kernels that go over each value once."""

import numpy as np

from nature_dqn.arrays import Floats, Ints

from .simd import Lanes, element, kernel, load, nonzero_bits, rectified, store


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
def rectify_gradient(diff: Floats, data: Floats) -> None:
    """Close the gradient where ReLU closed the value."""
    diffs, values = diff.reshape(-1), data.reshape(-1)
    for i in range(len(diffs)):
        diffs[i] *= values[i] > 0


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
