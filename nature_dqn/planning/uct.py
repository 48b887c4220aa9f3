"""UCT (Kocsis and Szepesvári 2006). It knows nothing of Atari.

A node stands for a sequence of actions, which each simulation plays anew from the root. So chance in the
world, such as sticky actions, is averaged over.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .settings import SearchSettings


class Simulator(Protocol):
    def rewind(self) -> None:
        """Go back to the position that is being searched."""

    def step(self, action: int) -> tuple[float, bool]:
        """Return the reward, and whether the simulation ends here."""

    def rollout_action(self) -> int: ...


class Node:
    def __init__(self, actions: int) -> None:
        self.visits = [0] * actions
        self.totals = [0.0] * actions  # of the returns
        self.children: dict[int, Node] = {}

    @property
    def values(self) -> list[float]:
        """Each action's mean return; NaN if it is untried."""
        return [total / n if n else math.nan for total, n in zip(self.totals, self.visits, strict=True)]


def search(root: Node, simulator: Simulator, settings: SearchSettings, rng: np.random.Generator) -> int:
    """Grow the tree, and return the most visited action."""
    for _ in range(settings.simulations):
        simulator.rewind()
        _simulate(root, simulator, settings, rng)
    return _best(root.visits, rng)


def _simulate(node: Node, simulator: Simulator, settings: SearchSettings, rng: np.random.Generator) -> None:
    path = []
    ended = False
    is_new = False
    while not (ended or is_new):
        action = select(node, settings, rng)
        reward, ended = simulator.step(action)
        path.append((node, action, reward))
        is_new = action not in node.children
        if is_new:
            node.children[action] = Node(len(node.visits))
        node = node.children[action]
    value = 0.0 if ended else _rollout(simulator, settings)
    for parent, action, reward in reversed(path):
        value = reward + settings.discount * value
        parent.visits[action] += 1
        parent.totals[action] += value


def _rollout(simulator: Simulator, settings: SearchSettings) -> float:
    value = 0.0
    for depth in range(settings.horizon):
        reward, ended = simulator.step(simulator.rollout_action())
        value += settings.discount**depth * reward
        if ended:
            break
    return value


def select(node: Node, settings: SearchSettings, rng: np.random.Generator) -> int:
    """Return an untried action, or else that of the best value + c sqrt(ln N / n)."""
    if 0 in node.visits:
        untried = [action for action, visits in enumerate(node.visits) if visits == 0]
        return _any_of(untried, rng)
    log_total = math.log(sum(node.visits))
    bounds = [
        value + settings.exploration * math.sqrt(log_total / visits)
        for value, visits in zip(normalised(node.values, settings.values), node.visits, strict=True)
    ]
    return _best(bounds, rng)


def normalised(values: list[float], kind: str) -> list[float]:
    if kind == "raw":
        return values
    origin = min(values)
    unit = max(values) - origin
    if unit <= 1e-12 * abs(origin):  # equal but for rounding, which must not be blown up
        return [0.0] * len(values)
    if kind == "standardised":
        origin = sum(values) / len(values)
        unit = math.hypot(*(value - origin for value in values)) / math.sqrt(len(values))
    return [(value - origin) / unit for value in values]


def _best(scores: Sequence[float], rng: np.random.Generator) -> int:
    top = max(scores)
    tied = [action for action, score in enumerate(scores) if score == top]
    return _any_of(tied, rng)


def _any_of(actions: list[int], rng: np.random.Generator) -> int:
    return actions[int(rng.random() * len(actions))]
