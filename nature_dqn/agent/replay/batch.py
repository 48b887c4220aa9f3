"""Transitions that have been copied out of the memory."""

from typing import NamedTuple, Self

import numpy as np

from nature_dqn.arrays import Array, Bools, Floats, Ints
from nature_dqn.errors import InputError

from .frames import unpack


class Batch(NamedTuple):
    """N transitions. States are (N, channels, rows, columns), and the rest (N,)."""

    states: Array
    actions: Ints
    returns: Floats  # the reward, or the discounted rewards of up to n steps
    discounts: Floats  # on the value of the next state: γ to the number of those steps, or 0 at a terminal
    next_states: Array
    weights: Floats  # on each sample's loss

    def rescaled(self, reward_scale: float) -> Self:
        return self._replace(returns=self.returns / reward_scale)


class LegalActions(NamedTuple):
    """The (N, actions) masks of a batch's states and next states."""

    mask: Bools
    next_mask: Bools

    @classmethod
    def every(cls, count: int, actions: int) -> Self:
        return cls(np.ones((count, actions), bool), np.ones((count, actions), bool))


class PackedBatch(NamedTuple):
    """A batch whose frames may still be compressed. It is a copy, so the memory may go on changing."""

    ids: Ints
    stream: Array  # LZ4 blocks, or the frames themselves
    frame_count: int
    frame_shape: tuple[int, ...]
    state_frames: Ints  # (N, history) places in the stream
    next_state_frames: Ints
    actions: Ints
    returns: Floats
    discounts: Floats
    weights: Floats
    frame_type: str = "uint8"
    masks: Bools | None = None  # (2, N, actions): the states' and the next states'
    is_compressed: bool = True

    def unpack(self) -> Batch:
        frames = self.stream
        if self.is_compressed:
            frames = unpack(self.stream, self.frame_count, self.frame_shape, self.frame_type)
        shape = len(self.ids), -1, *self.frame_shape[-2:]
        states = frames.take(self.state_frames, 0).reshape(shape)
        next_states = frames.take(self.next_state_frames, 0).reshape(shape)
        return Batch(states, self.actions, self.returns, self.discounts, next_states, self.weights)

    def legal_actions(self) -> LegalActions | None:
        """Return None if the environment has given no mask."""
        return None if self.masks is None else LegalActions(*self.masks)


def check_weights(weights: Floats, count: int, what: str) -> None:
    if weights.shape != (count,):
        raise InputError(f"{what} must have shape ({count},), one for each transition, not {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"{what} must be finite, and not negative")
