"""An auxiliary task: beside the Q-values, the network predicts how each action changes the state.

python examples/auxiliary_loss.py [STEPS]
"""

import sys

import keras
import numpy as np
from keras import layers, ops

import nature_dqn as dqn

WEIGHT = 1.0  # of the auxiliary loss


def two_heads(input_shape, actions):
    (features,) = input_shape
    states = keras.Input(input_shape)
    hidden = layers.Dense(128, "relu")(layers.Dense(128, "relu")(states))
    changes = layers.Reshape((actions, features))(layers.Dense(actions * features, name="changes")(hidden))
    return keras.Model(states, {"q": layers.Dense(actions, name="q")(hidden), "changes": changes})


def q_learning_and_prediction(model, target_model, batch):
    next_q = ops.where(batch.next_masks, target_model(batch.next_states)["q"], -np.inf)
    targets = batch.returns + batch.discounts * ops.max(next_q, axis=1)
    outputs = model(batch.states, training=True)
    errors = targets - ops.take_along_axis(outputs["q"], batch.actions[:, None], axis=1)[:, 0]

    predicted = ops.take_along_axis(outputs["changes"], batch.actions[:, None, None], axis=1)[:, 0]
    misses = ops.mean((batch.states + predicted - batch.next_states) ** 2, axis=1)
    misses = ops.where(batch.discounts > 0, misses, 0.0)  # a terminal has no next state to predict
    return errors**2 / 2 + WEIGHT * misses, errors  # priorities follow the TD errors alone


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "50k"
    parts = {"network": two_heads, "loss": q_learning_and_prediction}
    run = dqn.train(env="CartPole-v1", preset="control", steps=steps, **parts)
    print("Mean score", dqn.evaluate(run).mean)
