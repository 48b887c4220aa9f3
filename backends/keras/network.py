"""What the backend needs of a network, whether it is a chain of our layers or the user's own model."""

import math
from collections.abc import Sequence
from typing import Protocol

import keras
from keras import ops

from nature_dqn.arrays import Array
from nature_dqn.network.architecture import Architecture, Noise

from .framework import Tensor
from .layers import scaled


class Network(Protocol):
    model: keras.Model  # as a loss sees it: it takes `model_inputs`
    variables: list[keras.Variable]  # one for each of the architecture's parameters
    convolutions: set[str]  # the names of those layers

    def outputs(self, states: Tensor, training: bool = False) -> Tensor:
        """Map states as they are stored, (N, channels, height, width), to (N, actions, atoms)."""

    def activations(self, states: Tensor) -> list[Tensor]:
        """Return the hidden layers' outputs, channels first."""

    def to_neutral(self, array: Array) -> Array:
        """Convert an array that is laid out like one of the variables."""

    def from_neutral(self, array: Array) -> Array: ...

    def get_weights(self) -> list[Array]: ...

    def set_weights(self, weights: Sequence[Array]) -> None: ...

    def set_noise(self, noise: Noise) -> None: ...


def model_inputs(states: Tensor, architecture: Architecture, dtype: str) -> Tensor:
    """Return stored states as Keras models take them: floats, (N, features) or with the channels last."""
    if architecture.takes_vectors:
        return scaled(ops.reshape(states, (-1, math.prod(architecture.input_shape))), dtype)
    return scaled(ops.transpose(states, (0, 2, 3, 1)), dtype)
