"""The layers that Keras lacks."""

from typing import Any

import keras
from keras import ops

from nature_dqn.network.architecture import Activation, Shape

from .framework import Tensor


class PixelConv2D(keras.layers.Conv2D):  # type: ignore[misc]
    """The first convolution: a Conv2D that takes states as they are stored, (N, frames, height, width).

    Four channels are too few to fill a processor's vectors. So an 8x8 window with stride 4 over pixels is
    computed as a 2x2 window with stride 1 over cells of 4x4 pixels, which is the same sum.
    """

    def __init__(self, filters: int, kernel: Shape, stride: Shape, zeros: Any, **options: Any) -> None:
        super().__init__(filters, kernel, stride, data_format="channels_last", autocast=False, **options)
        self._zeros = zeros
        self._cell = [s if k % s == 0 else 1 for k, s in zip(kernel, stride, strict=True)]

    def build(self, input_shape: Shape) -> None:
        count, channels, *sides = input_shape
        padded = (side + sum(zeros) for side, zeros in zip(sides, self._zeros, strict=True))
        super().build((count, *padded, channels))
        self.input_spec = None

    def call(self, states: Tensor) -> Tensor:
        padded = ops.pad(states, ((0, 0), (0, 0), *self._zeros))
        kernels = ops.transpose(self.kernel, (3, 2, 0, 1))
        outputs = ops.conv(
            self._cells(scaled(padded, self.compute_dtype)),
            ops.transpose(self._cells(kernels), (1, 2, 3, 0)),
            [stride // side for stride, side in zip(self.strides, self._cell, strict=True)],
            data_format="channels_last",
        )
        return self.activation(outputs + self.bias)

    def _cells(self, pictures: Tensor) -> Tensor:
        """(N, channels, height, width) -> (N, rows of cells, columns of cells, a cell's values)"""
        tall, wide = self._cell
        _, channels, height, width = pictures.shape
        rows, columns = height // tall, width // wide  # no window reaches what is left over
        whole = pictures[:, :, : rows * tall, : columns * wide]
        split = ops.reshape(whole, (-1, channels, rows, tall, columns, wide))
        cells = ops.transpose(split, (0, 2, 4, 1, 3, 5))
        return ops.reshape(cells, (-1, rows, columns, channels * tall * wide))


class NoisyDense(keras.layers.Dense):  # type: ignore[misc]
    """A Dense whose weights are means plus sigmas times factorised noise (Fortunato et al. 2018)."""

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        self.kernel_sigma = self.add_weight(shape=self.kernel.shape, initializer="zeros")
        self.bias_sigma = self.add_weight(shape=self.bias.shape, initializer="zeros")
        self.input_noise = self.add_weight(shape=input_shape[-1:], initializer="zeros", trainable=False)
        self.output_noise = self.add_weight(shape=self.bias.shape, initializer="zeros", trainable=False)

    def call(self, inputs: Tensor) -> Tensor:
        means = ops.matmul(inputs, self.kernel) + self.bias
        deviations = ops.matmul(inputs * self.input_noise, self.kernel_sigma) + self.bias_sigma
        return self.activation(means + deviations * self.output_noise)


class StreamNormalization(keras.layers.LayerNormalization):  # type: ignore[misc]
    """A LayerNormalization that can normalize two streams, side by side, each by itself.

    It also subtracts the mean before it squares. On TensorFlow, Keras's own does so after, and loses digits.
    """

    def __init__(self, second_stream: int, **options: Any) -> None:
        super().__init__(**options)
        self._second_stream = second_stream

    def call(self, sums: Tensor) -> Tensor:
        if start := self._second_stream:
            streams = [self._normalized(sums[:, :start]), self._normalized(sums[:, start:])]
            return ops.concatenate(streams, axis=1) * self.gamma + self.beta
        return self._normalized(sums) * self.gamma + self.beta

    def _normalized(self, sums: Tensor) -> Tensor:
        centered = sums - ops.mean(sums, self.axis, keepdims=True)
        variance = ops.mean(centered * centered, self.axis, keepdims=True)
        return centered * ops.rsqrt(variance + self.epsilon)


def activation_function(activation: Activation) -> Any:
    """Return what a layer takes as its `activation`. Keras's own would round the leak to single precision."""
    name, leak = activation.name, activation.leak
    if name == "elu":
        return lambda sums: ops.where(sums > 0, sums, leak * ops.expm1(ops.minimum(sums, 0)))
    return (lambda sums: ops.where(sums > 0, sums, leak * sums)) if leak else name


def scaled(states: Tensor, dtype: str) -> Tensor:
    """Bytes are divided by 255. Floats are fed as they are."""
    is_bytes = keras.backend.standardize_dtype(states.dtype) == "uint8"
    return ops.cast(states, dtype) / 255 if is_bytes else states
