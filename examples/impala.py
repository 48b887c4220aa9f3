"""The residual network of IMPALA (Espeholt et al. 2018), without its LSTM, as a Keras model.

python examples/impala.py [STEPS]
"""

import sys

import keras
from keras import layers

import nature_dqn as dqn


def residual_block(bottom, filters):
    top = layers.Conv2D(filters, 3, padding="same")(layers.ReLU()(bottom))
    top = layers.Conv2D(filters, 3, padding="same")(layers.ReLU()(top))
    return bottom + top


def impala(input_shape, actions):
    top = states = keras.Input(input_shape)
    for filters in (16, 32, 32):
        top = layers.Conv2D(filters, 3, padding="same")(top)
        top = layers.MaxPooling2D(3, strides=2, padding="same")(top)
        top = residual_block(residual_block(top, filters), filters)
    top = layers.Flatten()(layers.ReLU()(top))
    top = layers.Dense(256, "relu")(top)
    return keras.Model(states, layers.Dense(actions)(top))


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "100k"
    run = dqn.train(game="pong", preset="laptop", network=impala, steps=steps)
    print("Mean score", dqn.evaluate(run).mean)
