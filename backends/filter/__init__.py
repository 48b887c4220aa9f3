"""The filter backend: Caffe's design for DQN, in NumPy and Numba."""

from .backend import FilterBackend

__all__ = ["FilterBackend"]
