"""Keras models that are no chain of our layers play as they are."""

import keras
import numpy as np
import pytest
from formats.samples import STATES, VECTORS, assert_gives, with_layers
from keras import layers

import nature_dqn as dqn
from nature_dqn.cli.main import main

pytestmark = pytest.mark.usefixtures("in_process")
SCREENS = STATES.transpose(0, 2, 3, 1).astype("float32")


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


def residual(rescales=False):
    top = frames = keras.Input((84, 84, 4))
    if rescales:
        top = layers.Rescaling(1 / 255)(top)
    top = layers.SeparableConv2D(3, 8, 4, activation="gelu")(top)
    block = keras.Sequential(
        [layers.Conv2D(3, 3, padding="same"), layers.BatchNormalization(), layers.Conv2D(3, 1)]
    )
    top = layers.Add()([top, block(top)])
    pooled = layers.Concatenate()([layers.GlobalAveragePooling2D()(top), layers.GlobalMaxPooling2D()(top)])
    model = keras.Model(frames, layers.Dense(4)(layers.Dropout(0.5)(pooled)))
    model(SCREENS / (1 if rescales else 255), training=True)  # this moves the normalization's statistics
    return model


@pytest.mark.parametrize(("name", "rescales"), [("model.keras", False), ("model.h5", True)])
def test_a_residual_model(tmp_path, name, rescales):
    model = residual(rescales)
    model.save(tmp_path / name)
    assert_gives(tmp_path / name, np.asarray(model(SCREENS / (1 if rescales else 255))))


@pytest.mark.slow
def test_hints_and_commands(tmp_path, capsys):
    model = residual()
    model.save(path := tmp_path / "model.keras")
    assert_gives(
        path, np.asarray(model(SCREENS[..., ::-1] / 100)), frame_order="newest-first", input_scale=0.01
    )
    with pytest.raises(dqn.InputError, match="strides.*does not apply"):
        dqn.load_network(path, strides="4")
    assert main(["inspect", str(path)]) == 0
    assert "as it is" in capsys.readouterr().out
    assert main(["convert", str(path), str(tmp_path / "ours.h5")]) == 0
    assert_gives(tmp_path / "ours.h5", np.asarray(model(SCREENS / 255)))
    assert main(["convert", str(path), str(tmp_path / "model.onnx")]) == 2
    assert main(f"eval {path} --game breakout --episodes 1 --max-frames 100".split()) == 0


def test_a_recurrent_actor_and_critic_of_vectors(tmp_path):
    window = keras.Input((2, 2))
    hidden = layers.GRU(3)(window)
    model = keras.Model(window, [layers.Dense(1)(hidden), layers.Dense(2, activation="softmax")(hidden)])
    model.save(tmp_path / "model.keras")
    network = dqn.load_network(tmp_path / "model.keras")
    assert network.architecture.head.policy
    np.testing.assert_allclose(network.q_values(VECTORS), model(VECTORS.reshape(4, 2, 2))[1], atol=1e-5)


def test_a_model_of_keras_2(tmp_path):
    """A ReLU whose ceiling is never reached is no layer of ours, but gives the recorded Q-values."""
    name = "keras2.2_channels_last_model.h5"
    capped = {"class_name": "ReLU", "config": {"name": "capped", "max_value": 1e6}}
    assert_gives(with_layers(name, tmp_path, lambda stored: stored.insert(2, capped)), name)


def test_a_model_with_code_is_refused(tmp_path):
    model = keras.Sequential(
        [keras.Input((4,)), layers.Dense(3), layers.Lambda(lambda x: x * x), layers.Dense(2)]
    )
    model.save(tmp_path / "model.keras")
    with pytest.raises(dqn.InputError, match="Lambda, which holds code"):
        dqn.load_network(tmp_path / "model.keras")


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_an_adapted_normalization_and_a_product_that_is_no_mask(tmp_path, name):
    vectors = keras.Input((4,))
    normalization = layers.Normalization()
    normalization.adapt(3 * VECTORS + 1)
    for outputs in (
        layers.Dense(2)(normalization(vectors)),
        layers.Multiply()([vectors, layers.Dense(4)(vectors)]),
    ):
        model = keras.Model(vectors, outputs)
        model.save(tmp_path / name)
        assert_gives(tmp_path / name, np.asarray(model(VECTORS)), VECTORS)
