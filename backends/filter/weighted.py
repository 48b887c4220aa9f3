"""Layers with weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.network.architecture import Pair

from . import products
from .blob import Blob, Blobs, Picture, aligned_zeros, bits_of
from .layers import Layer
from .layout import Layout
from .patches import Pairs, distinct_pairs, distinct_windows
from .pointwise import add_noise
from .simd import lanes_of


@dataclass
class InnerProduct(Layer):
    """Each state is one patch, with a tap for each position of the bottom."""

    layout: Layout
    dtype: np.dtype[Any]
    propagates: bool  # False if no weights lie below

    def __post_init__(self) -> None:
        layout = self.layout
        self.lanes = lanes_of(layout.width)
        self.weight = self._parameter(layout.shape)
        self.bias = self._parameter((layout.blocks, layout.width))
        self.parameters = {"weight": self.weight, "bias": self.bias}
        self._every_output = bits_of(np.arange(layout.blocks * layout.width) < layout.outputs)
        self._read = None
        if layout.reads:
            self._read = bits_of(np.isin(np.arange(layout.channels), layout.reads))

    def _parameter(self, shape: tuple[int, ...]) -> Blob:
        return Blob(aligned_zeros(shape, self.dtype), aligned_zeros(shape, self.dtype))

    def patches(self, grid: Ints) -> tuple[Ints, Ints]:
        """Return the top's grid, and the bottom's row numbers in each patch."""
        return np.arange(len(grid), dtype=np.int32).reshape(-1, 1, 1), grid.reshape(len(grid), -1)

    def forward(self, blobs: Blobs) -> None:
        bottom = blobs[self.bottom]
        grid, patches = self.patches(bottom.grid)
        pairs = Pairs(*distinct_pairs(patches, len(bottom.data)))
        data = products.forward(
            bottom.data, self._live(bottom), *pairs, self.weight.data, self.bias.data, self.lanes
        )
        live = self._every_output[None].repeat(len(data), axis=0)
        blobs[self.top] = Picture(data, grid=grid, live=live, pairs=pairs)

    def backward(self, blobs: Blobs) -> None:
        if not self.propagates:
            return
        bottom, top = blobs[self.bottom], blobs[self.top]
        if not bottom.diff.size:  # else the other stream of a dueling head has been here
            bottom.diff = aligned_zeros(bottom.data.shape, self.dtype)
        products.input_gradient(
            self.weight.data, self._live(bottom), *top.pairs, top.diff, bottom.diff, self.lanes
        )

    def weight_backward(self, blobs: Blobs, taps: slice) -> None:
        """Give these taps of the weights their gradient. Parts of a layer may be done side by side."""
        bottom, top = blobs[self.bottom], blobs[self.top]
        rows, starts, uses = top.pairs
        pairs = rows, starts[taps.start :], uses[taps]
        products.weight_gradient(
            bottom.data, self._live(bottom), *pairs, top.diff, self.weight.diff[taps], self.lanes
        )

    def bias_backward(self, blobs: Blobs) -> None:
        blobs[self.top].diff.sum(axis=0, out=self.bias.diff.reshape(-1))

    def refresh(self) -> None:
        """Call this between a change of the parameters and the next pass."""

    def _live(self, bottom: Picture) -> Ints:
        return bottom.live if self._read is None else bottom.live & self._read


@dataclass
class Convolution(InnerProduct):
    """An inner product with each distinct window of the bottom."""

    stride: Pair

    def patches(self, grid: Ints) -> tuple[Ints, Ints]:
        return distinct_windows(grid.reshape(len(grid), 1, *grid.shape[1:]), *self.layout.taps, *self.stride)


@dataclass
class NoisyInnerProduct(InnerProduct):
    """Its `weight` and `bias` are the learned means plus the learned sigmas times the noise."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for role, noisy in list(self.parameters.items()):
            self.parameters[role] = Blob(aligned_zeros(noisy.data.shape, self.dtype), noisy.diff)
            self.parameters[f"{role}_sigma"] = self._parameter(noisy.data.shape)
        self._inputs = np.zeros(self.layout.shape[::2], self.dtype)
        self._outputs = np.zeros_like(self.bias.data)

    def set_noise(self, inputs: Floats, outputs: Floats) -> None:
        self._inputs = np.ascontiguousarray(self.layout.by_input(inputs[None])[0], self.dtype)
        self._outputs = self.layout.by_output(outputs).astype(self.dtype)

    def refresh(self) -> None:
        mean, sigma = self.parameters["weight"].data, self.parameters["weight_sigma"].data
        add_noise(self.weight.data, mean, self.dtype.type(1), sigma, self._inputs, self._outputs)
        self.bias.data[:] = self.parameters["bias"].data + self.parameters["bias_sigma"].data * self._outputs

    def weight_backward(self, blobs: Blobs, taps: slice) -> None:
        super().weight_backward(blobs, taps)
        diff, sigma_diff = self.weight.diff[taps], self.parameters["weight_sigma"].diff[taps]
        add_noise(sigma_diff, diff, self.dtype.type(0), diff, self._inputs[taps], self._outputs)

    def bias_backward(self, blobs: Blobs) -> None:
        super().bias_backward(blobs)
        self.parameters["bias_sigma"].diff[:] = self.bias.diff * self._outputs
