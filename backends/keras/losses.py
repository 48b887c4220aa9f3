"""Each sample's loss and error."""

import keras
from keras import ops

from nature_dqn.settings import SolverSettings

from .framework import Tensor


def losses_and_errors(filtered: Tensor, target: Tensor, settings: SolverSettings) -> tuple[Tensor, Tensor]:
    """Both arguments are (N, actions, atoms), and both results (N,)."""
    if settings.loss == "cross-entropy":
        log_probabilities = ops.log_softmax(filtered, axis=2 if filtered.shape[2] > 1 else 1)
        entropies = -ops.sum(target * log_probabilities, axis=(1, 2))
        return entropies, entropies
    # Keras averages over the last axis. This one has a single entry, so the losses below are sums.
    target, filtered = target[..., None], filtered[..., None]
    if settings.loss == "huber":
        losses = keras.losses.Huber(settings.clip_delta, reduction=None, dtype=filtered.dtype)(
            target, filtered
        )
    else:
        losses = keras.losses.mean_squared_error(target, filtered) / 2
    return ops.sum(losses, axis=(1, 2)), ops.sum(ops.abs(target - filtered), axis=(1, 2, 3))
