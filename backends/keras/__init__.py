"""The reference backend: Keras layers, losses and optimizers, on TensorFlow or JAX."""

from . import startup  # noqa: F401  Imports Keras, which must happen there first.
from .backend import KerasBackend
from .own_models import model_from_config, model_from_function, to_keras

__all__ = ["KerasBackend", "model_from_config", "model_from_function", "to_keras"]
