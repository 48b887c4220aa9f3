"""Checks the transitions that a user's own loop gives to `Learner.learn`."""

import numpy as np
from numpy.typing import ArrayLike

from nature_dqn.arrays import Array, Bools, Floats
from nature_dqn.errors import InputError

from .replay.batch import Batch, LegalActions, check_weights


def given_batch(
    states: Array,
    actions: ArrayLike,
    rewards: ArrayLike,
    next_states: Array,
    discounts: Floats,
    weights: ArrayLike | None,
    masks: ArrayLike | None,
    next_masks: ArrayLike | None,
    action_count: int,
) -> tuple[Batch, LegalActions | None]:
    count = len(states)
    if not np.isin(actions, np.arange(action_count)).all():
        raise InputError(f"actions must be indices from 0 to {action_count - 1}")
    batch = Batch(
        states=states,
        actions=np.asarray(actions, int),
        returns=np.asarray(rewards, float),
        discounts=discounts,
        next_states=next_states,
        weights=np.ones(count) if weights is None else np.asarray(weights, float),
    )
    if len(next_states) != count or {batch.actions.shape, batch.returns.shape, discounts.shape} != {(count,)}:
        raise InputError("states, actions, rewards, next_states and terminals must be equally many")
    if not np.isfinite(batch.returns).all():
        raise InputError("rewards must be finite")
    check_weights(batch.weights, count, "weights")
    if masks is None and next_masks is None:
        return batch, None
    mask = _given_mask("masks", masks, (count, action_count))
    if not mask[np.arange(count), batch.actions].all():
        raise InputError("masks must allow each action that was taken")
    next_mask = _given_mask("next_masks", next_masks, (count, action_count))
    next_mask[discounts == 0] = True  # a terminal state's value is not used
    if not next_mask.any(axis=1).all():
        raise InputError("next_masks must allow an action in each next state that is not terminal")
    return batch, LegalActions(mask, next_mask)


def _given_mask(name: str, given: ArrayLike | None, shape: tuple[int, int]) -> Bools:
    mask = np.ones(shape, bool) if given is None else np.array(given, bool)
    if mask.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {mask.shape}")
    return mask
