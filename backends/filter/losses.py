"""Loss layers. They compare their bottom with `target`, and leave each sample's error in `errors`."""

import math
from dataclasses import dataclass

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.machine import portable
from nature_dqn.machine.compiling import kernel

from .blob import Blob, Blobs
from .layers import Layer

# Each output's part in the loss, each sample's error, and the loss's slope at each output.
Measured = tuple[Floats, Floats, Floats]


@dataclass
class Loss(Layer):
    averaged: bool  # over the batch; else summed

    def measure(self, outputs: Floats, target: Floats) -> Measured:
        raise NotImplementedError

    def forward(self, blobs: Blobs) -> None:
        losses, errors, slopes = self.measure(blobs[self.bottom].data, blobs["target"].data)
        weights = blobs["sample_weights"].data[:, None, None]
        if self.averaged:
            weights = weights / len(weights)
        blobs[self.top] = Blob((losses * weights).sum())
        blobs["errors"] = Blob(errors)
        blobs["slopes"] = Blob(slopes * weights)

    def backward(self, blobs: Blobs) -> None:
        blobs[self.bottom].diff = blobs["slopes"].data


@dataclass
class EuclideanLoss(Loss):
    """Half the squared difference. With a finite `bound` on its slope, this is the Huber loss."""

    bound: float = np.inf

    def measure(self, outputs: Floats, target: Floats) -> Measured:
        return _huber(outputs - target, self.bound)


@dataclass
class SoftmaxLoss(Loss):
    """The cross-entropy of the target with the softmax, over each action's atoms or else over the actions."""

    def measure(self, outputs: Floats, target: Floats) -> Measured:
        count, actions, atoms = outputs.shape
        classes = atoms if atoms > 1 else actions
        # An action that was filtered out has a target of zeros, and so neither loss nor slope.
        rows = outputs.size // classes
        has_target = target.reshape(rows, classes).any(axis=1)
        logits = outputs.reshape(rows, classes)[has_target]
        wanted = target.reshape(rows, classes)[has_target]

        shifted = logits - logits.max(axis=1, keepdims=True)
        powers = portable.exp(shifted)
        totals = powers.sum(axis=1, keepdims=True)
        entropies = np.zeros(rows, outputs.dtype)
        entropies[has_target] = (wanted * (portable.log(totals) - shifted)).sum(axis=1)
        slopes = np.zeros((rows, classes), outputs.dtype)
        slopes[has_target] = powers / totals * wanted.sum(axis=1, keepdims=True) - wanted

        losses = entropies.reshape(count, -1, 1)
        return losses, losses.sum(axis=(1, 2)), slopes.reshape(outputs.shape)


@dataclass
class QuantileLoss(Loss):
    """The quantile Huber loss (Dabney et al. 2018).

    The filter leaves one action, so the sums pick that one.
    """

    bound: float

    def measure(self, outputs: Floats, target: Floats) -> Measured:
        losses, slopes = _quantile_huber(outputs.sum(axis=1), target.sum(axis=1), self.bound)[:, :, None]
        return losses, losses.sum(axis=(1, 2)), slopes


@kernel
def _huber(differences: Floats, bound: float) -> Measured:
    count, actions, atoms = differences.shape
    losses = np.empty_like(differences)
    slopes = np.empty_like(differences)
    errors = np.zeros(count, differences.dtype)
    limit = differences.dtype.type(bound)
    half = differences.dtype.type(0.5)
    for at in np.ndindex(count, actions, atoms):
        size = abs(differences[at])
        bounded = limit if size > limit else size
        losses[at] = bounded * (size - half * bounded)
        slopes[at] = math.copysign(bounded, differences[at])
        errors[at[0]] += size
    return losses, errors, slopes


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
