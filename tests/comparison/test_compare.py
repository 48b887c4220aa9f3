import itertools
import json

import pytest
from support import DATA, flags, slow_but

from nature_dqn.agent import prefetching
from nature_dqn.agent.learner import Learner
from nature_dqn.cli.main import main
from nature_dqn.comparison import near_ties
from nature_dqn.comparison.lockstep import Lockstep
from nature_dqn.machine.jobs import Job
from nature_dqn.settings.presets import PRESETS
from nature_dqn_backends.filter import solver
from nature_dqn_backends.filter.layers import DuelingSum
from nature_dqn_backends.filter.tower import Tower

QUICK = {"game": "seaquest", "height": 36, "width": 36, "batch_size": 8, "learn_start": 100, "updates": 3}


@pytest.fixture
def compare(capsys, tmp_path):
    def run(*words, **settings):
        status = main(
            ["compare", "--json", "--plot", str(tmp_path / "drift.png"), *flags(QUICK | settings), *words]
        )
        result = json.loads(capsys.readouterr().out)
        assert status == (0 if result["passed"] else 1)
        assert (tmp_path / "drift.png").read_bytes().startswith(b"\x89PNG")
        return result

    return run


@pytest.mark.parametrize("preset", slow_but(PRESETS, "nature"))
def test_each_preset_passes(compare, preset):
    result = compare(preset=preset, **({} if preset == "nips" else {"target_every": 6}))
    assert result["failure"] is None and len(result["drift"]) == len(result["rounding_drift"]) == 3


@pytest.mark.slow
def test_legacy_weights_pass_at_full_size(compare):
    weights = DATA / "legacy" / "keras2.2_channels_last_model.h5"
    assert compare(weights=weights, game="pong", height=84, width=84, batch_size=32)["failure"] is None


@pytest.mark.slow
def test_in_float64_they_stay_together_for_200_updates(compare):
    result = compare("--float64", updates=200, network="nips", height=20, width=20)
    assert result["passed"] and max(result["drift"]) < 1e-8
    assert (result["actions"], result["different_actions"]) == (1600, 0)


@pytest.mark.parametrize(
    ("against", "first"),
    [
        ("loss_reduction=mean", "loss"),
        ("centered=false", "optimizer mean of q_values.bias"),
        ("padding=0", "q_values"),
        ("learning_rate=0.0002525", "weights of q_values.bias"),
        ('optimizer="caffe-rmsprop"', "optimizer mean of q_values.bias"),
        ("discount=0.98", "target"),
    ],
)
def test_a_wrong_setting_fails(compare, against, first):
    assert compare("--against", against)["failure"].startswith(f"{first} differs at update 1")


def test_a_bug_in_one_layers_gradient_is_named(compare, monkeypatch):
    real = solver.tasks_of

    def without_one_tap(layers):
        tasks = real(layers)
        return tasks[(tasks != (1, 0)).any(axis=1)]

    monkeypatch.setattr(solver, "tasks_of", without_one_tap)
    assert compare()["failure"].startswith("gradient of conv2.weight differs")


def test_a_bug_in_a_layer_without_weights_is_found(compare, monkeypatch):
    monkeypatch.setattr(DuelingSum, "_shares", lambda layer, advantages: 0)
    assert compare("--dueling")["failure"].startswith("q_values differs")


def spoil_gradients(monkeypatch, is_wrong):
    real = Tower.backward

    def backward(tower, blobs):
        blobs[tower.top].diff *= 1 + is_wrong(tower.parameters.learned)
        real(tower, blobs)

    monkeypatch.setattr(Tower, "backward", backward)


@pytest.mark.parametrize("call", [0, 1, 2])
def test_a_bug_that_strikes_once_fails(compare, monkeypatch, call):
    """The first calls are the training update, and the check's gradient and update."""
    calls = itertools.count()
    spoil_gradients(monkeypatch, lambda weights: next(calls) == call)
    assert "from the same state" in compare(threads=1)["failure"]


@pytest.mark.slow
def test_several_near_ties_in_a_short_comparison_pass(compare):
    """Which updates are near-ties depends on the processor. Two were, where this was first seen."""
    full_size = {"height": 84, "width": 84, "batch_size": 32, "learn_start": 1000}
    assert compare(preset="dopamine", game="krull", updates=8, **full_size)["failure"] is None


@pytest.mark.parametrize("beside_ties", [False, True])
def test_a_bug_that_goes_when_the_weights_are_nudged_fails(compare, monkeypatch, beside_ties):
    if beside_ties:
        monkeypatch.setattr(near_ties, "_is_tied", lambda first, second: True)
    real, nudged = Lockstep._nudged, set()

    def noted(lockstep, weights):
        result = real(lockstep, weights)
        nudged.add(result.flat[0])
        return result

    monkeypatch.setattr(Lockstep, "_nudged", noted)
    spoil_gradients(monkeypatch, lambda weights: 0.01 * (weights[0] not in nudged))
    assert "2 updates agreed only when nudged" in compare()["failure"]


def test_a_stale_value_found_ahead_fails(compare, monkeypatch):
    def finished(work):
        job = Job(work, threads=1)
        job.result()
        return job

    # As with a very quick helper.
    monkeypatch.setattr(prefetching, "Job", lambda work, *_, **__: finished(work))
    monkeypatch.setattr(Learner, "copy_to_target", lambda learner: learner.backend.copy_to_target())
    assert "target differs between two updates" in compare(updates=8, target_every=12, threads=1)["failure"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--against batch_size=3", "same weights and batches"),
        ("--against centered", "KEY=VALUE"),
        ("--updates 0", "at least"),
    ],
)
def test_bad_input(words, message, capsys):
    assert main(["compare", *words.split()]) == 2
    assert message in capsys.readouterr().err
