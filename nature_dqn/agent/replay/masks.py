"""The legal actions of each slot, as bits. Nothing is stored until an environment gives its first mask."""

import numpy as np

from nature_dqn.arrays import Bools, Bytes, Ints, StateDict


class MaskStore:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._actions = 0
        self._illegal: Bytes | None = (
            None  # zeros mean that all are legal, and untouched zeros take no memory
        )

    def set(self, place: int, mask: Bools | None) -> None:
        if mask is not None and self._illegal is None:
            self._allocate(len(mask))
        if self._illegal is not None:
            self._illegal[place] = 0 if mask is None else np.packbits(~mask)

    def _allocate(self, actions: int) -> Bytes:
        self._actions = actions
        self._illegal = np.zeros((self._capacity, (actions + 7) // 8), np.uint8)
        return self._illegal

    def at(self, places: Ints) -> Bools | None:
        if self._illegal is None:
            return None
        legal: Bools = np.unpackbits(self._illegal[places], axis=-1, count=self._actions) == 0
        return legal

    def state(self, used: int) -> StateDict | None:
        if self._illegal is None:
            return None
        return {"actions": self._actions, "illegal": self._illegal[:used].copy()}

    def restore(self, state: StateDict | None) -> None:
        if state:
            self._allocate(state["actions"])[: len(state["illegal"])] = state["illegal"]
