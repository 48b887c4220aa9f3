"""What the network sees of an environment's observations: a vector, a grid, frames or a screen."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.environments.atari.preprocessing import observe
from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings

from .entries import Entry, entries_of

# Beside a grid, each further number fills a channel of its own. With more than these, all is one vector.
MOST_NUMBERS_BESIDE_A_GRID = 64


class ObservationSpec:
    """Describes an observation space, and turns its observations into ours.

    An empty `kind` or `channel_axis` means the one that suits the space.
    """

    def __init__(
        self, env: gymnasium.Env[Any, Any], name: str, kind: str = "", channel_axis: str = ""
    ) -> None:
        every = list(entries_of(env.observation_space, name))
        self.left_out = [entry.name for entry in every if entry.is_text]
        self._entries = [entry for entry in every if not entry.is_text]
        if not self._entries:
            raise InputError(f"{name}'s observations hold no numbers: they are {env.observation_space}")
        self._grids = [entry for entry in self._entries if entry.is_grid]
        self._others = [entry for entry in self._entries if not entry.is_grid]
        self._given_axis = channel_axis
        are_states = self._are_our_states(env)
        if are_states and not channel_axis:
            self._given_axis = "first"
        self.channel_axis = self._axis(self._grids[0]) if self._grids else "last"
        self.kind = kind or ("frames" if are_states else self._suitable_kind())
        if not self.can_be(self.kind):
            raise InputError(
                f"{name}'s observations cannot be taken as {_NEEDED[self.kind]}: they are "
                f"{env.observation_space}"
            )

    def _are_our_states(self, env: gymnasium.Env[Any, Any]) -> bool:
        """Whether they come from `make_env`, through wrappers that keep their shape."""
        inner = env.unwrapped
        if not getattr(inner, "gives_states", False) or not self.can_be("frames"):
            return False
        return bool(self._entries[0].space.shape == inner.observation_space.shape)

    def _suitable_kind(self) -> str:
        if len(self._entries) == 1 and self._entries[0].is_image(self.channel_axis):
            return "screen" if self.can_be("screen") else "frames"
        beside = sum(entry.features for entry in self._others)
        return "grid" if self.can_be("grid") and beside <= MOST_NUMBERS_BESIDE_A_GRID else "vector"

    def can_be(self, kind: str) -> bool:
        if kind == "vector":
            return True
        if kind == "grid":
            return len({self._grid_shape(entry)[1:] for entry in self._grids}) == 1
        if len(self._entries) > 1 or not self._entries[0].is_bytes:
            return False
        return kind == "frames" or self._grid_shape(self._entries[0])[0] in (1, 3)

    def _axis(self, entry: Entry) -> str:
        """The setting is the first grid's axis. Those of any others are told from their shapes."""
        is_first = entry is self._grids[0]
        return self._given_axis if self._given_axis and is_first else entry.likely_channel_axis

    def _grid_shape(self, entry: Entry) -> tuple[int, int, int]:
        return entry.grid_shape(self._axis(entry))

    @property
    def shape(self) -> tuple[int, int, int]:
        """The channels, rows and columns, before a screen is made grey and resized."""
        if self.kind == "vector":
            return 1, 1, sum(entry.features for entry in self._entries)
        channels = sum(self._grid_shape(entry)[0] for entry in self._grids)
        channels += sum(entry.features for entry in self._others)
        _, rows, columns = self._grid_shape(self._grids[0])
        return channels, rows, columns

    def as_settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"observation": self.kind, "channel_axis": self.channel_axis}
        if self.kind == "vector":
            settings["channel_axis"] = GameSettings.channel_axis
        if self.kind != "screen":
            settings["channels"], settings["height"], settings["width"] = self.shape
        return settings

    def read(self, observation: Any) -> Array:
        """Return (channels, rows, columns). Raise a ValueError that says what is wrong with it."""
        if self.kind == "vector":
            pieces = [self._numbers(entry, observation).ravel() for entry in self._entries]
            return np.concatenate(pieces)[None, None]
        if self.kind != "grid":
            return self._channels_first(self._entries[0], self._entries[0].pixels(observation))
        pieces = [self._channels_first(entry, self._numbers(entry, observation)) for entry in self._grids]
        for entry in self._others:
            numbers = entry.numbers(observation).reshape(-1, 1, 1)
            pieces.append(np.broadcast_to(numbers, (len(numbers), *pieces[0].shape[1:])))
        return np.concatenate(pieces)

    def _numbers(self, entry: Entry, observation: Any) -> Array:
        """An image among other entries is scaled here, as the network would scale it alone."""
        if len(self._entries) > 1 and entry.is_grid and entry.is_image(self._axis(entry)):
            return entry.pixels(observation) / np.float32(255)
        return entry.numbers(observation)

    def _channels_first(self, entry: Entry, array: Array) -> Array:
        if array.ndim > 2 and self._axis(entry) == "last":
            array = np.moveaxis(array, -1, -3)
        return array.reshape(-1, *array.shape[-2:])

    def observe(self, latest: Sequence[Array], settings: GameSettings) -> Array:
        """Return our observation of the latest results of `read`."""
        if self.kind == "screen":
            return observe([np.moveaxis(frame, 0, -1) for frame in latest], settings)
        pooled = latest[-1]
        if len(latest) > 1 and self.kind != "vector":
            pooled = (np.mean if settings.pool == "mean" else np.max)(list(latest), axis=0).astype(
                pooled.dtype
            )
        return pooled.reshape(settings.observation_shape)


_NEEDED = {
    "screen": "a screen, which is one image of bytes with 1 or 3 channels",
    "frames": "frames, which are one array of bytes with rows and columns",
    "grid": "a grid, which needs arrays with the same rows and columns",
}


def in_words(kind: str, channels: int, rows: int, columns: int) -> str:
    if kind == "vector":
        return f"vectors of {columns}"
    plural = "" if channels == 1 else "s"
    return (
        f"{'frames' if kind == 'frames' else kind + 's'} of {rows}x{columns} with {channels} channel{plural}"
    )
