"""The 2015 network as a user would write it in Keras, to be timed beside the built-in one."""

import keras
from keras import layers


def nature(input_shape: tuple[int, ...], actions: int) -> keras.Model:
    states = keras.Input(input_shape)
    top = layers.ZeroPadding2D(1)(states)
    top = layers.Conv2D(32, 8, strides=4, activation="relu")(top)
    top = layers.Conv2D(64, 4, strides=2, activation="relu")(top)
    top = layers.Conv2D(64, 3, activation="relu")(top)
    top = layers.Dense(512, "relu")(layers.Flatten()(top))
    return keras.Model(states, layers.Dense(actions)(top))
