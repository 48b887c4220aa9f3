"""Converts a layer's weights between the neutral layout and the kernels' tiles."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.network.architecture import Pair

from .simd import NARROWEST, WIDEST


@dataclass(frozen=True)
class Layout:
    outputs: int
    channels: int
    kernel: Pair  # in points of the input
    cell: Pair  # points that make up one row of the bottom blob
    reads: Pair  # first and last + 1 of the channels

    @cached_property
    def width(self) -> int:
        return NARROWEST if self.outputs <= NARROWEST else WIDEST

    @cached_property
    def blocks(self) -> int:
        return -(-self.outputs // self.width)

    @cached_property
    def taps(self) -> Pair:
        return self.kernel[0] // self.cell[0], self.kernel[1] // self.cell[1]

    @cached_property
    def shape(self) -> tuple[int, int, int, int]:
        return math.prod(self.taps), self.blocks, self.channels * math.prod(self.cell), self.width

    def by_output(self, values: Floats) -> Floats:
        """(outputs, ...) -> (blocks, width, ...)"""
        padded = np.zeros((self.blocks * self.width, *values.shape[1:]), values.dtype)
        padded[: self.outputs] = values
        return padded.reshape(self.blocks, self.width, *values.shape[1:])

    def by_input(self, values: Floats) -> Floats:
        """(count, the inputs in CHW order) -> (count, taps, channels of a row)"""
        rows, columns = self.taps
        count = len(values)
        split = np.zeros((count, self.channels, rows, self.cell[0], columns, self.cell[1]), values.dtype)
        split[:, slice(*self.reads)] = values.reshape(count, -1, *split.shape[2:])
        return split.transpose(0, 2, 4, 1, 3, 5).reshape(count, rows * columns, -1)

    def tiled(self, neutral: Floats) -> Floats:
        if neutral.ndim == 1:
            return self.by_output(neutral)
        return self.by_output(self.by_input(neutral)).transpose(2, 0, 3, 1)

    def neutral(self, tiled: Floats, shape: tuple[int, ...]) -> Floats:
        if len(shape) == 1:
            return tiled.reshape(-1)[: self.outputs].copy()
        split = tiled.transpose(1, 3, 0, 2).reshape(-1, *self.taps, self.channels, *self.cell)
        return np.array(
            split[: self.outputs].transpose(0, 3, 1, 4, 2, 5)[:, slice(*self.reads)], order="C"
        ).reshape(shape)
