"""Finds an index in proportion to its mass, in logarithmic time."""

import numpy as np

from nature_dqn.arrays import Floats, Ints
from nature_dqn.machine.compiling import kernel

ROOT = 1  # node n's children are 2n and 2n + 1, and the leaves are the second half of the nodes


class SumTree:
    """Sums are always recomputed from their children, so the leaves alone fix the whole tree."""

    def __init__(self, size: int) -> None:
        leaf_count = 1 << (size - 1).bit_length()  # rounded up to a power of two
        self._nodes = np.zeros(2 * leaf_count)
        self.leaves = self._nodes[leaf_count:]

    @property
    def total(self) -> float:
        return float(self._nodes[ROOT])

    def set(self, indices: Ints, masses: Floats) -> None:
        self.leaves[indices] = masses
        _add_up(self._nodes, indices)

    def find(self, masses: Floats) -> Ints:
        """Return, for each of `masses`, the first leaf at which the running sum exceeds it."""
        return _descend(self._nodes, masses)


@kernel
def _add_up(nodes: Floats, changed_leaves: Ints) -> None:
    first_leaf = len(nodes) // 2
    for leaf in changed_leaves:
        node = (first_leaf + leaf) // 2
        while node >= ROOT:
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1]
            node //= 2


@kernel
def _descend(nodes: Floats, masses: Floats) -> Ints:
    first_leaf = len(nodes) // 2
    leaves = np.empty(len(masses), np.int64)
    for sample, mass in enumerate(masses):
        node = ROOT
        while node < first_leaf:
            left = 2 * node
            right = left + 1
            if mass < nodes[left] or nodes[right] == 0:  # rounding must not lead to an empty leaf
                node = left
            else:
                mass -= nodes[left]
                node = right
        leaves[sample] = node - first_leaf
    return leaves
