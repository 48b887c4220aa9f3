"""The entries of an observation space, and the check that an observation is what its space says."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError

SMALLEST_IMAGE = 64  # pixels a side; smaller arrays of bytes are more often codes than colours
_NUMERIC = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


@dataclass(frozen=True)
class Entry:
    """One array or number of an observation: all of it, or a part of a `Dict` or a `Tuple`."""

    keys: tuple[str | int, ...]
    space: Any

    @property
    def name(self) -> str:
        return "observation" + "".join(f"[{key!r}]" for key in self.keys)

    @property
    def is_text(self) -> bool:
        """MiniGrid's mission is a space of its own, whose type is `str`."""
        return isinstance(self.space, spaces.Text) or getattr(self.space.dtype, "kind", "") in ("U", "S")

    @cached_property
    def is_choice(self) -> bool:
        """A choice among n is fed as n numbers, of which one is 1."""
        return isinstance(self.space, spaces.Discrete | spaces.MultiDiscrete)

    @property
    def is_grid(self) -> bool:
        return not self.is_choice and len(self.space.shape) >= 2

    @property
    def is_bytes(self) -> bool:
        return self.is_grid and self.space.dtype == np.uint8

    @property
    def features(self) -> int:
        return int(spaces.flatdim(self.space))

    @property
    def likely_channel_axis(self) -> str:
        """Grids are mostly square, and otherwise have fewer channels than rows or columns."""
        if len(self.space.shape) < 3:
            return "last"
        first, middle, last = self.space.shape[-3:]
        if first == middle:
            return "last"
        if middle == last:
            return "first"
        return "first" if first < last else "last"

    def grid_shape(self, channel_axis: str) -> tuple[int, int, int]:
        """Return the channels, rows and columns. Further axes in front, as of a stack, are channels too."""
        shape = self.space.shape
        is_last = channel_axis == "last" and len(shape) > 2
        rows, columns = shape[-3:-1] if is_last else shape[-2:]
        return math.prod(shape) // (rows * columns), rows, columns

    def is_image(self, channel_axis: str) -> bool:
        if not self.is_bytes or self.space.high.max() < 255:
            return False
        return min(self.grid_shape(channel_axis)[1:]) >= SMALLEST_IMAGE

    def read(self, observation: Any) -> Array:
        """Return this entry of an observation as an array. Raise a ValueError that says what is wrong."""
        value = observation
        try:
            for key in self.keys:
                value = value[key]
            array = np.asarray(value)
        except (LookupError, TypeError) as error:
            raise ValueError(f"an observation that has no {self.name}") from error
        except ValueError:
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise ValueError(f"an {self.name} that is not an array of numbers: {value!r:.80}")
        if array.shape != self.space.shape:
            if array.size != 1 or math.prod(self.space.shape) != 1:
                raise ValueError(
                    f"an {self.name} of shape {array.shape}, but its space says {self.space.shape}"
                )
            array = array.reshape(self.space.shape)
        return array

    def numbers(self, observation: Any) -> Array:
        """Return a copy in floats, as an environment may write its next observation into the same array."""
        array = self.read(observation)
        if self.is_choice:
            return self._one_hot(array)
        floats = array.astype(np.float32)
        if not np.isfinite(floats).all():
            raise ValueError(f"an {self.name} that holds NaN or is infinite")
        return floats

    def pixels(self, observation: Any) -> Array:
        array = self.read(observation)
        if array.dtype.kind not in "iu" or (array.dtype != np.uint8 and (array >> 8).any()):
            raise ValueError(
                f"an {self.name} of {array.dtype} from {array.min():g} to {array.max():g}, but its space "
                "says uint8. Give whole numbers from 0 to 255, or declare a space of floats"
            )
        return array.astype(np.uint8)

    def _one_hot(self, array: Array) -> Array:
        sizes, offsets = self._choices
        places = array.ravel() - np.ravel(self.space.start)
        if not ((places >= 0) & (places < sizes) & (places % 1 == 0)).all():
            raise ValueError(f"the {self.name} {array}, which is outside its space, {self.space}")
        result = np.zeros(offsets[-1] + sizes[-1], np.float32)
        result[offsets + places.astype(int)] = 1
        return result

    @cached_property
    def _choices(self) -> tuple[Array, Array]:
        """How many values each choice has, and where its numbers start."""
        sizes = np.ravel(self.space.n if isinstance(self.space, spaces.Discrete) else self.space.nvec)
        sizes = sizes.astype(np.int64)
        return sizes, np.cumsum(sizes) - sizes


def entries_of(space: Any, env_name: str, keys: tuple[str | int, ...] = ()) -> Iterator[Entry]:
    """Yield them in the order of `gymnasium.spaces.flatten`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, subspace in inner:
            yield from entries_of(subspace, env_name, (*keys, key))
        return
    entry = Entry(keys, space)
    if not isinstance(space, spaces.Space) or not (isinstance(space, _NUMERIC) or entry.is_text):
        raise InputError(
            f"{env_name} has an {entry.name} of type {type(space).__name__}. It must be a Box, Discrete, "
            "MultiDiscrete or MultiBinary, or a Tuple or Dict of those."
        )
    yield entry
