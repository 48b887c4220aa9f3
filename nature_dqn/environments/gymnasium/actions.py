"""An environment's actions as numbers, and its masks of the legal ones."""

import math
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from nature_dqn.arrays import Bools
from nature_dqn.environments.atari.names import listed_actions
from nature_dqn.errors import InputError

MOST_COMBINATIONS = 4_096  # the network has an output for each


class Actions:
    """`numbers` has one for each of the network's outputs.

    Those of a `Discrete` space are its own. A `MultiDiscrete` or `MultiBinary` space's combinations are
    counted from 0, with the last entry changing fastest.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], name: str, action_set: str) -> None:
        self._space = space = env.action_space
        self._name = name
        self._first = 0
        if isinstance(space, spaces.Discrete):
            self._first = int(space.start)
            self._sizes = [int(space.n)]
        elif isinstance(space, spaces.MultiDiscrete):
            self._sizes = space.nvec.ravel().tolist()
        elif isinstance(space, spaces.MultiBinary):
            self._sizes = [2] * math.prod(space.shape)
        else:
            raise InputError(
                f"{name} has actions of type {type(space).__name__}, and DQN needs Discrete, MultiDiscrete "
                "or MultiBinary"
            )
        self._count = math.prod(self._sizes)
        if len(self._sizes) > 1 and self._count > MOST_COMBINATIONS:
            raise InputError(
                f"{name}'s actions, {space}, make {self._count:,} combinations, over the limit of "
                f"{MOST_COMBINATIONS:,}"
            )
        every_name = self._every_name(env)
        self.numbers = list(every_name) if action_set == "full" else listed_actions(action_set, every_name)
        if not self.numbers:
            raise InputError(
                f"action_set must be full, or different numbers from {min(every_name)} to "
                f"{max(every_name)}, not {action_set!r}"
            )
        self.names = [every_name[number] for number in self.numbers]
        self._places = np.array(self.numbers) - self._first

    def _every_name(self, env: gymnasium.Env[Any, Any]) -> dict[int, str]:
        """Atari's environments, and some others, have names of their own."""
        every = range(self._first, self._first + self._count)
        names = []
        with suppress(AttributeError):
            names = env.get_wrapper_attr("get_action_meanings")()
        if len(names) != len(every):  # a wrapper may have changed the actions
            return {number: f"action {self._action(number)}" for number in every}
        return {number: name.upper().replace(" ", "+") for number, name in zip(every, names, strict=True)}

    def _action(self, number: int) -> Any:
        space = self._space
        if isinstance(space, spaces.Discrete):
            return number
        entries = np.reshape(np.unravel_index(number, self._sizes), space.shape or ())
        return (entries + getattr(space, "start", 0)).astype(space.dtype)

    def action(self, index: int) -> Any:
        """Return what the environment's `step` takes for one of the network's outputs."""
        return self._action(self.numbers[index])

    def index_of(self, action: Any) -> int:
        """The reverse of `action`. Raise a ValueError for one that the network does not have."""
        entries = np.ravel(np.subtract(action, getattr(self._space, "start", 0)))
        if not np.array_equal(entries, entries.astype(int)):
            raise ValueError(f"{action} is not whole")
        place = int(np.ravel_multi_index(tuple(entries.astype(int)), self._sizes))
        return self.numbers.index(self._first + place)

    def legal(self, mask: Any) -> Bools:
        """Return which of the network's outputs an `action_mask` allows."""
        if isinstance(mask, tuple | list) and len(self._sizes) > 1 and mask and np.ndim(mask[0]) == 1:
            return self._combined(list(map(self._flags, mask)))  # Gymnasium's form: a mask for each entry
        flags = self._flags(mask).ravel()
        is_end_to_end = len(self._sizes) > 1 and len(flags) == sum(self._sizes)
        if is_end_to_end and len(flags) == self._count:
            raise InputError(
                f"{self._name}'s action_mask of {len(flags)} could be of the combinations or of the entries: "
                "give a tuple with one mask for each entry"
            )
        if is_end_to_end:  # Stable-Baselines3's form
            return self._combined(np.split(flags, np.cumsum(self._sizes)[:-1]))
        if len(flags) != self._count:
            raise InputError(f"{self._name} gave an action_mask of {len(flags)} for {self._count} actions")
        return np.asarray(flags[self._places])

    def _flags(self, mask: Any) -> Bools:
        values = np.asarray(None)
        with suppress(ValueError):  # its rows differ in length
            values = np.asarray(mask)
        if values.dtype.kind not in "biuf" or not np.array_equal(values, values != 0):
            raise InputError(f"{self._name}'s action_mask must hold 1 for legal and 0 for not, not {mask!r}")
        return np.asarray(values != 0)

    def _combined(self, masks: list[Bools]) -> Bools:
        lengths = [len(mask) for mask in masks]
        if lengths != self._sizes:
            raise InputError(f"{self._name} gave action masks of lengths {lengths} for {self._space}")
        entries = np.unravel_index(self._places, self._sizes)
        legal: Bools = np.all([mask[entry] for mask, entry in zip(masks, entries, strict=True)], axis=0)
        return legal
