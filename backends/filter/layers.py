"""Layers without weights. A layer reads its bottom blobs and adds its top one; backward does the reverse."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nature_dqn.network.architecture import Dueling, Pair

from .blob import Blob, Blobs, Picture, aligned_zeros
from .patches import distinct_windows
from .pointwise import rectify, rectify_gradient, scaled_pixels
from .simd import Lanes


@dataclass
class Layer:
    top: str
    bottom: str

    def forward(self, blobs: Blobs) -> None:
        raise NotImplementedError

    def backward(self, blobs: Blobs) -> None:
        """Give the bottom blobs their gradient. A layer with no weights below it has nothing to do."""


@dataclass
class Cells(Layer):
    """Pads the frames, cuts them into cells, and keeps each distinct cell once. Bytes are scaled to 0..1.

    An 8x8 convolution with stride 4 over pixels is a 2x2 one with stride 1 over cells of 4x4.
    """

    cell: Pair
    before: Pair  # zeros above and to the left
    size: Pair  # of all that the first layer reads, padding included
    dtype: np.dtype[Any]

    def forward(self, blobs: Blobs) -> None:
        frames = blobs[self.bottom].data
        are_bytes = frames.dtype == np.uint8
        padded = np.zeros((*frames.shape[:2], *self.size), np.uint8 if are_bytes else self.dtype)
        inside = padded[:, :, self.before[0] :, self.before[1] :][:, :, : frames.shape[2], : frames.shape[3]]
        inside[...] = frames[:, :, : inside.shape[2], : inside.shape[3]]
        height, cell_bytes = self.cell[0], self.cell[1] * padded.itemsize
        words = padded.view(np.uint8 if cell_bytes % 4 else np.int32)  # compared four pixels at a time
        width = cell_bytes // words.itemsize
        grid, cells = distinct_windows(words, height, width, height, width)
        data, live = scaled_pixels(cells.view(padded.dtype), np.array([255 if are_bytes else 1], self.dtype))
        blobs[self.top] = Picture(data, grid=grid, live=live)


@dataclass
class ReLU(Layer):
    """Works in place, and marks the zeros that it leaves, which the layer above then skips."""

    lanes: Lanes

    def forward(self, blobs: Blobs) -> None:
        blob = blobs[self.top]
        blob.live = rectify(blob.data, self.lanes)

    def backward(self, blobs: Blobs) -> None:
        rectify_gradient(blobs[self.top].diff, blobs[self.top].data)


@dataclass
class Pad(Layer):
    """Surrounds the bottom with copies of one more row, of zeros."""

    padding: tuple[Pair, Pair]

    def forward(self, blobs: Blobs) -> None:
        bottom, extra_row = blobs[self.bottom], ((0, 1), (0, 0))
        grid = np.pad(bottom.grid, ((0, 0), *self.padding), constant_values=len(bottom.data))
        blobs[self.top] = Picture(
            np.pad(bottom.data, extra_row), grid=grid, live=np.pad(bottom.live, extra_row)
        )

    def backward(self, blobs: Blobs) -> None:
        blobs[self.bottom].diff = blobs[self.top].diff[:-1]


@dataclass
class Reshape(Layer):
    """Reads an inner product's rows as (N, actions, atoms)."""

    actions: int
    atoms: int

    def forward(self, blobs: Blobs) -> None:
        rows = blobs[self.bottom].data
        blobs[self.top] = Blob(rows[:, : self.actions * self.atoms].reshape(-1, self.actions, self.atoms))

    def backward(self, blobs: Blobs) -> None:
        bottom, diff = blobs[self.bottom], blobs[self.top].diff
        bottom.diff = aligned_zeros(bottom.data.shape, bottom.data.dtype)
        bottom.diff[:, : self.actions * self.atoms] = diff.reshape(len(diff), -1)


@dataclass
class DuelingSum(Layer):
    """Q = V + A - baseline(A), where the bottom is A."""

    value: str
    kind: Dueling

    def forward(self, blobs: Blobs) -> None:
        advantages = blobs[self.bottom].data
        baseline = (self._shares(advantages) * advantages).sum(axis=1, keepdims=True)
        blobs[self.top] = Blob(blobs[self.value].data + advantages - baseline)

    def backward(self, blobs: Blobs) -> None:
        diff, advantages = blobs[self.top].diff, blobs[self.bottom]
        blobs[self.value].diff = total = diff.sum(axis=1, keepdims=True)
        advantages.diff = diff - self._shares(advantages.data) * total

    def _shares(self, advantages: Any) -> Any:
        """Return each action's share in the baseline."""
        if self.kind == "max":
            is_best = advantages == advantages.max(axis=1, keepdims=True)
            return is_best / is_best.sum(axis=1, keepdims=True, dtype=advantages.dtype)
        return 1 / advantages.shape[1] if self.kind == "avg" else 0


@dataclass
class EltwiseProduct(Layer):
    """Multiplies the bottom by the filter, which is an input and takes no gradient."""

    filter: str

    def forward(self, blobs: Blobs) -> None:
        blobs[self.top] = Blob(blobs[self.filter].data * blobs[self.bottom].data)

    def backward(self, blobs: Blobs) -> None:
        blobs[self.bottom].diff = blobs[self.filter].data * blobs[self.top].diff
