"""The reference backend: Keras layers, losses and optimizers, on TensorFlow or JAX."""

from . import startup  # noqa: F401  Imports Keras, which must happen there first.
from .backend import KerasBackend

__all__ = ["KerasBackend"]
