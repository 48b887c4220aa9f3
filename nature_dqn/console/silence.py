"""Hides what a library's C++ writes to standard error, where no log level reaches it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def discard(descriptor: int) -> None:
    """Send a file descriptor's output to nowhere."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


@contextmanager
def silenced() -> Iterator[None]:
    sys.stderr.flush()
    original = os.dup(2)
    try:
        discard(2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(original, 2)
        os.close(original)
