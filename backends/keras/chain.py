"""A chain of our layers as a Keras model."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from nature_dqn.arrays import Array
from nature_dqn.network.architecture import (
    LINEAR,
    Activation,
    Architecture,
    Convolution,
    Dense,
    LayerNorm,
    Noise,
)

from .blocks import Block, in_keras_layout, in_neutral_layout
from .framework import Tensor
from .layers import NoisyDense, PixelConv2D, StreamNormalization, activation_function, scaled


class _TrainingBlock(Block):
    """Replaces the stock layers that are slow or imprecise, or that lack noise or two streams."""

    def __init__(self, architecture: Architecture, place: int, name: str, dtype: str) -> None:
        self._architecture = architecture
        self._is_first = place == 0
        depth = len(architecture.layers)
        head_layer = Dense(architecture.weight_shapes[name][0], LINEAR)
        spec = architecture.layers[place] if place < depth else head_layer
        super().__init__(name, spec, architecture.shapes[min(place, depth)], dtype)

    def convolution(self, spec: Convolution, options: dict[str, Any]) -> list[keras.Layer]:
        if self._is_first:
            return [PixelConv2D(spec.filters, spec.kernel, spec.stride, spec.padding, **options)]
        return super().convolution(spec, options)

    def dense(self, spec: Dense, options: dict[str, Any]) -> keras.Layer:
        return NoisyDense(spec.units, **options) if self._architecture.noisy else super().dense(spec, options)

    def normalization(self, norm: LayerNorm) -> keras.Layer:
        return StreamNormalization(self._architecture.second_stream(self.name), **self.norm_options(norm))

    def activation(self, activation: Activation) -> Any:
        return super().activation(activation) if activation.slopes else activation_function(activation)


class Chain:
    """A `Network`. It convolves states as they are stored, which is quicker than turning them first."""

    def __init__(self, architecture: Architecture, dtype: str, doubles_single_state: bool) -> None:
        self._architecture = architecture
        self._dtype = dtype
        names = architecture.weight_shapes
        blocks = [_TrainingBlock(architecture, place, name, dtype) for place, name in enumerate(names)]
        depth = len(architecture.layers)
        self._hidden = blocks[:depth]
        self._heads = blocks[depth:]
        self.convolutions = {block.name for block in blocks if isinstance(block.spec, Convolution)}
        self._doubles_single_state = doubles_single_state and bool(self.convolutions)

        self.outputs(np.zeros((1, *architecture.input_shape), np.uint8))  # the layers build themselves
        self.variables = [variable for block in blocks for variable in block.variables]
        layers = [step for block in blocks for step in block.steps if isinstance(step, keras.Layer)]
        self.model = _ChainModel(self, architecture, layers, dtype)

    def outputs(self, states: Tensor, training: bool = False) -> Tensor:
        return self._head(_flattened(self._tops(states)[-1]))

    def activations(self, states: Tensor) -> list[Tensor]:
        return [ops.moveaxis(top, -1, 1) for top in self._tops(states)[1:]]

    def _tops(self, states: Tensor) -> list[Tensor]:
        """Return the input, and then each hidden layer's output."""
        if self._doubles_single_state and states.shape[0] == 1:
            return [top[:1] for top in self._tops(ops.concatenate([states, states]))]
        tops = [states]
        if not self.convolutions:
            tops = [ops.reshape(scaled(states, self._dtype), (-1, math.prod(states.shape[1:])))]
        for block in self._hidden:
            bottom = tops[-1] if block.name in self.convolutions else _flattened(tops[-1])
            tops.append(block(bottom))
        return tops

    def _head(self, features: Tensor) -> Tensor:
        head = self._architecture.head
        outputs = self._heads[-1](features[:, head.value_inputs :])
        outputs = ops.reshape(outputs, (-1, head.actions, head.atoms))
        if not head.dueling:
            return outputs
        values = self._heads[0](features[:, : head.value_inputs or None])[:, None]
        if head.dueling == "naive":
            return values + outputs
        baseline = ops.max if head.dueling == "max" else ops.mean
        return values + outputs - baseline(outputs, axis=1, keepdims=True)

    def to_neutral(self, array: Array) -> Array:
        return np.array(in_neutral_layout(array), order="C")

    def from_neutral(self, array: Array) -> Array:
        return np.array(in_keras_layout(array), self._dtype, order="C")

    def get_weights(self) -> list[Array]:
        return [self.to_neutral(np.asarray(variable)) for variable in self.variables]

    def set_weights(self, weights: Sequence[Array]) -> None:
        for variable, weight in zip(self.variables, weights, strict=True):
            variable.assign(self.from_neutral(weight))

    def set_noise(self, noise: Noise) -> None:
        for name, (inputs, outputs) in noise.items():
            layer = self.model.get_layer(name)
            layer.input_noise.assign(inputs)
            layer.output_noise.assign(outputs)


class _ChainModel(keras.Model):  # type: ignore[misc]
    """The chain as an ordinary model: from `model_inputs` to (N, actions), or (N, actions, atoms)."""

    def __init__(
        self, chain: Chain, architecture: Architecture, layers: list[keras.Layer], dtype: str
    ) -> None:
        super().__init__(dtype=dtype, name="chain")
        self._chain = chain
        self._architecture = architecture
        self._chain_layers = layers  # Keras finds a model's layers among its attributes
        self.built = True

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if self._architecture.takes_vectors:
            states = ops.reshape(inputs, (-1, *self._architecture.input_shape))
        else:
            states = ops.transpose(inputs, (0, 3, 1, 2))
        outputs = self._chain.outputs(states)
        return outputs if self._architecture.head.atoms > 1 else outputs[:, :, 0]


def _flattened(top: Tensor) -> Tensor:
    """Flatten in (channel, row, column) order."""
    if len(top.shape) == 2:
        return top
    return ops.reshape(ops.transpose(top, (0, 3, 1, 2)), (-1, math.prod(top.shape[1:])))
