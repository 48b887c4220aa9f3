"""Keras models and losses as a user writes them. Other processes import them by name."""

import keras
import numpy as np
from keras import layers, ops


def Stock(input_shape, actions, units=8, atoms=0):  # noqa: N802  The capital must survive as a setting
    states = keras.Input(input_shape)
    hidden = layers.Dense(units, "relu", name="hidden")(layers.Flatten()(states))
    hidden = layers.Dropout(0.2)(layers.BatchNormalization()(hidden))
    if atoms:
        return keras.Model(states, layers.Reshape((actions, atoms))(layers.Dense(actions * atoms)(hidden)))
    return keras.Model(states, layers.Dense(actions)(hidden))


class Subclassed(keras.Model):
    def __init__(self, input_shape, actions, units=8):
        super().__init__()
        self.hidden = layers.Dense(units, "relu", name="hidden")
        self.dropout = layers.Dropout(0.2)
        self.q = layers.Dense(actions)

    def call(self, states, training=False):
        return self.q(self.dropout(self.hidden(states), training=training))


def Squared(model, target_model, batch, factor=0.5):  # noqa: N802
    """With the usual factor, this is the built-in squared loss."""
    next_q = ops.where(batch.next_masks, target_model(batch.next_states), -np.inf)
    targets = batch.returns + batch.discounts * ops.max(next_q, axis=1)
    q = model(batch.states, training=True)
    errors = targets - ops.take_along_axis(q, batch.actions[:, None], axis=1)[:, 0]
    return factor * errors**2, errors


def of_mean_quantile(model, target_model, batch):
    targets = batch.returns + batch.discounts * ops.max(ops.mean(target_model(batch.next_states), 2), 1)
    q = ops.mean(model(batch.states, training=True), axis=2)
    return (targets - ops.take_along_axis(q, batch.actions[:, None], axis=1)[:, 0]) ** 2
