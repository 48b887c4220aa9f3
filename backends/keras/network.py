"""An `Architecture` as a Keras model, and its weights in the neutral layout."""

import math
import os
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from nature_dqn.arrays import Floats
from nature_dqn.machine.compiling import TARGET_FEATURES
from nature_dqn.network.architecture import Architecture, Convolution
from nature_dqn.network.initializers import Noise

from .framework import Tensor, Variables
from .layers import NoisyDense, PixelConv2D, activation_function, max_pooled, scaled

# Without AVX-512, oneDNN convolves a batch of one in unoptimized code, 100 times slower than one of two.
_USES_ONEDNN = keras.backend.backend() == "tensorflow" and os.environ.get("TF_ENABLE_ONEDNN_OPTS", "0") != "0"
_REPEATS_A_SINGLE_STATE = _USES_ONEDNN and "+avx512f" not in TARGET_FEATURES


class QNetwork(keras.Model):  # type: ignore[misc]
    """Maps (N, frames, height, width) states to (N, actions, atoms). Inside, the channels come last."""

    def __init__(self, architecture: Architecture, dtype: str) -> None:
        super().__init__(dtype=dtype, autocast=False)
        self._architecture = architecture
        self.named = [self._layer(place, name) for place, name in enumerate(architecture.weight_shapes)]
        self(np.zeros((1, *architecture.input_shape), np.uint8))

    def _layer(self, place: int, name: str) -> keras.Layer:
        architecture = self._architecture
        spec = architecture.layers[place] if place < len(architecture.layers) else None
        options = {
            "activation": activation_function(spec.activation) if spec else None,
            "kernel_initializer": "zeros",
            "dtype": self.dtype,
            "name": name,
        }
        if not isinstance(spec, Convolution):
            dense = NoisyDense if architecture.noisy else keras.layers.Dense
            return dense(architecture.weight_shapes[name][0], **options)
        if place == 0:
            return PixelConv2D(spec.filters, spec.kernel, spec.stride, spec.padding, **options)
        return keras.layers.Conv2D(
            spec.filters, spec.kernel, spec.stride, data_format="channels_last", **options
        )

    def build(self, input_shape: Any) -> None:
        """The layers build themselves in the first call."""

    def call(self, states: Tensor) -> Tensor:
        return self._head(_flattened(self._tops(states)[-1]))

    def activations(self, states: Tensor) -> list[Tensor]:
        """Return the hidden layers' outputs, channels first."""
        return [ops.moveaxis(top, -1, 1) for top in self._tops(states)[1:]]

    def _tops(self, states: Tensor) -> list[Tensor]:
        """Return the input, and then each hidden layer's output."""
        if _REPEATS_A_SINGLE_STATE and states.shape[0] == 1 and isinstance(self.named[0], PixelConv2D):
            return [top[:1] for top in self._tops(ops.concatenate([states, states]))]
        tops = [states]
        if not isinstance(self.named[0], PixelConv2D):
            tops = [ops.reshape(scaled(states, self.dtype), (-1, math.prod(states.shape[1:])))]
        for place, spec in enumerate(self._architecture.layers):
            bottom = tops[-1]
            if not isinstance(spec, Convolution):
                bottom = _flattened(bottom)
            elif place and np.any(spec.padding):
                bottom = ops.pad(bottom, ((0, 0), *spec.padding, (0, 0)))
            top = self.named[place](bottom)
            tops.append(
                max_pooled(top, spec.pooling) if isinstance(spec, Convolution) and spec.pooling else top
            )
        return tops

    def _head(self, features: Tensor) -> Tensor:
        head = self._architecture.head
        outputs = ops.reshape(
            self.named[-1](features[:, head.value_inputs :]), (-1, head.actions, head.atoms)
        )
        if not head.dueling:
            return outputs
        values = self.named[-2](features[:, : head.value_inputs or None])[:, None]
        if head.dueling == "naive":
            return values + outputs
        baseline = ops.max if head.dueling == "max" else ops.mean
        return values + outputs - baseline(outputs, axis=1, keepdims=True)

    def set_noise(self, noise: Noise) -> None:
        for name, (inputs, outputs) in noise.items():
            layer = self.get_layer(name)
            layer.input_noise.assign(inputs)
            layer.output_noise.assign(outputs)


def _flattened(top: Tensor) -> Tensor:
    """Flatten in (channel, row, column) order."""
    if len(top.shape) == 2:
        return top
    return ops.reshape(ops.transpose(top, (0, 3, 1, 2)), (-1, math.prod(top.shape[1:])))


def to_neutral(tensors: Sequence[Tensor]) -> list[Floats]:
    """Keras has (h, w, in, out) and (in, out), where the neutral layout has (out, in, h, w) and (out, in)."""
    arrays = map(np.asarray, tensors)
    return [
        np.array(array.transpose(3, 2, 0, 1) if array.ndim == 4 else array.T, order="C") for array in arrays
    ]


def assign_neutral(variables: Variables, arrays: Sequence[Floats]) -> None:
    for variable, array in zip(variables, arrays, strict=True):
        turned = array.transpose(2, 3, 1, 0) if array.ndim == 4 else array.T
        variable.assign(np.array(turned, variable.dtype, order="C"))
