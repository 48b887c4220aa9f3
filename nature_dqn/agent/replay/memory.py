"""The replay memory D.

Slot i holds an observation, the action taken on it and the reward that followed. Transition i leads from
slot i to slot i + n, or to an earlier slot that ends the episode. Slots are numbered from the run's start.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Array, Bools, Floats, Ints, StateDict

from .batch import PackedBatch
from .frames import BLANK, FrameStore
from .masks import MaskStore

SLOT = np.dtype([("action", np.int32), ("reward", np.float32), ("end", np.uint8), ("age", np.uint8)])
SLOTS_AT_ONCE = 256  # when all are read


class End(IntEnum):
    """Whether an observation is the last of its episode, and why."""

    NO = 0
    TERMINAL = 1
    TIME_LIMIT = 2  # the game would have gone on, so its value counts

    @classmethod
    def of(cls, terminal: bool, truncated: bool) -> "End":
        if truncated:
            return cls.TIME_LIMIT
        return cls.TERMINAL if terminal else cls.NO


class Slot(NamedTuple):
    observation: Array
    action: int
    reward: float  # that followed
    end: End
    mask: Bools | None = None


class ReplayMemory:
    """A ring of slots over a store of frames, from which it puts transitions together."""

    def __init__(
        self, frames: FrameStore, history: int, history_start: str, n_step: int, discount: float
    ) -> None:
        self.frames = frames
        self.capacity = frames.capacity
        self._history = history
        self._history_start = history_start
        self._n_step = n_step
        self._discount = discount
        self._masks = MaskStore(self.capacity)
        self._slots = np.zeros(self.capacity, SLOT)
        self._age = 0  # observations of this episode before the next one, as far as a state reaches

    def add(
        self, observation: Array, action: int, reward: float, end: End, mask: Bools | None = None
    ) -> None:
        place = self.frames.count % self.capacity
        self._slots[place] = action, reward, end, self._age
        self._masks.set(place, mask)
        self.frames.add(observation)
        self._age = 0 if end else min(self._age + 1, self._history - 1)

    @property
    def ids(self) -> range:
        """The slots whose state and next state are whole: neither crosses the write position."""
        overwritten = self.frames.count - self.capacity
        oldest = overwritten + self._history - 1 if overwritten > 0 else 0
        return range(oldest, self.frames.count - self._n_step)

    @property
    def sampled_ids(self) -> range:
        """The 2015 program never drew a run's first `history` slots."""
        ids = self.ids
        return range(max(ids.start, self._history), ids.stop)

    def starts_transition(self, ids: Ints) -> Bools:
        """No action is taken on an episode's last observation."""
        starts: Bools = self._slots["end"][ids % self.capacity] == End.NO.value
        return starts

    def has_transitions(self) -> bool:
        ends = self._slots["end"]
        return any(not ends[slot % self.capacity] for slot in self.sampled_ids)

    def transitions(self, ids: Ints) -> PackedBatch:
        (batch,) = self.batches(ids, np.ones(len(ids)), len(ids))
        return batch

    def batches(self, ids: Ints, weights: Floats, size: int) -> Iterator[PackedBatch]:
        """Copy the transitions out, `size` at a time."""
        discount = self._discount
        n = self._n_step
        places = (ids[:, None] + np.arange(n + 1)) % self.capacity
        ends = self._slots["end"][places]
        played = np.logical_and.accumulate(ends[:, :n] == End.NO.value, axis=1)
        lengths = played.sum(axis=1)
        terminal = ends[np.arange(len(ids)), lengths] == End.TERMINAL.value
        actions = self._slots["action"][places[:, 0]].astype(np.int64)
        rewards = np.where(played, self._slots["reward"][places[:, :n]], 0)
        returns = (rewards * discount ** np.arange(n)).sum(axis=1)
        discounts = np.where(terminal, 0.0, discount**lengths)
        first_and_last = np.stack([ids, ids + lengths])
        frame_numbers = self._state_frames(first_and_last)
        masks = self._masks.at(first_and_last % self.capacity)
        for start in range(0, len(ids), size):
            batch = slice(start, start + size)
            stream, frame_count, frame_places = self.frames.pack(frame_numbers[:, batch])
            yield PackedBatch(
                ids=ids[batch],
                stream=stream,
                frame_count=frame_count,
                frame_shape=self.frames.shape,
                frame_type=self.frames.dtype,
                is_compressed=self.frames.is_compressed,
                state_frames=frame_places[0],
                next_state_frames=frame_places[1],
                actions=actions[batch],
                returns=returns[batch],
                discounts=discounts[batch],
                weights=weights[batch],
                masks=None if masks is None else masks[:, batch],
            )

    def slots(self) -> Iterator[Slot]:
        """Yield all that the memory holds, oldest first."""
        for start in range(self.ids.start, self.frames.count, SLOTS_AT_ONCE):
            ids = np.arange(start, min(start + SLOTS_AT_ONCE, self.frames.count))
            observations = self.frames.read(ids)
            masks = self._masks.at(ids % self.capacity)
            for place, (action, reward, end, _) in enumerate(self._slots[ids % self.capacity].tolist()):
                mask = None if masks is None else masks[place]
                yield Slot(observations[place], action, reward, End(end), mask)

    def _state_frames(self, ids: Ints) -> Ints:
        """Return the frame numbers of the states that end at `ids`, oldest first."""
        episode_starts = (ids - self._slots["age"][ids % self.capacity])[..., None]
        numbers = ids[..., None] + np.arange(1 - self._history, 1)
        filling = episode_starts if self._history_start == "copies" else BLANK
        return np.where(numbers < episode_starts, filling, numbers)

    def state(self) -> StateDict:
        used = self._slots[: self.frames.count]
        slots = {name: used[name].copy() for name in SLOT.names or ()}
        return {
            "frames": self.frames.state(),
            "slots": slots,
            "masks": self._masks.state(len(used)),
            "age": self._age,
        }

    def restore(self, state: StateDict) -> None:
        self.frames.restore(state["frames"])
        for name, values in state["slots"].items():
            self._slots[name][: len(values)] = values
        self._masks.restore(state["masks"])
        self._age = state["age"]
