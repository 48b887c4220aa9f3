"""Finds an index in proportion to its mass, in logarithmic time."""

import math

import numpy as np

from nature_dqn.arrays import Floats, Ints

FAN_OUT = 32  # wide, because a level costs a few NumPy calls whatever its width


class SumTree:
    """Sums are always recomputed from their children, so the leaves alone fix the whole tree."""

    def __init__(self, size: int) -> None:
        self._levels: list[Floats] = []  # leaves first; each is (nodes above, FAN_OUT)
        while not self._levels or size > 1:
            size = math.ceil(size / FAN_OUT)
            self._levels.append(np.zeros((size, FAN_OUT)))
        self.leaves = self._levels[0].reshape(-1)

    @property
    def total(self) -> float:
        return float(self._levels[-1].sum())

    def set(self, indices: Ints, masses: Floats) -> None:
        self.leaves[indices] = masses
        for below, above in zip(self._levels, self._levels[1:], strict=False):
            indices = indices // FAN_OUT
            if len(indices) > len(below):
                indices = np.unique(indices)
            above.reshape(-1)[indices] = below[indices].sum(axis=1)

    def find(self, masses: Floats) -> Ints:
        """Return, for each of `masses`, the first leaf at which the running sum exceeds it."""
        each = np.arange(len(masses))
        nodes = np.zeros(len(masses), np.int64)
        sums = np.zeros((len(masses), FAN_OUT + 1))
        for level in reversed(self._levels):
            np.cumsum(level[nodes], axis=1, out=sums[:, 1:])
            masses = np.minimum(masses, np.nextafter(sums[:, -1], 0))  # rounding must not reach an empty leaf
            children = (sums > masses[:, None]).argmax(axis=1) - 1
            masses = masses - sums[each, children]
            nodes = nodes * FAN_OUT + children
        return nodes
