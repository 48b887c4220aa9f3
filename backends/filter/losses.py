"""Loss layers. They compare their bottom with `target`, and leave each sample's error in `errors`."""

from dataclasses import dataclass

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.machine.compiling import kernel

from .blob import Blob, Blobs
from .layers import Layer


@dataclass
class Loss(Layer):
    averaged: bool  # over the batch; else summed

    def measure(self, outputs: Floats, target: Floats) -> tuple[Floats, Floats]:
        """Return each output's part in the loss, and in the error."""
        raise NotImplementedError

    def slopes(self, outputs: Floats, target: Floats) -> Floats:
        raise NotImplementedError

    def forward(self, blobs: Blobs) -> None:
        losses, errors = self.measure(blobs[self.bottom].data, blobs["target"].data)
        blobs[self.top] = Blob(np.asarray((losses * self._weights(blobs)).sum()))
        blobs["errors"] = Blob(errors.sum(axis=(1, 2)))

    def backward(self, blobs: Blobs) -> None:
        bottom = blobs[self.bottom]
        bottom.diff = self.slopes(bottom.data, blobs["target"].data) * self._weights(blobs)

    def _weights(self, blobs: Blobs) -> Floats:
        weights: Floats = blobs["sample_weights"].data[:, None, None]
        return weights / len(weights) if self.averaged else weights


@dataclass
class EuclideanLoss(Loss):
    """Half the squared difference. With a finite `bound` on its slope, this is the Huber loss."""

    bound: float = np.inf

    def measure(self, outputs: Floats, target: Floats) -> tuple[Floats, Floats]:
        sizes = np.abs(outputs - target)
        bounded = np.minimum(sizes, self.bound)
        return bounded * (sizes - bounded / 2), sizes

    def slopes(self, outputs: Floats, target: Floats) -> Floats:
        return np.minimum(np.maximum(outputs - target, -self.bound), self.bound)


@dataclass
class SoftmaxLoss(Loss):
    """The cross-entropy of the target with the softmax along `axis`."""

    axis: int

    def measure(self, outputs: Floats, target: Floats) -> tuple[Floats, Floats]:
        entropies = -target * self._log_softmax(outputs)
        return entropies, entropies

    def slopes(self, outputs: Floats, target: Floats) -> Floats:
        slopes: Floats = np.exp(self._log_softmax(outputs)) * target.sum(self.axis, keepdims=True) - target
        return slopes

    def _log_softmax(self, outputs: Floats) -> Floats:
        shifted = outputs - outputs.max(self.axis, keepdims=True)
        logs: Floats = shifted - np.log(np.exp(shifted).sum(self.axis, keepdims=True))
        return logs


@dataclass
class QuantileLoss(Loss):
    """The quantile Huber loss (Dabney et al. 2018).

    The filter leaves one action, so the sums pick that one.
    """

    bound: float

    def measure(self, outputs: Floats, target: Floats) -> tuple[Floats, Floats]:
        losses = _quantile_huber(outputs.sum(axis=1), target.sum(axis=1), self.bound)[0, :, None]
        return losses, losses

    def slopes(self, outputs: Floats, target: Floats) -> Floats:
        slopes = _quantile_huber(outputs.sum(axis=1), target.sum(axis=1), self.bound)[1, :, None]
        return np.broadcast_to(slopes, outputs.shape)


@kernel
def _quantile_huber(quantiles: Floats, samples: Floats, bound: float) -> Floats:
    """Return each of the (N, atoms) quantiles' loss, and its slope, as means over the samples."""
    count, atoms = quantiles.shape
    sums = np.zeros((2, count, atoms), quantiles.dtype)
    levels = ((np.arange(atoms) + 0.5) / atoms).astype(quantiles.dtype)
    limit, one, half = np.array([bound, 1, 0.5]).astype(quantiles.dtype)
    for n in range(count):
        losses = sums[0, n]
        slopes = sums[1, n]
        values = quantiles[n]
        for sample in samples[n]:
            for i in range(atoms):
                error = sample - values[i]
                bounded = min(max(error, -limit), limit)
                weighted = bounded * (one - levels[i] if error < 0 else levels[i])
                losses[i] += weighted * (error - half * bounded)
                slopes[i] -= weighted
    sums /= atoms
    return sums
