"""Finding NumPy arrays among a pickle's instructions, which are listed and never run."""

import pickletools
import re

import numpy as np

from nature_dqn.arrays import Array


def arguments_of(content: bytes) -> list[object]:
    """Return the strings, bytes and numbers in a pickle, in order. A repeated string occurs only once."""
    return [argument for _, argument, _ in pickletools.genops(content) if argument is not None]


def first_dtype(arguments: list[object]) -> str | None:
    """Return a code such as f4."""
    return next(
        (text for text in arguments if isinstance(text, str) and re.fullmatch("[fiu][1248]", text)), None
    )


def first_array(arguments: list[object], dtype: str) -> Array | None:
    """Return the first array's values, flattened."""
    for data in arguments:
        # Before protocol 5, an array begins with the placeholder b"b".
        if isinstance(data, bytes | bytearray) and data != b"b":
            return np.frombuffer(data, dtype)
    return None
