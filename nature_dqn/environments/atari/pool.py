"""The last few screens, of which an observation is made.

They are kept as palette indices, which the emulator hands over thirty times faster than RGB. It does not
publish its palette, so each colour is read off the RGB screen when it first appears.
"""

import numpy as np

from nature_dqn.arrays import Array, Bytes, StateDict
from nature_dqn.settings import GameSettings

from .emulator import Emulator
from .observers import observer_for, shows_unknown_colour
from .preprocessing import observe


class Pool:
    def __init__(self, emulator: Emulator, settings: GameSettings) -> None:
        self._emulator = emulator
        ale = emulator.ale
        self._settings = settings
        self._size = 1 if settings.pool == "none" else settings.pool_frames
        self._screens = np.stack([ale.getScreen()] * max(self._size, 2))
        self._slots = list(self._screens)
        self._newest = 0
        self._held = 0  # screens since the pool was cleared
        self._palette = np.zeros((256, 3), np.uint8)
        self._is_known = np.zeros(256, np.bool_)
        self._observer = observer_for(self._screens, settings)
        self._learn_colours(self._slots[0], ale.getScreenRGB())

    def clear(self) -> None:
        self._held = 0

    def capture(self) -> None:
        """Add the emulator's screen."""
        previous = self._slots[self._newest]
        self._newest = (self._newest + 1) % len(self._slots)
        self._held += 1
        screen = self._slots[self._newest]
        self._emulator.ale.getScreen(screen)
        if shows_unknown_colour(screen, previous, self._is_known):
            self._learn_colours(screen, self._emulator.ale.getScreenRGB())

    def observation(self) -> Array:
        if self._settings.vectors:
            return self._emulator.ale.getRAM().astype(np.float32)[None]
        if self._observer is None:
            return observe(self.frames(), self._settings)
        older = 1 - self._newest if self._held > 1 and self._size > 1 else self._newest
        return self._observer.observe(older, self._newest)

    def frames(self) -> list[Bytes]:
        """Return the pooled frames in RGB, oldest first."""
        ages = reversed(range(min(self._held, self._size)))
        return [self._palette.take(self._slots[self._newest - age], axis=0) for age in ages]

    def state(self) -> StateDict:
        return {
            "screens": self._screens.copy(),
            "newest": self._newest,
            "held": self._held,
            "colour_indices": np.flatnonzero(self._is_known),
            "colours": self._palette[self._is_known],
        }

    def restore(self, state: StateDict) -> None:
        self._screens[:] = state["screens"]
        self._newest = state["newest"]
        self._held = state["held"]
        if not self._is_known[state["colour_indices"]].all():
            self._learn_colours(state["colour_indices"], state["colours"])

    def _learn_colours(self, indices: Bytes, colours: Bytes) -> None:
        self._palette[indices] = colours
        self._is_known[indices] = True
        if self._observer is not None:
            self._observer.set_colours(np.flatnonzero(self._is_known), self._palette[self._is_known])
