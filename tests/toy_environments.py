"""Environments that tests describe in a line or two."""

import gymnasium
import numpy as np
from gymnasium import spaces

# A run on a small task that passes through every phase in a fraction of a second.
QUICK = {
    "preset": "control",
    "steps": 60,
    "learn_start": 20,
    "n_step": 1,
    "batch_size": 8,
    "validation_size": 10,
    "eval_every": 0,
    "threads": 1,
    "quiet": True,
}


class Scripted(gymnasium.Env):
    """`see(t)` is the observation after t steps of an episode, and `info(t)` its info."""

    def __init__(self, space=None, see=None, length=3, actions=None, info=None, reward=1.0, truncates=False):
        self.observation_space = spaces.Box(0, 1e6, (1,)) if space is None else space
        self.action_space = spaces.Discrete(2) if actions is None else actions
        self.see = see or (lambda t: np.array([t], np.float32))
        self.info = info or (lambda t: {})
        self.length, self.reward, self.truncates = length, reward, truncates
        self.taken, self.closings = [], 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.see(0), self.info(0)

    def step(self, action):
        assert self.action_space.contains(action) and not self.closings
        self.taken.append((self.t, action))
        self.t += 1
        is_over = self.t == self.length
        reward = self.reward(self.t, action) if callable(self.reward) else self.reward
        return (
            self.see(self.t),
            reward,
            is_over and not self.truncates,
            is_over and self.truncates,
            self.info(self.t),
        )

    def close(self):
        self.closings += 1


def stored(run):
    """Return all of a run's transitions as one batch."""
    import nature_dqn as dqn

    (batch,) = dqn.load_replay(run, batch_size=65_536)
    return batch
