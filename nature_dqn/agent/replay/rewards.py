"""The reward that is learned from: clamped as in 2015, and then passed through a reward rule.

A rule returns a number. It is called once for each transition, in order, and names what it wants:

    reward, raw_reward        after and before clamping
    state, action, next_state
    step, rng

Logged scores are the environment's own, whatever the rule returns.
"""

import math
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.parts.plugged import Kind, Plugged

REWARD_RULE = Kind("reward_rule", ("reward", "raw_reward", "state", "action", "next_state", "step"))


def as_clamped(reward: float) -> float:
    return reward


class Rewards:
    """With `rescale`, stored rewards are later divided by `scale`, the largest clamped one so far."""

    def __init__(self, lowest: float, highest: float, rescale: bool, rule: Plugged) -> None:
        self._lowest = lowest
        self._highest = highest
        self._rescale = rescale
        self.rule = rule
        self.scale = 1.0

    def clamped(self, raw_reward: float) -> float:
        reward = min(max(raw_reward, self._lowest), self._highest)
        if self._rescale:
            self.scale = max(self.scale, reward)
        return reward

    def to_learn_from(self, raw_reward: float, **transition: Any) -> float:
        result = self.rule(reward=self.clamped(raw_reward), raw_reward=raw_reward, **transition)
        try:
            if math.isfinite(result):
                return float(result)
        except TypeError:
            pass
        raise InputError(f"{self.rule.name} must return one finite number, not {result!r:.80}")
