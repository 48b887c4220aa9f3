"""Shrink and perturb (Ash and Adams 2020) with a reset of the optimizer, as a callback on updates.

python examples/shrink_and_perturb.py [STEPS]
"""

import sys

import numpy as np

import nature_dqn as dqn


class ShrinkAndPerturb:
    """Every so many updates, moves the weights a part of the way to fresh ones."""

    events = ["update"]

    def __init__(self, every: int = 10_000, keep: float = 0.8) -> None:
        self.every = every
        self.keep = keep

    def __call__(self, event: dqn.Event, rng: np.random.Generator) -> None:
        if event.update % self.every == 0:
            weights = event.learner.get_weights()
            event.learner.set_weights([self.keep * w + (1 - self.keep) * fresh(w, rng) for w in weights])
            event.learner.reset_optimizer()


def fresh(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """He's initial weights, whose biases are zero."""
    if weights.ndim == 1:
        return np.zeros_like(weights)
    return rng.normal(0, np.sqrt(2 / weights[0].size), weights.shape)


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "50k"
    run = dqn.train(env="CartPole-v1", preset="control", callbacks=[ShrinkAndPerturb()], steps=steps)
    print("Mean score", dqn.evaluate(run).mean)
