"""Implicit quantile networks (Dabney et al. 2018), as a Keras model and a loss.

python examples/iqn.py [STEPS]
"""

import sys

import keras
import numpy as np
from keras import layers, ops

import nature_dqn as dqn


class IQN(keras.Model):
    def __init__(self, input_shape, actions):
        super().__init__()
        self.torso = layers.Dense(64, "relu")
        self.embedding = layers.Dense(64, "relu")
        self.head = keras.Sequential([layers.Dense(128, "relu"), layers.Dense(actions)])
        self.seeds = keras.random.SeedGenerator()

    def call(self, states):
        """Q is the mean of 32 evenly spaced quantiles."""
        return ops.mean(self.quantiles(states, (ops.arange(32, dtype="float32")[None] + 0.5) / 32), axis=1)

    def quantiles(self, states, levels):
        """Return (N, levels, actions)."""
        cosines = ops.cos(np.pi * levels[:, :, None] * ops.arange(1, 65, dtype="float32"))
        return self.head(self.torso(states)[:, None] * self.embedding(cosines))

    def sample(self, states, actions):
        """Return 8 random levels for each state, and its action's quantiles at those."""
        levels = keras.random.uniform((states.shape[0], 8), seed=self.seeds)
        return levels, ops.take_along_axis(self.quantiles(states, levels), actions[:, None, None], 2)[..., 0]


def quantile_regression(model, target_model, batch):
    best = ops.argmax(ops.where(batch.next_masks, target_model(batch.next_states), -np.inf), axis=1)
    _, next_quantiles = target_model.sample(batch.next_states, best)
    targets = batch.returns[:, None] + batch.discounts[:, None] * next_quantiles
    levels, quantiles = model.sample(batch.states, batch.actions)
    errors = targets[:, None, :] - quantiles[:, :, None]
    huber = ops.where(ops.abs(errors) <= 1, errors**2 / 2, ops.abs(errors) - 0.5)
    asymmetry = ops.where(errors < 0, 1 - levels[:, :, None], levels[:, :, None])
    return ops.sum(ops.mean(asymmetry * huber, axis=2), axis=1)


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "50k"
    run = dqn.train(env="CartPole-v1", preset="control", network=IQN, loss=quantile_regression, steps=steps)
    print("Mean score", dqn.evaluate(run).mean)
