"""Each sample's loss and error."""

from typing import Any

import keras
from keras import ops

from nature_dqn.errors import InputError
from nature_dqn.settings import SolverSettings

from .framework import Tensor


def losses_and_errors(filtered: Tensor, target: Tensor, settings: SolverSettings) -> tuple[Tensor, Tensor]:
    """Both arguments are (N, actions, atoms), and both results (N,)."""
    if settings.loss == "cross-entropy":
        log_probabilities = ops.log_softmax(filtered, axis=2 if filtered.shape[2] > 1 else 1)
        entropies = -ops.sum(target * log_probabilities, axis=(1, 2))
        return entropies, entropies
    if settings.loss == "quantile":
        losses = _quantile_huber(ops.sum(filtered, axis=1), ops.sum(target, axis=1), settings.clip_delta)
        return losses, losses
    # Keras averages over the last axis. This one has a single entry, so the losses below are sums.
    target = target[..., None]
    filtered = filtered[..., None]
    if settings.loss == "huber":
        losses = keras.losses.Huber(settings.clip_delta, reduction=None, dtype=filtered.dtype)(
            target, filtered
        )
    else:
        losses = keras.losses.mean_squared_error(target, filtered) / 2
    return ops.sum(losses, axis=(1, 2)), ops.sum(ops.abs(target - filtered), axis=(1, 2, 3))


def own_losses_and_errors(result: Any, count: int, dtype: str) -> tuple[Tensor, Tensor]:
    """Check what the user's loss returned for `count` samples. Without errors, the losses stand for them."""
    parts = list(result) if isinstance(result, tuple | list) else [result, result]
    shapes = [tuple(part.shape) if hasattr(part, "shape") else type(part).__name__ for part in parts]
    if shapes != [(count,), (count,)]:
        found = shapes if isinstance(result, tuple | list) else shapes[0]
        raise InputError(
            f"the loss must return one loss for each sample, of shape ({count},), or (losses, errors) with "
            f"both of that shape, not {found}"
        )
    losses, errors = (ops.cast(part, dtype) for part in parts)
    return losses, ops.abs(errors)


def _quantile_huber(quantiles: Tensor, samples: Tensor, bound: float) -> Tensor:
    """Both are (N, atoms), for the action taken."""
    count = quantiles.shape[1]
    levels = (ops.arange(count, dtype=quantiles.dtype)[:, None] + 0.5) / count
    errors = samples[:, None, :] - quantiles[:, :, None]
    huber = ops.where(ops.abs(errors) <= bound, errors * errors / 2, bound * (ops.abs(errors) - bound / 2))
    return ops.sum(ops.where(errors < 0, 1 - levels, levels) * huber, axis=(1, 2)) / count
