"""Samplers: which transitions are learned from.

A sampler returns indices, or (indices, importance weights), for one batch or for several end to end. It names
the arguments that it wants:

    indices       those of all the transitions that can be drawn, oldest first. A transition keeps its index.
    batch_size
    look_up       a function from indices to their `Batch`
    step          the steps so far
    elapsed       the steps since `learn_start`
    rng           a random generator

If it has a method `learned(indices, errors)`, that is called after each update.
"""

import numpy as np

from nature_dqn.arrays import Ints, StateDict
from nature_dqn.parts.plugged import Kind
from nature_dqn.randomness import TorchRandom

from .memory import ReplayMemory

SAMPLER = Kind("sampler", ("indices", "batch_size", "look_up", "step", "elapsed"))


class UniformSampler:
    """Uniform with replacement. Transitions are drawn `draw_size` at a time, and handed out in order."""

    def __init__(self, memory: ReplayMemory, rng: TorchRandom, draw_size: int) -> None:
        self._memory = memory
        self._rng = rng
        self._draw_size = draw_size
        self._left: Ints = np.zeros(0, np.int64)

    def __call__(self, batch_size: int) -> Ints:
        """Return all the whole batches that are left of the draw."""
        if self._left.size and self._left.min() < self._memory.ids.start:  # overwritten since the draw
            self._left = self._left[:0]
        first = self.take(batch_size)
        further_batches = len(self._left) // batch_size
        return np.concatenate([first, self.take(further_batches * batch_size)])

    def take(self, count: int) -> Ints:
        """A request that does not fit in what is left discards the rest."""
        if count > len(self._left):
            self._left = self._draw(max(count, self._draw_size))
        taken = self._left[:count]
        self._left = self._left[count:]
        return taken

    def _draw(self, count: int) -> Ints:
        slots = self._memory.sampled_ids
        drawn = np.zeros(0, np.int64)
        while len(drawn) < count:
            ids = slots.start + self._rng.integers(len(slots), size=count - len(drawn))
            drawn = np.concatenate([drawn, ids[self._memory.starts_transition(ids)]])
        return drawn

    def state(self) -> StateDict:
        return {"left": self._left}

    def restore(self, state: StateDict) -> None:
        self._left = state["left"]


def latest_transitions(indices: Ints, batch_size: int) -> Ints:
    """The paper's ablation without replay: each batch is the most recent transitions."""
    return np.resize(indices[-batch_size:], batch_size)


class DrawableIndices:
    """The indices that a sampler may return. A call looks only at the slots that are new."""

    def __init__(self, memory: ReplayMemory) -> None:
        self._memory = memory
        self._buffer: Ints = np.zeros(0, np.int64)
        self._length = 0
        self._next_slot = 0

    def __call__(self) -> Ints:
        slots = self._memory.sampled_ids
        new = np.arange(max(self._next_slot, slots.start), slots.stop)
        new = new[self._memory.starts_transition(new)]
        self._next_slot = slots.stop
        if self._length + len(new) > len(self._buffer):
            kept = self._from(slots.start)
            self._buffer = np.resize(kept, 2 * (len(kept) + len(new))) if len(kept) else np.tile(new, 2)
            self._length = len(kept)
        self._buffer[self._length : self._length + len(new)] = new
        self._length += len(new)
        indices = self._from(slots.start)
        indices.flags.writeable = False
        return indices

    def _from(self, oldest: int) -> Ints:
        filled = self._buffer[: self._length]
        return filled[np.searchsorted(filled, oldest) :]
