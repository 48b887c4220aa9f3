"""A bonus for rare states (Strehl and Littman 2008), as a reward rule. Logged scores do not include it.

python examples/count_bonus.py [STEPS]
"""

import math
import sys
from collections import Counter

import numpy as np

import nature_dqn as dqn


class CountBonus:
    """Adds scale / sqrt(visits to the next state). States that round to the same numbers count as one."""

    def __init__(self, scale: float = 0.1, decimals: int = 1) -> None:
        self.scale = scale
        self.decimals = decimals
        self.visits: Counter[bytes] = Counter()

    def __call__(self, reward: float, next_state: np.ndarray) -> float:
        cell = (next_state.round(self.decimals) + 0).tobytes()  # adding 0 turns -0.0 into 0.0
        self.visits[cell] += 1
        return reward + self.scale / math.sqrt(self.visits[cell])

    def state(self) -> Counter[bytes]:
        return self.visits

    def restore(self, state: Counter[bytes]) -> None:
        self.visits = state


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "50k"
    rule = CountBonus(scale=1, decimals=2)
    run = dqn.train(env="MountainCar-v0", preset="control", name="count bonus", reward_rule=rule, steps=steps)
    print("Mean score", dqn.evaluate(run).mean)
