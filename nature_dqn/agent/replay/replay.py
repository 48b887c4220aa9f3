"""Experience replay as the agent uses it: transitions go in, and minibatches come out."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from nature_dqn.arrays import Array, Bools, Floats, Ints, StateDict
from nature_dqn.errors import InputError
from nature_dqn.parts.part import method_of
from nature_dqn.parts.plugged import Plugged

from .batch import Batch, PackedBatch, check_weights
from .memory import ReplayMemory
from .rewards import Rewards
from .sampling import DrawableIndices, UniformSampler
from .slots import End


class PendingChoice(NamedTuple):
    """An observation and the action taken on it, which wait for their reward."""

    observation: Array
    action: int
    end: End
    mask: Bools | None = None


class Replay:
    """A memory, a sampler, and the transitions that have been copied out but not yet learned from.

    The validation set is drawn by `uniform`, whatever the sampler is.
    """

    def __init__(
        self,
        memory: ReplayMemory,
        rewards: Rewards,
        sampler: Plugged,
        uniform: UniformSampler,
        batch_size: int,
        validation_size: int,
    ) -> None:
        self.memory = memory
        self.rewards = rewards
        self.sampler = sampler
        self.drawn: deque[PackedBatch] = deque()
        self.validation: PackedBatch | None = None
        self._uniform = uniform
        self._batch_size = batch_size
        self._validation_size = validation_size
        self._drawable = DrawableIndices(memory)
        self._tell_sampler = method_of(sampler.function, "learned")
        self._pending: PendingChoice | None = None

    @property
    def reward_scale(self) -> float:
        return self.rewards.scale

    def store_choice(self, observation: Array, action: int, end: End, mask: Bools | None = None) -> None:
        self._pending = PendingChoice(observation.copy(), action, end, mask)

    def store_reward(self, reward: float, state: Array, next_state: Array, step: int) -> None:
        """Complete the last choice's slot."""
        pending = self._pending
        if pending and pending.end == End.NO:
            transition = {"state": state, "action": pending.action, "next_state": next_state, "step": step}
            reward = self.rewards.to_learn_from(reward, **transition)
        else:  # no action led here
            reward = self.rewards.clamped(reward)
        if pending:
            self.memory.add(pending.observation, pending.action, reward, pending.end, pending.mask)
        self._pending = None

    def cut_episode(self) -> None:
        """Make the last choice's observation the end of its episode, from which the agent bootstraps."""
        if self._pending and self._pending.end == End.NO:
            self._pending = self._pending._replace(end=End.TIME_LIMIT)

    def has_transitions(self) -> bool:
        return self.memory.has_transitions()

    def sample(self, step: int, elapsed: int) -> PackedBatch:
        """Return the next minibatch. As in 2015, a whole draw is copied out at once."""
        if not self.drawn:
            ids, weights = self._draw(step, elapsed)
            self.drawn.extend(self.memory.batches(ids, weights, self._batch_size))
        return self.drawn.popleft()

    def _draw(self, step: int, elapsed: int) -> tuple[Ints, Floats]:
        indices = self._drawable() if "indices" in self.sampler.asked else None
        result = self.sampler(
            indices=indices, batch_size=self._batch_size, look_up=self._look_up, step=step, elapsed=elapsed
        )
        ids, weights = result if isinstance(result, tuple) and len(result) == 2 else (result, None)
        ids = self._checked(ids)
        if len(ids) % self._batch_size:
            raise InputError(f"{self.sampler.name} gave {len(ids)} indices for a batch of {self._batch_size}")
        if weights is None:
            return ids, np.ones(len(ids))
        weights = np.array(weights, np.float64)
        check_weights(weights, len(ids), f"the importance weights of {self.sampler.name}")
        return ids, weights

    def _checked(self, given: Any) -> Ints:
        ids = np.asarray(given)
        if ids.ndim != 1 or not len(ids) or ids.dtype.kind not in "iu":
            raise InputError(f"{self.sampler.name} must give a row of indices, not {given!r:.80}")
        ids = ids.astype(np.int64)
        slots = self.memory.ids
        is_valid = (ids >= slots.start) & (ids < slots.stop) & self.memory.starts_transition(ids)
        if not is_valid.all():
            raise InputError(
                f"{self.sampler.name} gave {ids[~is_valid][0]}, which is not among its `indices`. They have "
                "gaps where episodes end, and lose their oldest once the replay is full."
            )
        return ids

    def _look_up(self, ids: Any) -> Batch:
        return self.memory.transitions(self._checked(ids)).unpack()

    def report_errors(self, ids: Ints, errors: Floats) -> None:
        if self._tell_sampler:
            self._tell_sampler(ids, errors)

    def draw_validation_set_once(self) -> None:
        if self.validation is None and self._validation_size:
            self.validation = self.memory.transitions(self._uniform.take(self._validation_size))

    def validation_set(self) -> Batch | None:
        return self.validation.unpack().rescaled(self.reward_scale) if self.validation else None

    def state(self) -> StateDict:
        """Return all but the memory's sealed chunks of frames."""
        return {
            "memory": self.memory.state(),
            "sampler": self.sampler.state(),
            "uniform": self._uniform.state(),
            "drawn": [packed._asdict() for packed in self.drawn],
            "choice": self._pending,
            "validation": self.validation._asdict() if self.validation else None,
            "reward_scale": self.rewards.scale,
            "reward_rule": self.rewards.rule.state(),
        }

    def restore(self, state: StateDict) -> None:
        self.memory.restore(state["memory"])
        self.sampler.restore(state["sampler"])
        self._uniform.restore(state["uniform"])
        self.drawn = deque(PackedBatch(**packed) for packed in state["drawn"])
        self._pending = PendingChoice(*state["choice"]) if state["choice"] else None
        self.validation = PackedBatch(**state["validation"]) if state["validation"] else None
        self.rewards.scale = state["reward_scale"]
        self.rewards.rule.restore(state["reward_rule"])
