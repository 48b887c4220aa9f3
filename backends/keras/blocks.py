"""One of our layers as Keras layers, and its weights in Keras's layout."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from nature_dqn.arrays import Array
from nature_dqn.network.architecture import (
    NO_PADDING,
    Activation,
    Convolution,
    Dense,
    LayerNorm,
    MaxPooling,
    Shape,
    same_padding,
)

from .framework import Tensor

CHANNELS_LAST = {"data_format": "channels_last"}
# Neutral kernels are (out, in, h, w) or (out, in), and images (channels, rows, columns). By rank, the axes
# that give Keras's (h, w, in, out), (in, out) and (rows, columns, channels).
_KERAS_AXES = {1: (0,), 2: (1, 0), 3: (1, 2, 0), 4: (2, 3, 1, 0)}


def in_keras_layout(array: Array) -> Array:
    return array.transpose(_KERAS_AXES[array.ndim])


def in_neutral_layout(array: Array) -> Array:
    return array.transpose(np.argsort(_KERAS_AXES[array.ndim]))


class Block:
    """Padding, weights, normalization, activation and pooling, on images with the channels last.

    It is made of stock layers, so plain Keras loads a model of them. The backend replaces a few.
    """

    def __init__(self, name: str, spec: Convolution | Dense, input_shape: Shape, dtype: str) -> None:
        self.name = name
        self.spec = spec
        self.dtype = dtype
        self._sums_shape = spec.unpooled_shape(input_shape)

        activation = self.activation(spec.activation)
        is_separate = spec.norm is not None or isinstance(activation, keras.Layer)
        options = {
            "name": name,
            "dtype": dtype,
            "activation": None if is_separate else activation,
            "kernel_initializer": "zeros",
        }
        self.steps: list[Any] = []
        if isinstance(spec, Convolution):
            self.steps += self.convolution(spec, options)
        else:
            self.steps.append(self.dense(spec, options))
        self._learned = self.steps[-1:]
        if spec.norm:
            self._learned.append(self.normalization(spec.norm))
            self.steps.append(self._learned[-1])
        if isinstance(activation, keras.Layer):
            self.steps.append(activation)
        elif is_separate:
            self.steps.append(layers.Activation(activation, dtype=dtype))
        if isinstance(spec, Convolution) and spec.pooling:
            self.steps += self._pooling(spec.pooling)

    def __call__(self, top: Tensor) -> Tensor:
        for step in self.steps:
            top = step(top)
        return top

    @property
    def variables(self) -> list[keras.Variable]:
        """Those that the architecture lists, in its order. They exist after the first call."""
        return [variable for layer in self._learned for variable in layer.trainable_weights]

    def convolution(self, spec: Convolution, options: dict[str, Any]) -> list[keras.Layer]:
        convolution = layers.Conv2D(spec.filters, spec.kernel, spec.stride, **options, **CHANNELS_LAST)
        if spec.padding == NO_PADDING:
            return [convolution]
        return [layers.ZeroPadding2D(spec.padding, dtype=self.dtype, **CHANNELS_LAST), convolution]

    def dense(self, spec: Dense, options: dict[str, Any]) -> keras.Layer:
        return layers.Dense(spec.units, **options)

    def normalization(self, norm: LayerNorm) -> keras.Layer:
        return layers.LayerNormalization(**self.norm_options(norm))

    def norm_options(self, norm: LayerNorm) -> dict[str, Any]:
        is_over_image = norm.whole_image and isinstance(self.spec, Convolution)
        axis = [1, 2, 3] if is_over_image else -1
        return {"axis": axis, "epsilon": norm.epsilon, "name": f"{self.name}_norm", "dtype": self.dtype}

    def activation(self, activation: Activation) -> Any:
        """Return a layer, or what a layer takes as its `activation`."""
        if activation.slopes:
            return self._prelu(np.array(activation.slopes))
        if not activation.leak:
            return activation.name
        kind = layers.ELU if activation.name == "elu" else layers.LeakyReLU
        return kind(activation.leak, dtype=self.dtype)

    def _prelu(self, slopes: Array) -> keras.Layer:
        channels, *sides = self._sums_shape
        shared_axes = None
        if isinstance(self.spec, Dense):
            sides = []
        elif len(slopes) == channels:
            shared_axes = [1, 2]
            slopes = slopes.reshape(channels, 1, 1)
        else:
            slopes = slopes.reshape(self._sums_shape)
        prelu = layers.PReLU(shared_axes=shared_axes, trainable=False, dtype=self.dtype)
        prelu.build((None, *sides, channels))
        prelu.alpha.assign(in_keras_layout(slopes))
        return prelu

    def _pooling(self, pooling: MaxPooling) -> list[Any]:
        sides = self._sums_shape[1:]
        is_same = pooling.padding == tuple(map(same_padding, sides, pooling.kernel, pooling.stride))
        mode = "same" if is_same else "valid"
        layer = layers.MaxPooling2D(pooling.kernel, pooling.stride, mode, dtype=self.dtype, **CHANNELS_LAST)
        if is_same or pooling.padding == NO_PADDING:
            return [layer]

        def pad(images: Tensor) -> Tensor:
            lowest = -3e38  # JSON has no -inf
            return ops.pad(images, ((0, 0), *pooling.padding, (0, 0)), constant_values=lowest)

        return [pad, layer]
