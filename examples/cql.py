"""Conservative Q-learning (Kumar et al. 2020), as a loss: a new network learns from another run's replay.

python examples/cql.py [STEPS]
"""

import sys

import numpy as np
from keras import ops

import nature_dqn as dqn

ALPHA = 1.0  # the weight of the conservative term
EPOCHS, UPDATES_PER_COPY = 30, 100


def at(q, actions):
    return ops.take_along_axis(q, actions[:, None], axis=1)[:, 0]


def cql(model, target_model, batch):
    """Double Q-learning, plus a term that lowers the actions that the data does not take."""
    best = ops.argmax(ops.where(batch.next_masks, model(batch.next_states), -np.inf), axis=1)
    targets = batch.returns + batch.discounts * at(target_model(batch.next_states), best)
    q = model(batch.states, training=True)
    errors = targets - at(q, batch.actions)
    huber = ops.where(ops.abs(errors) <= 1, errors**2 / 2, ops.abs(errors) - 0.5)
    gap = ops.logsumexp(ops.where(batch.masks, q, -np.inf), axis=1) - at(q, batch.actions)
    return huber + ALPHA * gap, errors


if __name__ == "__main__":
    run = dqn.train(env="CartPole-v1", preset="control", steps=sys.argv[1] if sys.argv[1:] else "20k")
    data = dqn.load_replay(run, batch_size=64, shuffle=True)
    learner = dqn.create_learner(actions=2, preset="control", loss=cql, history=1, height=1, width=4)
    for _ in range(EPOCHS):
        for batch in data:
            learner.learn(*batch)
            if learner.updates % UPDATES_PER_COPY == 0:
                learner.copy_to_target()
    print("Mean score", dqn.evaluate(learner, env="CartPole-v1").mean)
