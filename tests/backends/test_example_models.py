"""The models and losses in examples/, against recorded numbers and on the backend."""

import runpy
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from keras import ops
from support import ROOT

from nature_dqn.agent.backend import LossBatch, create_backend
from nature_dqn.network.architecture import Head
from nature_dqn.settings import SolverSettings
from nature_dqn_backends.keras import model_from_function

LEGAL = np.ones((3, 2), bool)
BATCH = LossBatch(
    states="states",
    actions=np.int32([0, 1, 1]),
    returns=np.float32([1, -0.5, 2]),
    discounts=np.float32([0.9, 0.99, 0]),
    next_states="next states",
    weights=np.ones(3),
    masks=LEGAL,
    next_masks=LEGAL,
)


def example(name):
    return SimpleNamespace(**runpy.run_path(ROOT / "examples" / f"{name}.py"))


def started(function, shape, **settings):
    model = model_from_function(function, "example:network", shape, Head(2), vectors=shape[1] == 1)
    backend = create_backend(model.architecture, SolverSettings(backend="keras", **settings))
    backend.set_weights(model.weights)
    backend.set_weights(model.weights, "target")
    return model, backend


def test_iqns_loss_is_rlaxs():
    """Recorded from `quantile_q_learning` of rlax 0.1.9: huber_param=1 and the target as the selector."""
    iqn = example("iqn")

    class Table:
        def __init__(self, quantiles):
            self.table = ops.array(quantiles, "float32")

        def __call__(self, states):
            return ops.mean(self.table, axis=1)

        def sample(self, states, actions):
            levels = ops.array([[0.1, 0.6], [0.8, 0.3], [0.5, 0.95]])
            return levels, ops.take_along_axis(self.table, actions[:, None, None], 2)[..., 0]

    model = Table([[[0.5, -1], [2.5, 0]], [[1, 3], [0, -0.25]], [[0, 1.5], [1, 4]]])
    target = Table([[[1, 0], [-2, 0.5], [3, 4]], [[2, 1], [0.5, -1], [0, 0]], [[1, 1], [2, 0], [3, 5]]])
    losses = np.array(iqn.quantile_regression(model, target, BATCH))
    assert losses == pytest.approx([0.66587496, 0.56829292, 0.13750002], rel=1e-5)


def test_cqls_loss_is_that_of_rlax_and_optax():
    """Recorded from `huber_loss` of `double_q_learning` in rlax 0.1.9, plus the softmax cross-entropy of the
    Q-values with the action taken in optax 0.2.9.
    """
    tables = {"states": [[0.5, -1], [1, 3], [0, 1.5]], "next states": [[2, 1], [0, 1], [1, 0]]}
    target_tables = {"next states": [[1, 4], [2, -1], [3, 5]]}

    def look_up(tables, states, training=False):
        return ops.array(tables[states], "float32")

    losses, errors = example("cql").cql(partial(look_up, tables), partial(look_up, target_tables), BATCH)
    assert np.array(errors) == pytest.approx([1.4, -4.49, 0.5], rel=1e-5)
    assert np.array(losses) == pytest.approx([1.10141325, 4.11692810, 0.32641339], rel=1e-5)


@pytest.mark.parametrize(
    ("name", "network", "loss"),
    [("iqn", "IQN", "quantile_regression"), ("auxiliary_loss", "two_heads", "q_learning_and_prediction")],
)
def test_it_learns_the_rewards_of_last_steps(name, network, loss):
    module = example(name)
    _, backend = started(getattr(module, network), (1, 1, 3), optimizer="adam")
    states = np.eye(3, dtype=np.float32)[:, None, None]
    batch = BATCH._replace(states=states, next_states=states, discounts=np.zeros(3))
    for rate in np.linspace(0.005, 0, 300):
        backend.own_update(getattr(module, loss), batch, rate)
    assert backend.outputs(states)[range(3), batch.actions, 0] == pytest.approx(batch.returns, abs=0.05)


@pytest.mark.slow
def test_impala_needs_no_code_and_learns():
    model, backend = started(example("impala").impala, (4, 16, 16), optimizer="adam")
    assert model.architecture.config is not None
    states = np.random.default_rng(0).integers(256, size=(3, 4, 16, 16), dtype=np.uint8)
    inputs = states, np.ones((3, 2)), np.arange(6.0).reshape(3, 2, 1), np.ones(3)
    losses = [backend.update(*inputs, 0.001).total for _ in range(60)]
    assert losses[-1] < losses[0] / 10
