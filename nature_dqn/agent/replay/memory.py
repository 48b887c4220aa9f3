"""The replay memory D."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Array, Bools, Floats, Ints, StateDict
from nature_dqn.machine.portable import whole_power

from .batch import PackedBatch
from .frames import FrameStore
from .masks import MaskStore
from .slots import SLOT, End, put_together

SLOTS_AT_ONCE = 256  # when all are read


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
        self._starts_with_copies = history_start == "copies"
        self._n_step = n_step
        self._discounts = np.array([whole_power(discount, steps) for steps in range(n_step + 1)])
        self._masks = MaskStore(self.capacity)
        self._slots = np.zeros(self.capacity, SLOT)
        self._ends = self._slots["end"]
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
        starts: Bools = self._ends[ids % self.capacity] == End.NO.value
        return starts

    def has_transitions(self) -> bool:
        return any(not self._ends[slot % self.capacity] for slot in self.sampled_ids)

    def transitions(self, ids: Ints) -> PackedBatch:
        (batch,) = self.batches(ids, np.ones(len(ids)), len(ids))
        return batch

    def batches(self, ids: Ints, weights: Floats, size: int) -> Iterator[PackedBatch]:
        """Copy the transitions out, `size` at a time."""
        actions, returns, discounts, frame_numbers = put_together(
            self._slots, ids, self._discounts, self._history, self._starts_with_copies
        )
        masks = self._masks.at(frame_numbers[:, :, -1] % self.capacity)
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
