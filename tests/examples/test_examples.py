"""Each example's arithmetic against numbers worked by hand, and each as a script."""

import ast
import math
import runpy

import numpy as np
import optuna
import pytest
from support import ROOT

import nature_dqn as dqn

TINY = {"env": "CartPole-v1", "preset": "control", "network": "8", "learn_start": 20, "quiet": True}


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_it_uses_public_names_only(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.module.startswith("nature_dqn")
        if isinstance(node, ast.Attribute):
            assert node.attr in ("_replace", "__init__") or not node.attr.startswith("_")
            assert getattr(node.value, "id", "") != "dqn" or node.attr in dqn.__all__


def test_munchausen():
    # exp(Q / 0.03) is 1 and 3 in the first state, so the action taken has the probability 1/4.
    target_q = np.array([[0, 0.03 * math.log(3)], [-5.0, 0]])
    next_target_q = np.array([[2.0, 2.0], [9.0, 9.0]])
    batch = dqn.Batch(None, np.array([0, 0]), np.array([1.0, 2.0]), np.array([0.5, 0]), None, None)
    first = 1 + 0.9 * 0.03 * math.log(1 / 4) + 0.5 * (2 + 0.03 * math.log(2))
    second = 2 - 0.9  # the bonus is clipped at -1, and the next state is terminal
    assert example("munchausen")["munchausen"](batch, target_q, next_target_q) == pytest.approx(
        [first, second]
    )


def test_boltzmann():
    policy, rng = example("boltzmann")["boltzmann"], np.random.default_rng(0)
    q = np.array([1000, 1000 + 0.5 * math.log(3), -np.inf])
    counts = np.bincount([policy(q, rng, temperature=0.5) for _ in range(4000)], minlength=3)
    assert counts[2] == 0 and counts[0] / 4000 == pytest.approx(0.25, abs=0.025)


def test_count_bonus():
    bonus = example("count_bonus")["CountBonus"]
    rule = bonus(scale=2, decimals=1)
    rewards = [rule(1, np.array([x])) for x in (0.01, -0.02, 0.5, 0.0)]
    assert rewards == pytest.approx([3, 1 + 2 / math.sqrt(2), 3, 1 + 2 / math.sqrt(3)])
    resumed = bonus(scale=2, decimals=1)
    resumed.restore(rule.state())
    assert resumed(0, np.zeros(1)) == 1


def test_random_shift():
    image = np.arange(25, dtype=np.uint8).reshape(5, 5)
    states = np.broadcast_to(np.stack([image, image + 100]), (200, 2, 5, 5))
    batch = dqn.Batch(states, "actions", "returns", "discounts", states, "weights")
    result = example("random_shift")["random_shift"](batch, np.random.default_rng(0), most=1)
    shifts = set()
    for state in result.states:
        down, across = np.subtract(divmod(int(state[0, 2, 2]), 5), 2)
        rows, columns = np.clip(np.arange(5) + down, 0, 4), np.clip(np.arange(5) + across, 0, 4)
        assert np.array_equal(state, states[0][:, rows][:, :, columns])
        shifts.add((down, across))
    assert len(shifts) == 9 and result.states.dtype == np.uint8 and result.actions == "actions"
    assert not np.array_equal(result.states, result.next_states)


def test_shrink_and_perturb(tmp_path):
    seen = []

    def look(event):
        seen.append((event.learner.get_weights(), event.learner.backend.get_optimizer_state()))

    look.events = ["update"]
    reset = example("shrink_and_perturb")["ShrinkAndPerturb"](every=5, keep=0.75)
    dqn.train(tmp_path, **TINY | {"network": "300"}, steps=33, callbacks=[look, reset, look])
    assert [optimizer.updates for _, optimizer in seen] == [1, 1, 2, 2, 3, 3, 4, 4, 5, 0, 1, 1]
    (before, _), (after, optimizer) = seen[8:10]
    assert after[1] == pytest.approx(0.75 * before[1]) and before[1].any()
    assert (after[0] - 0.75 * before[0]).std() == pytest.approx(0.25 * math.sqrt(2 / 4), rel=0.1)
    assert not any(array.any() for arrays in optimizer.averages.values() for array in arrays)


def test_optuna_is_told_each_evaluation_and_stops_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.ThresholdPruner(lower=1000))
    study.optimize(lambda trial: example("optuna_search")["objective"](trial, 2400), 1)
    (trial,), (folder,) = study.trials, (tmp_path / "runs").iterdir()
    run = dqn.load_run(folder)
    assert (trial.state.name, run.steps, run.settings.n_step) == ("PRUNED", 1200, trial.params["n_step"])
    assert trial.intermediate_values == {1200: pytest.approx(run.evaluations["score"][0])}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("auxiliary_loss 1200", "Mean score"),
        ("boltzmann 1500", "Mean score"),
        ("count_bonus 1500", "Mean score"),
        ("cql 1200", "Mean score"),
        ("dormant_neurons 1500", "ip2"),
        ("gymnasium_loop", "Won"),
        ("iqn 1200", "Mean score"),
        ("munchausen 1500", "Mean score"),
        ("offline 1500", "Mean score"),
        ("optuna_search 1600 2", "Best"),
        ("random_shift 1650", "Mean score"),
        ("shrink_and_perturb 1500", "Mean score"),
    ],
)
def test_as_a_script(line, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", line.split())
    runpy.run_path(str(ROOT / "examples" / f"{line.split()[0]}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out
