"""Keras models that the user wrote, through `Model`, the backend and the weights file."""

import json
import pickle
import random
import threading
from dataclasses import replace

import h5py
import keras
import numpy as np
import pytest
from keras import layers, ops
from support import DATA

from nature_dqn.agent.backend import create_backend, quickest_backend
from nature_dqn.errors import InputError
from nature_dqn.formats.keras.writer import write_keras
from nature_dqn.loading import open_model
from nature_dqn.network.architecture import Head
from nature_dqn.network.weights_file import read_model, save_model
from nature_dqn.runs import layer_log
from nature_dqn.settings import SolverSettings
from nature_dqn_backends.keras import model_from_config, model_from_function, to_keras

SHAPE = (2, 6, 5)
RNG = np.random.default_rng(0)
STATES = RNG.integers(256, size=(4, *SHAPE), dtype=np.uint8)
IMAGES = np.float32(STATES.transpose(0, 2, 3, 1)) / 255
FILTER = np.eye(3)[[0, 2, 1, 2]]
INPUTS = STATES, FILTER, FILTER[:, :, None] * RNG.normal(size=(4, 3, 1)), RNG.uniform(0.5, 1, 4)


def residual(input_shape, actions):
    inputs = keras.Input(input_shape)
    top = layers.Conv2D(4, 3, padding="same", activation="relu")(inputs)
    top = top + layers.BatchNormalization(momentum=0.5)(layers.Conv2D(4, 3, padding="same")(top))
    top = ops.reshape(top, (-1, 30, 4))
    top = layers.MultiHeadAttention(2, 3, dropout=0.1)(top, top)[:, ::2]
    top = layers.Dense(8, "relu", name="features")(layers.Dropout(0.3)(layers.Flatten()(top)))
    outputs = [layers.Dense(5, name="unused")(top), layers.Dense(actions, name="q")(top)]
    return keras.Model(inputs, outputs)


def sequential(input_shape, actions):
    return keras.Sequential([layers.Flatten(), layers.Dense(8, "tanh"), layers.Dense(actions)])


class Subclassed(keras.Model):
    def __init__(self, input_shape, actions, **options):
        super().__init__(**options)
        self.hidden = layers.Dense(8, "relu")
        self.dropout = layers.Dropout(0.5)
        self.last = layers.Dense(actions)

    def call(self, inputs, training=False):
        top = self.hidden(ops.reshape(inputs, (inputs.shape[0], -1)))
        return {"q": self.last(self.dropout(top, training=training)), "hidden": ops.sum(top)}


def ending_in(*last):
    return lambda shape, actions: keras.Sequential([keras.Input(shape), layers.Flatten(), *last])


def made(function, seed=0, head=Head(3)):  # noqa: B008
    return model_from_function(function, "mine:network", SHAPE, head, seed=seed)


def started(model, **settings):
    backend = create_backend(model.architecture, SolverSettings(**{"backend": "keras"} | settings))
    backend.set_weights(model.weights)
    backend.set_weights(model.weights, "target")
    return backend


def named(model, weights):
    return replace(model, weights=weights).named_weights


@pytest.fixture(scope="module")
def stock():
    return made(residual)


def test_a_step_is_that_of_keras_itself():
    def network(shape, actions):
        options = {"kernel_regularizer": keras.regularizers.L2(0.1), "kernel_constraint": "non_neg"}
        return ending_in(layers.Dense(8, "tanh"), layers.BatchNormalization(), layers.Dense(3, **options))(
            shape, actions
        )

    model = made(network)
    backend = started(model, optimizer="sgd", loss="euclidean")
    target = np.float32(RNG.normal(size=(4, 3)))
    total = backend.update(STATES, np.ones((4, 3)), target[:, :, None], INPUTS[3], 0.1).total

    plain = to_keras(model)
    plain.compile(keras.optimizers.SGD(0.1), lambda y, q: ops.sum((y - q) ** 2, axis=1) / 2)
    assert total == pytest.approx(float(plain.train_on_batch(IMAGES, target, INPUTS[3])), rel=1e-5)
    for ours, theirs in zip(backend.get_weights(), plain.get_weights(), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)
    assert backend.outputs(STATES)[..., 0] == pytest.approx(np.array(plain(IMAGES)), abs=1e-5)


def test_the_seed_alone_decides_the_model(stock):
    layers.Dense(1)  # moves Keras's counter of names
    random.seed(5)
    again = made(residual)
    assert random.random() == random.Random(5).random()
    assert again.architecture == stock.architecture
    np.testing.assert_equal(again.weights, stock.weights)
    other = made(residual, seed=1).named_weights
    for name in ("conv2d.weight", "dropout.seed_generator_state"):
        assert not np.array_equal(other[name], stock.named_weights[name])


def test_only_an_update_advances_dropout_and_statistics_and_resuming_is_exact(stock):
    plain = started(stock)
    plain.update(*INPUTS, 0.01)
    after = named(stock, plain.get_weights())
    assert after["dropout.seed_generator_state"][1] == 1
    assert after["batch_normalization.moving_mean"].all()

    busy = started(stock, threads=2)
    assert np.array_equal(busy.outputs(STATES), busy.outputs(STATES))
    np.testing.assert_equal(busy.gradients(*INPUTS), busy.gradients(*INPUTS))
    busy.anticipate(STATES[::-1], *INPUTS[1:])
    busy.anticipate(*INPUTS)
    np.testing.assert_equal(busy.get_weights(), stock.weights)
    busy.update(*INPUTS, 0.01)
    np.testing.assert_equal(busy.get_weights(), plain.get_weights())

    busy.update(*INPUTS, 0.5)
    busy.set_weights(plain.get_weights())
    busy.set_optimizer_state(plain.get_optimizer_state())
    assert busy.update(*INPUTS, 0.01).total == plain.update(*INPUTS, 0.01).total
    np.testing.assert_equal(busy.get_weights(), plain.get_weights())

    # Copies take the statistics along, and leave the target its own random numbers.
    plain.blend_into_target(0.25)
    online = named(stock, plain.get_weights())
    target = named(stock, plain.get_weights("target"))
    mean = "batch_normalization.moving_mean"
    assert target[mean] == pytest.approx(online[mean] / 4)
    plain.copy_to_target()
    assert np.array_equal(plain.outputs(STATES, "target"), plain.outputs(STATES))
    assert named(stock, plain.get_weights("target"))["dropout.seed_generator_state"][1] == 0


def test_what_the_layer_log_needs(stock):
    backend = started(stock)
    architecture = stock.architecture
    tops = backend.activations(STATES)
    assert list(tops)[0] == "conv2d" and list(tops)[-1] == "features"
    assert tops["conv2d"].shape == (4, 4, 6, 5)
    plain = to_keras(stock)
    features = keras.Model(plain.input, plain.get_layer("features").output)(IMAGES)
    assert tops["features"] == pytest.approx(np.array(features), abs=1e-5)
    sizes = layer_log.sizes("gradient", architecture, backend.gradients(*INPUTS))
    assert set(sizes) == {column for column in layer_log.columns(architecture) if "gradient" in column}
    assert sizes["gradient_max_unused"] == 0 < sizes["gradient_max_conv2d"]


def test_a_stock_model_opens_without_its_function(stock, tmp_path):
    for model in stock, made(sequential):
        save_model(tmp_path / "w.h5", model)
        read = pickle.loads(pickle.dumps(read_model(tmp_path / "w.h5")))
        assert read.missing_code is None and read.architecture == model.architecture
        write_keras(tmp_path / "w.keras", model)
        outputs = keras.tree.flatten(keras.saving.load_model(tmp_path / "w.keras")(IMAGES))
        assert started(read).outputs(STATES)[..., 0] == pytest.approx(np.array(outputs[-1]), abs=1e-5)


def test_an_adapted_normalization_keeps_its_statistics():
    def network(shape, actions):
        normalization = layers.Normalization()
        normalization.adapt(IMAGES.reshape(4, -1))
        return ending_in(normalization, layers.Dense(actions))(shape, actions)

    model = made(network)
    assert model.architecture.config is not None
    # Normalized inputs have a mean of zero, and the bias starts at zero.
    assert started(model).outputs(STATES).mean(axis=0) == pytest.approx(0, abs=1e-5)


def relu(sums):
    return ops.clip(sums, 0, 0.1)


@pytest.mark.parametrize(
    "function",
    [
        Subclassed,
        lambda *both: ending_in(layers.Lambda(lambda x: 2 * x), layers.Dense(3))(*both),
        lambda *both: ending_in(layers.Dense(3, relu))(*both),
        lambda *both: ending_in(layers.Dense(3, kernel_initializer=lambda shape, dtype: ops.ones(shape)))(
            *both
        ),
    ],
)
def test_a_model_with_code_says_which_it_needs(function, tmp_path):
    model = made(function)
    save_model(tmp_path / "w.h5", model)
    read = read_model(tmp_path / "w.h5")
    assert read.missing_code == "mine:network"
    with pytest.raises(InputError, match="needs the code of mine:network"):
        started(read)
    sent = pickle.loads(pickle.dumps(read.with_code(function)))
    assert np.array_equal(started(sent).outputs(STATES), started(model).outputs(STATES))
    with pytest.raises(InputError, match="does not build the model that these weights are of"):
        started(read.with_code(sequential))


def test_a_function_that_cannot_be_pickled_says_so():
    lock = threading.Lock()
    with pytest.raises(InputError, match="mine:network cannot be sent to another process"):
        pickle.dumps(made(lambda *both: lock and Subclassed(*both)))


@pytest.mark.parametrize(
    "part",
    [
        {"module": "keras.layers", "class_name": "Lambda", "config": {}},
        {"class_name": "TFSMLayer", "config": {"filepath": "saved"}},
        {"module": "keras.layers", "class_name": "TorchModuleWrapper", "config": {}},
        {"module": "keras.layers", "class_name": "IntegerLookup", "config": {"vocabulary": "words.txt"}},
        {"module": "mine", "class_name": "Dense", "config": {}},
        {"module": None, "class_name": "Dense", "config": {}},
        {"module": "keras.layers", "class_name": "Dense", "registered_name": "mine>Dense", "config": {}},
        {"module": "keras.utils", "class_name": "function", "config": "get_file"},
        {"module": "keras.src.ops.numpy", "class_name": "KerasTensor", "config": {}},
        {"class_name": "__lambda__", "config": {"value": ""}},
    ],
)
def test_keras_never_sees_a_config_with_a_part_that_is_not_allowed(stock, part, monkeypatch):
    config = json.loads(stock.architecture.config)
    config["config"]["layers"][1]["config"]["activation"] = part
    monkeypatch.setattr(keras.Model, "from_config", lambda config: pytest.fail("Keras saw it"))
    with pytest.raises(InputError, match="holds code, names a file or is not part of Keras"):
        create_backend(
            replace(stock.architecture, config=json.dumps(config)), SolverSettings(backend="keras")
        )


def test_a_config_of_too_many_weights_is_refused_before_they_are_made():
    architecture = made(sequential).architecture
    config = architecture.config.replace('"units": 8', '"units": 1000000000')
    with pytest.raises(InputError, match="over the limit"):
        create_backend(replace(architecture, config=config), SolverSettings(backend="keras"))


class Unseeded(layers.Layer):
    def call(self, inputs, training=False):
        return keras.random.dropout(inputs, 0.5) if training else inputs


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda shape, actions: layers.Dense(3), "must return a keras.Model, not Dense"),
        (lambda shape, actions: residual((6, 5, 3), actions), r"one input of shape \(N, 6, 5, 2\)"),
        (lambda shape, actions: sequential(shape, 4), r"\(N, actions\), .* is \(3, 3\), not \(3, 4\)"),
        (lambda shape, actions: keras.Model(x := keras.Input(shape), [x + 1, x + 2]), "must be named q"),
        (lambda *both: ending_in(Unseeded(), layers.Dense(3))(*both), "without a seed"),
    ],
)
def test_a_wrong_model_is_refused(function, message):
    with pytest.raises(InputError, match=message):
        made(function)


def test_one_model_cannot_be_both_networks():
    model = Subclassed(SHAPE, 3)
    with pytest.raises(InputError, match="new layers at each call"):
        started(made(lambda shape, actions: model))


def test_only_the_keras_backend_takes_it(stock):
    assert quickest_backend(stock.architecture) == "keras"
    with pytest.raises(InputError, match="the filter backend cannot do a Keras model of your own"):
        started(stock, backend="filter")


def test_vectors_and_atoms():
    def network(shape, actions):
        assert shape == (10,)
        return keras.Sequential([layers.Dense(actions * 4), layers.Reshape((actions, 4))])

    model = model_from_function(network, "mine:network", (2, 1, 5), Head(3, 4, quantiles=True), vectors=True)
    states = np.float32(RNG.normal(size=(6, 2, 1, 5)))
    kernel, bias = model.weights
    expected = (states.reshape(6, 10) @ kernel + bias).reshape(6, 3, 4)
    assert started(model).outputs(states) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match=r"\(N, actions, atoms\)"):
        made(sequential, head=Head(3, 4))


@pytest.mark.parametrize(
    ("shape", "options", "as_it_takes"),
    [
        ((6, 5, 2), {"scale": 255}, lambda states: states.transpose(0, 2, 3, 1)),
        (
            (2, 6, 5),
            {"channels_first": True, "newest_first": True, "scale": 2, "offset": -1},
            lambda states: states[:, ::-1] / 127.5 - 1,
        ),
        ((2, 5), {"newest_first": True}, lambda states: states[:, ::-1, 0] / 255),
    ],
)
def test_another_programs_model_with_any_input(shape, options, as_it_takes):
    foreign = ending_in(layers.BatchNormalization(), layers.Dense(3))(shape, 3)
    foreign.compile("adam", "mse")
    foreign.set_weights([RNG.uniform(0.1, 1, weight.shape) for weight in foreign.weights])
    foreign.trainable = len(shape) == 3  # a frozen one must play too
    weights = {layer.name: layer.get_weights() for layer in foreign.layers}
    model = model_from_config(foreign.to_json(), weights, **options)
    states = STATES if len(shape) == 3 else STATES[:, :, :1]
    expected = np.array(foreign(np.float32(as_it_takes(states))))
    assert model.architecture.input_shape == states.shape[1:]
    assert started(model).outputs(states)[..., 0] == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "options"),
    [("tfkeras2.15_rescaling_model.h5", {"scale": 255}), ("keras2.2_channels_last_model.h5", {})],
)
def test_a_model_of_keras_2_agrees_with_our_reader(file, options):
    path = DATA / "legacy" / file
    with h5py.File(path) as stored:
        groups = stored["model_weights"].items()
        weights = {name: [group[key][()] for key in group.attrs["weight_names"]] for name, group in groups}
        model = model_from_config(stored.attrs["model_config"], weights, **options)
    states = np.load(DATA / "legacy" / "states.npz")["states"]
    chain = open_model(path, {}, {}, needs_game=False)
    assert started(model).outputs(states) == pytest.approx(started(chain).outputs(states), abs=1e-4)
