"""Transforms: changes to a batch before it is learned from, such as data augmentation.

A transform takes the batch, and `rng` or `step` by name. It returns a batch of the same transitions in the
same order, as their errors go back to the sampler.
"""

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.parts.plugged import Kind, Plugged

from .replay.batch import Batch

TRANSFORM = Kind("transform", ("step",), first="the batch")
LARGEST_SCALED_PIXEL = 8  # noise may take a pixel past 1, but not this far


def unchanged(batch: Batch) -> Batch:
    return batch


def transformed(batch: Batch, transform: Plugged, step: int) -> Batch:
    result: object = transform(batch, step=step)
    if result is batch:
        return batch
    if not isinstance(result, Batch):
        raise InputError(f"{transform.name} must return a Batch, as batch._replace(states=...) does")
    result = Batch._make(map(np.asarray, result))
    for name, before, after in zip(Batch._fields, batch, result, strict=True):
        if after.shape != before.shape:
            raise InputError(f"{transform.name} made {name} of shape {after.shape}, not {before.shape}")
        if after.dtype.kind == "f" and not np.isfinite(after).all():
            raise InputError(f"{transform.name} made {name} that are not finite")
    return result._replace(
        states=_on_the_same_scale(result.states, batch.states, transform),
        next_states=_on_the_same_scale(result.next_states, batch.next_states, transform),
    )


def _on_the_same_scale(after: Array, before: Array, transform: Plugged) -> Array:
    """The network divides bytes by 255, and takes floats as they are."""
    if before.dtype != np.uint8:
        return after.astype(before.dtype, copy=False)
    is_scaled = after.dtype.kind == "f" and np.abs(after).max() <= LARGEST_SCALED_PIXEL
    if after.dtype != np.uint8 and not is_scaled:
        raise InputError(
            f"{transform.name} made states of {after.dtype}, up to {after.max():g}, from pixels. Return "
            "uint8, or floats that are already divided by 255."
        )
    return after
