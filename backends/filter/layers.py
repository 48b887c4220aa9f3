"""Layers without weights. A layer reads its bottom blob and adds its top one; backward does the reverse."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nature_dqn.network.architecture import Dueling

from .blob import Blob, Blobs


@dataclass
class Layer:
    top: str
    bottom: str

    def forward(self, blobs: Blobs) -> None:
        raise NotImplementedError

    def backward(self, blobs: Blobs) -> None:
        raise NotImplementedError


@dataclass
class Reshape(Layer):
    """Reads (N, outputs) as (N, actions, atoms)."""

    atoms: int

    def forward(self, blobs: Blobs) -> None:
        outputs = blobs[self.bottom].data
        blobs[self.top] = Blob(outputs.reshape(len(outputs), -1, self.atoms))

    def backward(self, blobs: Blobs) -> None:
        blobs[self.bottom].diff = blobs[self.top].diff.reshape(blobs[self.bottom].data.shape)


@dataclass
class DuelingSum(Layer):
    """Q = V + A - baseline(A). The bottom holds V, then each action's A."""

    kind: Dueling

    def forward(self, blobs: Blobs) -> None:
        value = blobs[self.bottom].data[:, :1]
        advantages = blobs[self.bottom].data[:, 1:]
        baseline = (self._shares(advantages) * advantages).sum(axis=1, keepdims=True)
        blobs[self.top] = Blob(value + advantages - baseline)

    def backward(self, blobs: Blobs) -> None:
        diff = blobs[self.top].diff
        streams = blobs[self.bottom]
        total = diff.sum(axis=1, keepdims=True)
        streams.diff = np.concatenate([total, diff - self._shares(streams.data[:, 1:]) * total], axis=1)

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
