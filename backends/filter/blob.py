"""Blobs: values, each with its gradient."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nature_dqn.arrays import Floats

from .simd import CACHE_LINE, aligned_part


@dataclass(slots=True)
class Blob:
    data: Floats
    diff: Any = None  # d loss / d data, once a backward pass has been by


Blobs = dict[str, Any]  # those of one pass, by name


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Floats:
    """Allocated by NumPy, which asks for huge pages where an array is large."""
    size = math.prod(shape)
    return aligned_part(np.zeros(size + CACHE_LINE, dtype), size).reshape(shape)
