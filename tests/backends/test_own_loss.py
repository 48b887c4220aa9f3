"""A loss that the user wrote, on our chains and on their own models."""

import keras
import numpy as np
import pytest
from keras import layers, ops

from nature_dqn.agent.backend import LearnsOwnLoss, LossBatch, create_backend
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Architecture, Convolution, Dense, Head, LayerNorm
from nature_dqn.network.model import Model
from nature_dqn.settings import SolverSettings
from nature_dqn_backends.keras import model_from_function

RNG = np.random.default_rng(0)
VECTORS = (2, 1, 5)


def batch_of(shape):
    states, next_states = RNG.integers(256, size=(2, 4, *shape), dtype=np.uint8)
    next_masks = np.array([[1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 1, 1]], bool)
    actions = np.array([0, 2, 1, 2])
    discounts = np.array([0.9, 0.9, 0.9, 0])
    weights = RNG.uniform(0.2, 1, 4)
    return LossBatch(
        states,
        actions,
        RNG.normal(size=4),
        discounts,
        next_states,
        weights,
        np.ones((4, 3), bool),
        next_masks,
    )


def chain(shape, *chain_layers):
    architecture = Architecture(shape, chain_layers, Head(3, dueling="avg"))
    return Model(architecture, [RNG.normal(0, 0.3, parameter.shape) for parameter in architecture.parameters])


def started(model, **settings):
    backend = create_backend(model.architecture, SolverSettings(backend="keras", **settings))
    backend.set_weights(model.weights)
    backend.set_weights(model.weights, "target")
    return backend


def q_learning(model, target_model, batch):
    next_q = ops.where(batch.next_masks, target_model(batch.next_states), -np.inf)
    q = ops.take_along_axis(model(batch.states, training=True), batch.actions[:, None], axis=1)[:, 0]
    errors = batch.returns + batch.discounts * ops.max(next_q, axis=1) - q
    return errors**2 / 2, errors


@pytest.mark.parametrize(
    ("model", "input_shape"),
    [
        (chain((2, 6, 5), Convolution(3, (2, 2), (2, 2), norm=LayerNorm()), Dense(6)), (4, 6, 5, 2)),
        (chain(VECTORS, Dense(6)), (4, 10)),
    ],
)
def test_q_learning_written_out_is_the_built_in_update(model, input_shape):
    def loss(online, target, batch):
        assert isinstance(online, keras.Model) and tuple(batch.states.shape) == input_shape
        assert len(online.trainable_weights) == len(model.weights)
        return q_learning(online, target, batch)

    batch = batch_of(model.architecture.input_shape)
    own, named = (started(model, loss="squared", loss_reduction="mean") for _ in range(2))
    assert isinstance(own, LearnsOwnLoss)
    filter = np.eye(3)[batch.actions]
    for _ in range(2):  # the second time, the two networks differ
        next_q = np.where(batch.next_masks, named.outputs(batch.next_states, "target")[..., 0], -np.inf)
        targets = batch.returns + batch.discounts * next_q.max(axis=1)
        inputs = batch.states, filter, (filter * targets[:, None])[..., None], batch.weights
        for found, expected in zip(own.own_gradients(loss, batch), named.gradients(*inputs), strict=True):
            assert found == pytest.approx(expected, abs=1e-5)
        found, expected = own.own_update(loss, batch, 0.01), named.update(*inputs, 0.01)
        assert found.total == pytest.approx(expected.total, rel=1e-5)
        assert found.errors == pytest.approx(expected.errors, abs=1e-5)


class Sampling(keras.Model):
    def __init__(self, input_shape, actions):
        super().__init__()
        self.q = layers.Dense(actions)
        self.never_called = layers.Dense(1)
        self.seeds = keras.random.SeedGenerator()

    def call(self, inputs):
        return self.q(inputs)

    def sample(self):
        return keras.random.uniform((4,), seed=self.seeds)


@pytest.fixture(scope="module")
def sampling():
    return model_from_function(Sampling, "mine:Sampling", VECTORS, Head(3), vectors=True)


def test_each_network_draws_its_own_numbers_once_for_each_update(sampling):
    def loss(model, target_model, batch):
        return ops.sum(model(batch.states), axis=1) * 0 + model.sample(), target_model.sample()

    batch = batch_of(VECTORS)._replace(weights=np.array([1.0, 0, 0, 0]))
    backend = started(sampling)
    first = backend.own_update(loss, batch, 0.01)
    assert first.total != first.errors[0]
    saved = backend.get_weights(), backend.get_weights("target")
    backend.copy_to_target()
    backend.own_gradients(loss, batch)
    second = backend.own_update(loss, batch, 0.01)
    assert second.total != first.total and (second.errors != first.errors).all()

    resumed = started(sampling)
    resumed.set_weights(saved[0])
    resumed.set_weights(saved[1], "target")
    np.testing.assert_equal(resumed.own_update(loss, batch, 0.01), second)


def test_without_errors_the_losses_stand_for_them(sampling):
    batch = batch_of(VECTORS)
    losses = started(sampling).own_update(lambda model, target, batch: batch.returns**2, batch, 0.01)
    assert losses.errors == pytest.approx(batch.returns**2)
    assert losses.total == pytest.approx(batch.weights @ batch.returns**2)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda model, target, batch: ops.mean(model(batch.states)), r"of shape \(4,\).* not \(\)"),
        (lambda model, target, batch: (batch.returns, model(batch.states)), r"not \[\(4,\), \(4, 3\)\]"),
        (lambda model, target, batch: None, "not NoneType"),
        (lambda model, target, batch: model.never_called(batch.states)[:, 0], "had no weights yet"),
    ],
)
def test_a_wrong_loss_is_refused(sampling, loss, message):
    with pytest.raises(InputError, match=message):
        started(sampling).own_gradients(loss, batch_of(VECTORS))
