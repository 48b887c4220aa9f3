"""Policies: how an action is chosen in training.

A policy returns an action's index. It names the arguments that it wants:

    q          the Q-values of this state, -inf where an action is illegal
    ask_q      a function that returns them, for a policy that does not always need them
    legal      the indices of the legal actions
    state      (channels, rows, columns)
    epsilon    the schedule's ε
    step       the steps so far
    rng        a random generator
"""

from collections.abc import Callable, Sequence

from nature_dqn.arrays import Floats
from nature_dqn.parts.plugged import Kind
from nature_dqn.randomness import Random

POLICY = Kind("policy", ("q", "ask_q", "legal", "state", "epsilon", "step"))


def epsilon_greedy(ask_q: Callable[[], Floats], legal: Sequence[int], epsilon: float, rng: Random) -> int:
    """Choose uniformly with chance ε, else greedily, with ties broken at random."""
    if rng.random() < epsilon:
        return legal[int(rng.integers(len(legal)))]
    q = ask_q().tolist()
    max_q = max(q)
    best = [action for action, value in enumerate(q) if value == max_q]
    return best[rng.integers(len(best))]  # as in 2015, this draws even without a tie
