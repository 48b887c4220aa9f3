"""The replay's slots, and how they make up transitions.

Slot i holds the action taken on observation i, and the reward that followed. Transition i leads from slot i
to slot i + n, or to an earlier slot that ends the episode. Slots are numbered from the run's start.
"""

from enum import IntEnum

import numpy as np

from nature_dqn.arrays import Array, Floats, Ints
from nature_dqn.machine.compiling import inlined, kernel

from .frames import BLANK

# `age` counts the episode's observations before this one, as far as a state reaches.
SLOT = np.dtype([("action", np.int32), ("reward", np.float32), ("end", np.uint8), ("age", np.uint8)])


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


@kernel
def put_together(
    slots: Array, ids: Ints, powers: Floats, history: int, starts_with_copies: bool
) -> tuple[Ints, Floats, Floats, Ints]:
    """Return the transitions' actions, returns, discounts and frame numbers. `powers` are γ⁰ to γⁿ.

    The frame numbers are (2, N, history): those of the states and of the next states, oldest first.
    """
    n = len(powers) - 1
    actions = np.empty(len(ids), np.int64)
    returns = np.zeros(len(ids))
    discounts = np.empty(len(ids))
    frames = np.empty((2, len(ids), history), np.int64)
    for i, first in enumerate(ids):
        slot = slots[first % len(slots)]
        actions[i] = slot.action
        _number_frames(first, slot.age, starts_with_copies, frames[0, i])
        steps = 0
        while steps < n and slot.end == End.NO:
            returns[i] += slot.reward * powers[steps]
            steps += 1
            slot = slots[(first + steps) % len(slots)]
        discounts[i] = 0 if slot.end == End.TERMINAL else powers[steps]
        _number_frames(first + steps, slot.age, starts_with_copies, frames[1, i])
    return actions, returns, discounts, frames


@inlined
def _number_frames(newest: int, age: int, starts_with_copies: bool, numbers: Ints) -> None:
    episode_start = newest - age
    for place in range(len(numbers)):
        number = newest - (len(numbers) - 1 - place)
        if number < episode_start:
            number = episode_start if starts_with_copies else BLANK
        numbers[place] = number
