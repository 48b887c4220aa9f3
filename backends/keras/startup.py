"""Imports Keras, with the settings that are read only then, and without the framework's chatter."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nature_dqn.errors import InputError


@contextmanager
def silenced() -> Iterator[None]:
    """TensorFlow's first lines come from C++, before any log level applies."""
    sys.stderr.flush()
    screen = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        sys.stderr.flush()
        os.dup2(screen, 2)
        os.close(screen)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Either framework would otherwise claim most of a GPU's memory, and a run needs little.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

try:
    with silenced():
        import keras  # noqa: F401
except (ImportError, ValueError) as error:
    raise InputError(f"Keras does not start: {error}. KERAS_BACKEND must be tensorflow or jax.") from error
