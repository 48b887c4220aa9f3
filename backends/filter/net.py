"""A net runs its layers over named blobs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nature_dqn.arrays import Array, Floats
from nature_dqn.network.architecture import Architecture
from nature_dqn.network.fillers import Noise
from nature_dqn.settings import SolverSettings

from .blob import Blob, Blobs
from .weighted import InnerProduct, NoisyInnerProduct
from .wiring import loss_layers, q_layers


class Net:
    """Each pass has its own blobs, so that several can be under way at once."""

    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None:
        self.dtype: np.dtype[Any] = np.dtype(np.float64 if settings.float64 else np.float32)
        self._q_layers = list(q_layers(architecture, self.dtype))
        self._loss_layers = list(loss_layers(architecture, settings))
        weighted = [layer for layer in self._q_layers if isinstance(layer, InnerProduct)]
        self._weighted = dict(zip(architecture.weight_shapes, weighted, strict=True))
        self._specs = architecture.parameters
        self.parameters = [self._weighted[spec.layer].parameters[spec.role] for spec in self._specs]
        self.is_stale = False  # set by whoever changes the parameters

    def forward(self, frames: Array) -> Blobs:
        """Run as far as `q_values`."""
        if self.is_stale:
            for weighted in self._weighted.values():
                weighted.refresh()
            self.is_stale = False
        blobs = {"frames": Blob(frames)}
        for layer in self._q_layers:
            layer.forward(blobs)
        return blobs

    def forward_to_loss(self, frames: Array, filter: Floats, target: Floats, sample_weights: Floats) -> Blobs:
        blobs = self.forward(frames)
        memory_data = {"filter": filter[:, :, None], "target": target, "sample_weights": sample_weights}
        blobs |= {name: Blob(np.asarray(data, self.dtype)) for name, data in memory_data.items()}
        for layer in self._loss_layers:
            layer.forward(blobs)
        return blobs

    def backward(self, blobs: Blobs) -> Iterator[InnerProduct]:
        """Pass the gradient down. Yield each layer with weights as soon as the pass has no more need of them."""
        for layer in reversed(self._q_layers + self._loss_layers):
            layer.backward(blobs)
            if isinstance(layer, InnerProduct):
                yield layer

    def set_noise(self, noise: Noise) -> None:
        for name, factors in noise.items():
            layer = self._weighted[name]
            assert isinstance(layer, NoisyInnerProduct)
            layer.set_noise(*factors)
        self.is_stale = True

    def neutral(self, tiled: Sequence[Floats]) -> list[Floats]:
        """Convert one array for each parameter to the neutral layout."""
        pairs = zip(self._specs, tiled, strict=True)
        return [self._weighted[spec.layer].layout.neutral(array, spec.shape) for spec, array in pairs]

    def fill(self, tiled: Sequence[Floats], neutral: Sequence[Floats]) -> None:
        """Fill one array for each parameter from the neutral layout."""
        for spec, array, values in zip(self._specs, tiled, neutral, strict=True):
            array[...] = self._weighted[spec.layer].layout.tiled(values)
        self.is_stale = True
