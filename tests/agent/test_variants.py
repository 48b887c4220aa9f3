"""The successors' targets by hand, and each of them on a problem whose values are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nature_dqn as dqn
from nature_dqn.agent.learner import Learner
from nature_dqn.agent.replay.batch import Batch
from nature_dqn.agent.targets import project
from nature_dqn.errors import RunError
from nature_dqn.network.initializers import factorised_noise
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model, make_agent
from nature_dqn.settings import Settings
from nature_dqn.settings.resolve import layered

TINY = {"backend": "filter", "network": "linear", "history": 1, "height": 1}
BLACK = np.zeros((2, 1, 1, 1), np.uint8)
BATCH = Batch(BLACK, np.array([0, 1]), np.array([1.0, -1.0]), np.array([0.5, 0.0]), BLACK, np.ones(2))


def with_biases(online, target, **settings):
    learner = dqn.create_learner(2, width=1, **TINY, **settings)
    learner.set_weights(*([np.zeros((len(biases), 1)), np.array(biases)] for biases in (online, target)))
    return learner


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, 1 + 0.5 * 20), ({"double": True}, 1 + 0.5 * 10), ({"target_network": False}, 2.5)],
)
def test_targets(settings, expected):
    _, filter, target, _ = with_biases([3, 2], [10, 20], **settings).inputs(BATCH)
    assert filter.tolist() == [[1, 0], [0, 1]]
    assert target[..., 0].tolist() == [[expected, 0], [0, -1]]


def test_a_distributional_target_is_the_projection_of_the_best_actions_atoms():
    logits = np.log([0.6, 0.2, 0.2, 0.1, 0.4, 0.5])  # the second action has the higher mean
    learner = with_biases(logits, logits, distributional=True, atoms=3, v_min=-2, v_max=2)
    assert learner.q_values(BLACK)[0] == pytest.approx([-0.8, 0.8])
    # The atoms move to 0, 1 and 2 in the first transition, and all to -1 in the second.
    expected = [[[0, 0.1 + 0.2, 0.2 + 0.5], [0, 0, 0]], [[0, 0, 0], [0.5, 0.5, 0]]]
    assert learner.inputs(BATCH).target == pytest.approx(np.array(expected), abs=1e-6)


def test_quantile_targets_and_loss_by_hand(backend):
    learner = dqn.create_learner(2, width=1, quantiles=2, **TINY | {"backend": backend})
    learner.set_weights([np.zeros((4, 1)), np.array([2.0, 2.0, 0.0, 6.0])])
    assert learner.q_values(BLACK)[0].tolist() == [2, 3]
    inputs = learner.inputs(BATCH)
    assert inputs.target.tolist() == [[[1, 4], [0, 0]], [[0, 0], [-1, -1]]]
    # Levels 1/4 and 3/4. The errors are -1 and 2 at both; then -1 at the first and -7 at the second.
    first = (0.75 * 0.5 + 0.25 * 1.5 + 0.25 * 0.5 + 0.75 * 1.5) / 2
    assert learner.backend.gradients(*inputs)[1] == pytest.approx([0.25, -0.25, 0.75, 0.25])
    assert learner.update(inputs, 1).errors == pytest.approx([first, 0.75 * 0.5 + 0.25 * 6.5])


def test_a_soft_update_goes_tau_of_the_way(backend):
    learner = dqn.create_learner(2, width=1, target_tau=0.25, **TINY | {"backend": backend})
    learner.set_weights(*([np.zeros((2, 1)), np.array(biases)] for biases in ([4, 8], [0, -8])))
    learner.copy_to_target()
    assert learner.get_target_weights()[1].tolist() == [1, -4]


def test_only_the_convolutions_gradient_is_scaled(backend):
    states = np.random.default_rng(0).integers(256, size=(2, 1, 4, 4), dtype=np.uint8)
    sizes = {"network": "3x2,5", "history": 1, "height": 4, "width": 4, "backend": backend}
    learners = (dqn.create_learner(2, conv_gradient_factor=factor, **sizes) for factor in (1, 0.5))
    batch = BATCH._replace(states=states, next_states=states)
    whole, scaled = (learner.backend.gradients(*learner.inputs(batch)) for learner in learners)
    assert [abs(b).sum() / abs(a).sum() for a, b in zip(whole, scaled, strict=True)] == [0.5, 0.5, 1, 1, 1, 1]


@pytest.mark.parametrize("setting", ["n_step", "target_every", "replay_size", "max_reward"])
def test_a_learner_refuses_what_only_the_training_loop_uses(setting):
    with pytest.raises(dqn.InputError, match=f"{setting}: only `train` uses this"):
        dqn.create_learner(2, width=1, **TINY, **{setting: 30})


def test_a_learner_takes_one_step_transitions_under_any_preset():
    learner = with_biases([0, 0], [10, 20], preset="laptop", loss="squared", discount=0.5)
    assert learner.learn(BLACK, [0, 1], [0, 0], BLACK, [False, False]) == 10**2 / 2


@given(st.integers(0, 2**32), st.integers(2, 9))
def test_the_projection_equals_its_definition(seed, atoms):
    rng, support = np.random.default_rng(seed), np.linspace(-3, 5, atoms)
    values = np.where(rng.random((4, atoms)) < 0.3, support, rng.uniform(-6, 8, (4, atoms)))
    probabilities = rng.dirichlet(np.ones(atoms), 4)
    nearness = np.clip(1 - np.abs(values.clip(-3, 5)[..., None] - support) / (support[1] - support[0]), 0, 1)
    assert project(values, probabilities, support) == pytest.approx(
        (probabilities[..., None] * nearness).sum(1)
    )


def test_noise_is_the_signed_root_of_gaussians_and_is_redrawn():
    learner = dqn.create_learner(2, width=4000, noisy=True, **TINY)
    inputs, _ = factorised_noise(learner.architecture, np.random.default_rng(0))["q_values"]
    gaussians = np.sign(inputs) * inputs**2
    assert (gaussians.mean(), gaussians.std()) == pytest.approx((0, 1), abs=0.05)
    assert learner.get_weights()[2] == pytest.approx(0.5 / 4000**0.5)
    state = np.ones((1, 1, 1, 4000))
    before, mean = learner.q_values(state), learner.without_noise().q_values(state)
    learner.resample_noise()
    assert not np.allclose(learner.q_values(state), before)
    assert np.array_equal(learner.without_noise().q_values(state), mean)


# Three rooms in a row. Action 0 leaves with 0.25. Action 1 goes on, and out of the last room with 1.
OPTIMAL = np.array([[0.25, 0.8**2], [0.25, 0.8], [0.25, 1]])
ROOMS = 255 * np.eye(4, 3, dtype=np.uint8)[:, None]
VARIANTS = {
    "2015": {},
    "double": {"double": True},
    "dueling": {"dueling": True},
    "prioritized": {"prioritized": True},
    "n-step": {"n_step": 3, "epsilon_end": 0.02, "replay_size": 1500},  # its returns are on-policy
    "distributional": {"distributional": True, "atoms": 11, "v_min": 0, "v_max": 1, "learning_rate": 0.02},
    "quantiles": {"quantiles": 5},
    "soft updates": {"target_tau": 0.05, "target_every": 2},
    "noisy": {"noisy": True},
    "adam": {"optimizer": "adam"},
    "caffe": {"optimizer": "sgd", "loss": "euclidean", "momentum": 0.9, "learning_rate": 0.05},
    "squared, clipped": {"loss": "squared", "max_grad_norm": 1},
    "no replay": {"replay": False},
    "no target": {"target_network": False},
}
VARIANTS["rainbow"] = {
    key: value
    for name in ("double", "dueling", "prioritized", "n-step", "noisy", "adam", "distributional")
    for key, value in VARIANTS[name].items()
}


def values_learned(steps, time_limit=None, **settings):
    schedule = {
        "learn_start": 50,
        "update_every": 2,
        "target_every": 50,
        "epsilon_steps": 1000,
        "epsilon_end": 1,
    }
    rates = {"learning_rate": 0.005, "learning_rate_end": 1e-5, "learning_rate_steps": steps}
    resolved = Settings(**layered({"width": 3, "discount": 0.8} | TINY | schedule | rates, settings))
    rng = TorchRandom(1)
    agent = make_agent(Learner(fresh_model(resolved, 2, rng), resolved), resolved, rng)
    room, reward, ended, cut = 0, 0, False, False
    for step in range(steps):
        action = agent.step(ROOMS[room], reward, ended or cut, cut).action
        if ended or cut:
            room, reward, ended, cut = 0, 0, False, False
        else:
            room, reward = (room + 1, float(room == 2)) if action else (3, 0.25)
            ended = room == 3
            cut = not ended and bool(time_limit) and step % time_limit == 0
    return agent.learner.without_noise().q_values(ROOMS[:3, None])


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_learns_the_optimal_values(name):
    assert values_learned(4000, **VARIANTS[name]) == pytest.approx(OPTIMAL, abs=0.03)


@pytest.mark.slow
def test_keras_learns_them_with_all_variants_at_once():
    assert values_learned(4000, **VARIANTS["rainbow"], backend="keras") == pytest.approx(OPTIMAL, abs=0.03)


def test_a_time_limit_does_not_lower_the_values():
    assert values_learned(4000, time_limit=3) == pytest.approx(OPTIMAL, abs=0.03)


@pytest.mark.parametrize(
    ("states", "actions", "message"),
    [
        (np.zeros((2, 1, 1, 2), np.uint8), [0, 1], "shape"),
        (np.zeros((2, 1, 1, 1), np.int64), [0, 1], "uint8"),
        (BLACK, [0, 2], "indices from 0 to 1"),
        (BLACK, [0], "equally many"),
    ],
)
def test_bad_batches_are_refused(states, actions, message):
    with pytest.raises(dqn.InputError, match=message):
        with_biases([0, 0], [0, 0]).learn(states, actions, [0, 0], BLACK, [False, False])


def train_on_two_screens(updates, **settings):
    """The paddle is at the top or the bottom of a real screen, and the action towards the middle pays 1."""
    game, screens = dqn.Game("pong"), []
    for action in (1, 2):
        screens.append(np.stack([game.step(action).observation for _ in range(30)][-4:]))
    learner = dqn.create_learner(2, backend="filter", preset="caffe", **settings)
    states = np.repeat(screens, 2, axis=0)[:, : learner.settings.history]
    for _ in range(updates):
        learner.learn(states, [0, 1, 0, 1], [0, 1, 1, 0], states, [True] * 4)
    return learner.q_values(states[::2])


@pytest.mark.slow
def test_the_caffe_preset_trains_where_the_originals_values_diverge():
    assert train_on_two_screens(600) == pytest.approx(np.array([[0, 1], [1, 0]]), abs=0.05)
    with pytest.raises(RunError, match="diverged"):
        train_on_two_screens(20, filler_std=1, history=1, discount=0.01)
