"""Boltzmann exploration, as a policy: each action's chance is in proportion to exp(Q / temperature).

python examples/boltzmann.py [STEPS]
"""

import sys
from functools import partial

import numpy as np

import nature_dqn as dqn


def boltzmann(q: np.ndarray, rng: np.random.Generator, temperature: float = 1.0) -> int:
    """An illegal action's Q is -inf, so its chance is 0."""
    preferences = np.exp((q.astype(np.float64) - q.max()) / temperature)
    return int(rng.choice(len(q), p=preferences / preferences.sum()))


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "50k"
    policy = partial(boltzmann, temperature=0.5)
    run = dqn.train(env="CartPole-v1", preset="control", name="boltzmann", policy=policy, steps=steps)
    print("Mean score", dqn.evaluate(run).mean)
