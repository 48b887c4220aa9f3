"""Resizing as weighted sums, one axis after the other, in the float32 arithmetic of Torch7 or of OpenCV."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Floats, Ints

Terms = list[tuple[int, np.float32]]  # of one output: each source, with its weight
_SLIVER = 1e-3  # of a pixel. OpenCV leaves out a smaller overlap.


class Taps(NamedTuple):
    """Output d is the sum over k of weights[d, k] × input[sources[d, k]], divided by totals[d]."""

    sources: Ints
    weights: Floats
    totals: Floats


def axis_taps(resize: str, shape: tuple[int, ...], height: int, width: int) -> tuple[Taps, Taps] | None:
    """Return the taps across and down, or None if this resizing is left to a library."""
    rows, columns = shape
    if resize == "torch":
        return torch_taps(columns, width), torch_taps(rows, height)
    # OpenCV has other arithmetic for enlarging, and for shrinking by whole factors.
    shrinks = height <= rows and width <= columns
    if resize == "area" and shrinks and (rows % height or columns % width):
        return area_taps(columns, width), area_taps(rows, height)
    return None


def resample(image: Floats, across: Taps, down: Taps) -> Floats:
    return _resample_rows(_resample_rows(image.T, across).T, down)


@cache
def torch_taps(length: int, size: int) -> Taps:
    """Describe Torch's "bilinear" scaling, which when it shrinks is a box average."""
    sources, weights = _padded(_boxes(length, size) if size <= length else _interpolations(length, size))
    return Taps(sources, weights, weights.cumsum(axis=1)[:, -1].copy())


@cache
def area_taps(length: int, size: int) -> Taps:
    """Describe OpenCV's INTER_AREA as it is on x86. On Arm, OpenCV rounds some pixels the other way."""
    scale = 1 / (size / length)
    outputs = []
    for output in range(size):
        start = output * scale
        stop = start + scale
        covered = min(scale, length - start)
        sources = range(int(start), min(math.ceil(stop), length))
        overlaps = {source: min(source + 1, stop) - max(source, start) for source in sources}
        outputs.append(
            [(source, np.float32(part / covered)) for source, part in overlaps.items() if part > _SLIVER]
        )
    return Taps(*_padded(outputs), np.ones(size, np.float32))


def _padded(outputs: list[Terms]) -> tuple[Ints, Floats]:
    """Return the sources and the weights. Weights of 0 give every output as many."""
    most = max(map(len, outputs))
    padded = [terms + [(terms[-1][0], np.float32(0))] * (most - len(terms)) for terms in outputs]
    sources = np.array([[source for source, _ in terms] for terms in padded], np.uint32)
    weights = np.array([[weight for _, weight in terms] for terms in padded], np.float32)
    return sources, weights


def _boxes(length: int, size: int) -> list[Terms]:
    fractions, wholes = np.modf(np.arange(size + 1, dtype=np.float32) * (np.float32(length) / size))
    boxes = []
    for d in range(size):
        first, last = int(wholes[d]), int(wholes[d + 1])
        inside = [(source, np.float32(1)) for source in range(first + 1, last)]
        end = [(last, fractions[d + 1])] if last < length else []
        boxes.append([(first, 1 - fractions[d]), *inside, *end])
    return boxes


def _interpolations(length: int, size: int) -> list[Terms]:
    fractions, wholes = np.modf(np.linspace(0, length - 1, size, dtype=np.float32))
    return [
        [(int(whole), 1 - fraction), (min(int(whole) + 1, length - 1), fraction)]
        for whole, fraction in zip(wholes, fractions, strict=True)
    ]


def _resample_rows(rows: Floats, taps: Taps) -> Floats:
    total = np.zeros((len(taps.totals), rows.shape[1]), np.float32)
    for sources, weights in zip(taps.sources.T, taps.weights.T, strict=True):
        total += weights[:, None] * rows[sources]
    return total / taps.totals[:, None]
