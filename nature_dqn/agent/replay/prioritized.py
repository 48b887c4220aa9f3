"""Proportional prioritized replay (Schaul et al. 2016)."""

import numpy as np

from nature_dqn.arrays import Floats, Ints, StateDict
from nature_dqn.machine.portable import power
from nature_dqn.randomness import TorchRandom

from .memory import ReplayMemory
from .sum_tree import SumTree

SMALLEST_ERROR = 1e-6  # so that no transition is lost for good


def importance_weights(priorities: Floats, beta: float) -> Floats:
    """Return (N P)^-β over its largest value in the batch."""
    return power(priorities.min() / priorities, beta)


class PrioritizedSampler:
    """Draws one batch at a time, one transition from each equal share of the total priority."""

    def __init__(
        self,
        memory: ReplayMemory,
        rng: TorchRandom,
        alpha: float,
        beta_start: float,
        beta_end: float,
        beta_steps: int,
    ) -> None:
        self._memory = memory
        self._rng = rng
        self._alpha = alpha
        self._beta_start = beta_start
        self._beta_end = beta_end
        self._beta_steps = beta_steps
        self._tree = SumTree(memory.capacity)
        self._known = range(0)  # the slots that the tree describes
        self._top_priority = 1.0

    def __call__(self, batch_size: int, elapsed: int) -> tuple[Ints, Floats]:
        self._catch_up()
        share = self._tree.total / batch_size
        leaves = self._tree.find((np.arange(batch_size) + self._rng.random(batch_size)) * share)
        ids = self._known.start + (leaves - self._known.start) % self._memory.capacity
        progress = min(1, elapsed / self._beta_steps)
        beta = self._beta_start + (self._beta_end - self._beta_start) * progress
        return ids, importance_weights(self._tree.leaves[leaves], beta)

    def _catch_up(self) -> None:
        """Forget overwritten transitions, and give new ones the highest priority yet seen."""
        known = self._known
        now = self._memory.sampled_ids
        gone = np.arange(known.start, min(now.start, known.stop))
        new = np.arange(max(known.stop, now.start), now.stop)
        self._tree.set(gone % self._memory.capacity, np.zeros(len(gone)))
        priorities = np.where(self._memory.starts_transition(new), self._top_priority, 0.0)
        self._tree.set(new % self._memory.capacity, priorities)
        self._known = now

    def learned(self, ids: Ints, errors: Floats) -> None:
        priorities = power(errors.astype(np.float64) + SMALLEST_ERROR, self._alpha)
        self._tree.set(ids % self._memory.capacity, priorities)
        self._top_priority = max(self._top_priority, float(priorities.max()))

    def state(self) -> StateDict:
        return {
            "priorities": self._tree.leaves[: self._known.stop].copy(),
            "known": [self._known.start, self._known.stop],
            "top_priority": self._top_priority,
        }

    def restore(self, state: StateDict) -> None:
        self._tree.set(np.arange(len(state["priorities"])), state["priorities"])
        self._known = range(*state["known"])
        self._top_priority = state["top_priority"]
