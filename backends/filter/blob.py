"""Blobs: values, each with its gradient."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nature_dqn.arrays import Floats, Ints

from .patches import Pairs
from .simd import CACHE_LINE, aligned_part

_NOTHING = np.zeros(0)


@dataclass(slots=True)
class Blob:
    data: Floats
    diff: Floats = field(
        default_factory=lambda: _NOTHING
    )  # d loss / d data, once a backward pass has been by


@dataclass(slots=True, kw_only=True)
class Picture(Blob):
    """(N, channels, H, W) values, as a table of distinct rows of channels and a grid of row numbers.

    `data` is that table, padded with zeros to whole vectors. A row's `diff` is the sum over its copies.
    """

    grid: Ints  # (N, H, W)
    live: Ints  # a bit for each entry of `data`: the others are zero, and need no gradient
    pairs: Pairs | None = None  # from which the layer below made the rows

    def dense(self, channels: int) -> Floats:
        return self.data[self.grid, :channels].transpose(0, 3, 1, 2)


Blobs = dict[str, Any]  # those of one pass, by name


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Floats:
    """Allocated by NumPy, which asks for huge pages where an array is large."""
    size = math.prod(shape)
    array = aligned_part(np.zeros(size + CACHE_LINE, dtype), size)
    return array.reshape(shape)


def bits_of(flags: Any) -> Ints:
    """Pack one row of booleans into the words of `Picture.live`."""
    return np.packbits(np.pad(flags, (0, -len(flags) % 64)), bitorder="little").view("<i8")
