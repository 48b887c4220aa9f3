"""The actor keeps the state and asks a policy for actions, in training, evaluation and planning alike."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from nature_dqn.arrays import Array, Bools, Floats, StateDict
from nature_dqn.errors import InputError, RunError
from nature_dqn.parts.plugged import Plugged
from nature_dqn.randomness import Random

from .history import History
from .policies import POLICY, epsilon_greedy

QValues = Callable[[Array], Floats]  # from (N, channels, rows, columns) states to (N, actions)


class Choice(NamedTuple):
    action: int
    max_q: float | None = None  # None unless the policy asked the network


class Actor:
    """Without a `policy` it is ε-greedy, and draws from `rng`."""

    def __init__(
        self, q_values: QValues, actions: int, history: History, rng: Random, policy: Plugged | None = None
    ) -> None:
        self.history = history
        self._q_values = q_values
        self._every_action = range(actions)
        self._policy = policy or POLICY.built_in(epsilon_greedy, rng)

    def observe(self, observation: Array) -> None:
        self.history.push(observation)

    def forget(self) -> None:
        """Start the next state afresh, as after a terminal."""
        self.history.clear()

    def choose(self, epsilon: float, mask: Bools | None = None, step: int = 0) -> Choice:
        state = self.history.frames
        legal: Sequence[int] = self._every_action if mask is None else np.flatnonzero(mask).tolist()
        max_q = None

        def ask_q() -> Floats:
            nonlocal max_q
            q: Floats = self._q_values(state[None])[0]
            if not math.isfinite(sum(q.tolist())):
                raise RunError("the Q-values are no longer finite: the network has diverged")
            if mask is not None:
                q = np.where(mask, q, -np.inf)
            max_q = max(q.tolist())
            return q

        q = ask_q() if "q" in self._policy.asked else None
        action = self._policy(q=q, ask_q=ask_q, legal=legal, state=state, epsilon=epsilon, step=step)
        if getattr(action, "ndim", 0) or action not in legal:
            raise InputError(f"{self._policy.name} chose {action!r}, and the legal actions are {list(legal)}")
        return Choice(int(action), max_q)

    def fork(self) -> Self:
        """Return an actor that has seen the same, and from now on sees for itself."""
        fork = copy.copy(self)
        fork.history = copy.copy(self.history)
        return fork

    def state(self) -> StateDict:
        history = self.history
        return {"frames": history.frames, "is_empty": history.is_empty, "policy": self._policy.state()}

    def restore(self, state: StateDict) -> None:
        self.history.frames = state["frames"]
        self.history.is_empty = state["is_empty"]
        self._policy.restore(state["policy"])
