"""`network=function` and `loss=function`, through every command."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from functools import partial

import keras
import numpy as np
import pytest
from keras import ops
from keras_parts import Squared, Stock, Subclassed, of_mean_quantile
from support import ROOT, flags, outcome, run_command, slow_but

import nature_dqn as dqn
from nature_dqn.api.start import plan_start
from nature_dqn.cli.main import main
from nature_dqn.network.weights_file import read_model
from nature_dqn.parts import memory
from nature_dqn.runs.training import Training
from nature_dqn.settings.config import read_stored, user_layers

TINY = {
    "env": "CartPole-v1",
    "preset": "control",
    "steps": 80,
    "learn_start": 20,
    "batch_size": 8,
    "validation_size": 8,
    "target_every": 10,
    "eval_every": 40,
    "eval_steps": 10,
    "layers_every": 40,
    "log_every": 20,
    "threads": 1,
}
# A framework's threads are fixed at its first use, so the runs of this process leave them alone.
HERE = {name: value for name, value in TINY.items() if name != "threads"}
VECTORS = {"actions": 2, "history": 1, "height": 1, "width": 4}
STATES = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)


def train(out, **settings):
    return dqn.train(out, quiet=True, **HERE | settings)


def planned(config=None, **settings):
    return plan_start(user_layers(config, {"env": "CartPole-v1"} | settings), {}, print).settings


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("own") / "run"
    return train(out, network=partial(Subclassed, units=6), loss=Squared, prioritized=True).folder


@pytest.fixture(scope="module")
def stock_run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("stock") / "run", network=Stock).folder


@pytest.fixture
def later(monkeypatch):
    """As in a later process, which was handed no function."""
    monkeypatch.setattr(memory, "_handed_in", {})


@pytest.fixture
def stranger(later, own_run, stock_run, tmp_path, monkeypatch):
    """As another user, whose key did not sign the runs."""
    monkeypatch.setenv("NATURE_DQN_STATE_DIR", str(tmp_path / "state"))


def test_a_preset_yields_to_them():
    settings = planned(preset="control", network="keras_parts:Stock", loss="keras_parts:Squared")
    assert (settings.network, settings.loss) == ("keras_parts:Stock", "keras_parts:Squared")
    assert (settings.backend, settings.double) == ("keras", False)
    assert planned(preset="control", network=Stock).double
    assert planned(loss=Squared, loss_reduction="mean").averages_loss


def test_a_later_head_keeps_an_own_loss(tmp_path):
    (tmp_path / "base.toml").write_text('loss = "keras_parts:of_mean_quantile"')
    assert planned(tmp_path / "base.toml", quantiles=3).loss == "keras_parts:of_mean_quantile"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (
            {"network": Stock, "backend": "filter"},
            "filter backend cannot run your own network, keras_parts:S",
        ),
        ({"loss": Squared, "backend": "filter"}, "filter backend cannot run your own loss, keras_parts:Sq"),
        ({"loss": Squared, "double": True}, "double has no effect unless loss is built in"),
        ({"loss": Squared, "target_rule": lambda batch: 0}, "target_rule has no effect unless loss"),
        ({"loss": Squared, "clip_delta": 2}, "clip_delta has no effect"),
        ({"network": Stock, "dueling": True}, "dueling and noisy"),
        ({"network": Stock, "noisy": True}, "dueling and noisy"),
        ({"network": Stock, "filler": "he"}, "filler has no effect unless network is built in"),
        ({"network": lambda shape: None}, r"must take \(input_shape, actions\)"),
        ({"network": keras.Sequential()}, "not the model itself"),
        ({"network": lambda shape, actions: Stock(shape, 3)}, r"\(3, 2\), not \(3, 3\)"),
        ({"loss": lambda y_true, y_pred: 0}, r"must take \(model, target_model, batch\)"),
        ({"loss": lambda model, _, batch: model(batch.states)}, r"\(8,\)|\(N,\)"),
    ],
)
def test_it_is_refused_before_there_is_a_folder(settings, complaint, tmp_path):
    with pytest.raises(ValueError, match=complaint):
        train(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_the_record_and_the_logs(own_run):
    settings, record = read_stored(own_run / "settings.toml")
    assert (settings.network, settings.loss) == ("keras_parts:Subclassed(units=6)", "keras_parts:Squared")
    assert record.fingerprints.keys() == {"network", "loss"} and len(record.signatures) == 2
    run = dqn.load_run(own_run)
    assert (run.layers["gradient_mean_hidden"] > 0).all() and len(run.layers["dead_hidden"]) == 2
    assert (run.evaluations["td_error"] > 0).all() and np.isfinite(run.evaluations["v"]).all()


def shifted(batch, rng):
    return batch._replace(states=batch.states + rng.normal(0, 0.01, batch.states.shape))


VARIANTS = {
    "prioritized": {"prioritized": True},
    "no target network": {"target_network": False},
    "soft": {"target_tau": 0.1},
    "transform": {"transform": shifted},
    "masks": {"env": "Taxi-v4", "eval_every": 0},
}


@pytest.mark.parametrize("variant", slow_but(VARIANTS, "no target network"))
def test_an_own_squared_loss_learns_as_the_built_in_one(variant, tmp_path):
    settings = HERE | {"network": "8", "quiet": True} | VARIANTS[variant]
    plain = {"double": False}
    if variant == "no target network":
        del settings["target_every"]
        (tmp_path / "plain.toml").write_text("double = false")
        plain = {"config": tmp_path / "plain.toml"}
    own = dqn.train(tmp_path / "own", loss=Squared, **settings)
    built_in = dqn.train(tmp_path / "built in", backend="keras", **settings | plain)
    assert own.updates == built_in.updates > 20
    assert own.progress["loss"][1:] == pytest.approx(built_in.progress["loss"][1:], rel=1e-4)
    weights = [read_model(run.folder / "weights.h5").weights for run in (own, built_in)]
    for ours, theirs in zip(*weights, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"network": partial(Stock, atoms=5), "distributional": True, "atoms": 5, "v_min": 0, "v_max": 20},
        {"network": partial(Stock, atoms=3), "quantiles": 3, "target_tau": 0.1},
        {"network": "8", "quantiles": 3, "dueling": True, "noisy": True, "loss": of_mean_quantile},
    ],
)
def test_heads_with_atoms(settings, tmp_path):
    run = train(tmp_path, **settings)
    assert (run.evaluations["td_error"] > 0).all()
    assert dqn.load_network(run).q_values(STATES).shape == (5, 2)


@pytest.mark.parametrize("loss", slow_but(["squared", "keras_parts:Squared"], "squared"))
def test_prefetching_changes_no_bit(loss, monkeypatch):
    settings = planned(**HERE, network=Stock, loss=loss)
    weights = []
    for prefetch in (False, True):
        with closing(Training(settings, prefetch=prefetch)) as training:
            backend = training.agent.learner.backend
            hints = []

            def anticipate(*inputs, hints=hints, original=backend.anticipate):
                hints.append(inputs)
                original(*inputs)

            monkeypatch.setattr(backend, "anticipate", anticipate)
            for _ in range(60):
                training.step()
            assert bool(hints) == (prefetch and loss == "squared")
            weights.append([weight.tobytes() for weight in training.model().weights])
    assert weights[0] == weights[1]


def test_a_learner_gives_the_loss_its_masks_and_weights():
    def legal_actions(model, target_model, batch):
        counts = ops.sum(ops.cast(batch.masks, "float32") + 10 * ops.cast(batch.next_masks, "float32"), 1)
        return counts + 0 * model(batch.states)[:, 0]

    learner = dqn.create_learner(**VECTORS, network=Stock, loss=legal_actions)
    batch = STATES[:2], [0, 1], [0, 0], STATES[:2], [False, False]
    assert learner.learn(*batch) == 44
    assert learner.learn(*batch, [1, 2], [[1, 1], [1, 0]], [[1, 0], [1, 1]]) == 21 + 2 * 12
    assert learner.errors.tolist() == [21, 12]
    with pytest.raises(ValueError, match="masks must allow each action that was taken"):
        learner.learn(*batch, masks=[[0, 1], [0, 1]])


def test_your_own_run_needs_no_flag(own_run, later):
    assert dqn.load_network(own_run / "weights.h5").q_values(STATES).shape == (5, 2)


def test_a_bare_file_needs_trust_or_the_function(own_run, later, tmp_path):
    bare = shutil.copy(own_run / "weights.h5", tmp_path)
    with pytest.raises(ValueError, match=r"network keras_parts:Subclassed\(units=6\).*--trust"):
        dqn.evaluate(bare)
    given = dqn.load_network(bare, network=lambda shape, actions: Subclassed(shape, actions, 6))
    assert "<lambda>" in given.architecture.builder  # the file's name was never trusted
    assert np.array_equal(given.q_values(STATES), dqn.load_network(bare, trust=True).q_values(STATES))


def test_a_strangers_run_imports_nothing(own_run, stranger, tmp_path):
    for command in (dqn.resume, dqn.evaluate, lambda run: train(tmp_path / "new", init=run)):
        with pytest.raises(ValueError, match=r"keras_parts:Subclassed.*--trust"):
            command(own_run)
    assert main(["inspect", str(own_run)]) == 0


def test_stock_layers_need_no_code_even_to_resume(stock_run, stranger, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "keras_parts", None)  # an import would fail
    run = shutil.copytree(stock_run, tmp_path / "run")
    assert dqn.resume(run, steps=90).steps == 90
    said = capsys.readouterr().err
    assert "Resuming" in said and "bit-exact" not in said and "--backend filter" not in said
    assert dqn.evaluate(shutil.copy(run / "weights.h5", tmp_path), episodes=1).mean > 0
    with pytest.raises(ValueError, match="--trust"):  # resuming did not make the name the user's own
        planned(run / "settings.toml")


def test_each_definition_of_a_name_is_remembered(tmp_path):
    def scaled(factor):
        class Net(Subclassed):
            def call(self, states):
                return factor * super().call(states)

        return Net

    learners = [dqn.create_learner(**VECTORS, network=scaled(factor)) for factor in (1, 2)]
    learners[0].save(tmp_path / "first.h5")
    loaded = dqn.load_network(tmp_path / "first.h5")
    assert np.array_equal(loaded.q_values(STATES), learners[0].q_values(STATES))
    assert np.array_equal(2 * loaded.q_values(STATES), learners[1].q_values(STATES))


@pytest.mark.slow
def test_init(own_run, stock_run, later, tmp_path):
    for name, source, given, recorded in [
        ("own", own_run, {}, "keras_parts:Subclassed(units=6)"),
        ("stock", stock_run, {}, "init"),
        ("named", stock_run, {"network": Stock}, "keras_parts:Stock"),
    ]:
        run = train(tmp_path / name, init=source / "weights.h5", steps=10, **given)
        assert (run.settings.network, run.settings.backend) == (recorded, "keras")
        assert (
            read_model(run.folder / "weights.h5").checksum() == read_model(source / "weights.h5").checksum()
        )
        assert dqn.resume(run, steps=30, quiet=True).updates > 0
    for other in (partial(Stock, units=9), "8"):
        with pytest.raises(ValueError, match="has other layers"):
            train(tmp_path / "other", init=stock_run, network=other)


@pytest.mark.slow
def test_explain_and_convert(own_run, stock_run, later, tmp_path):
    bare = shutil.copy(own_run / "weights.h5", tmp_path)
    naming = ["--network", "keras_parts:Subclassed(units=6)"]
    assert main(["explain", bare, "--steps", "40", "--out", str(tmp_path / "page"), *naming]) == 0
    assert main(["convert", str(stock_run), str(tmp_path / "stock.keras")]) == 0
    converted = keras.saving.load_model(tmp_path / "stock.keras")
    assert np.array(converted(STATES)) == pytest.approx(
        dqn.load_network(stock_run).q_values(STATES), abs=1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["tensorflow", "jax"])
def test_a_resume_from_the_command_line_is_bit_identical(framework, tmp_path):
    def command(*words):
        result = run_command(*words, cwd=ROOT / "tests", env=os.environ | {"KERAS_BACKEND": framework})
        assert result.returncode == 0 and "bit-exact" not in result.stderr, result.stderr
        assert "--backend filter" not in result.stderr and "not the same" not in result.stderr
        return result.stdout

    settings = TINY | {"network": "keras_parts:Subclassed(units=6)", "loss": "keras_parts:Squared(factor=2)"}
    del settings["env"]  # CartPole cannot save an episode that is under way
    settings |= {"game": "pong", "observation": "vector"}
    command("train", "--out", tmp_path / "whole", *flags(settings))
    command("train", "--out", tmp_path / "halves", *flags(settings | {"steps": 40}))
    command("resume", tmp_path / "halves", "--steps", 80)
    assert outcome(tmp_path / "halves") == outcome(tmp_path / "whole")
    assert (
        json.loads(command("eval", tmp_path / "halves", "--episodes", 1, "--max-frames", 600, "--json"))[
            "mean"
        ]
        < 0
    )


SWEEP = """
import keras
import nature_dqn as dqn
from keras_parts import Squared

class Net(keras.Model):
    def __init__(self, input_shape, actions):
        super().__init__()
        self.q = keras.layers.Dense(actions)

    def call(self, states):
        return self.q(states)

if __name__ == "__main__":
    variants = {"mine": {"network": Net, "loss": lambda *arguments: Squared(*arguments)}, "plain": {}}
    for steps in (40, 80):
        runs = dqn.sweep("sweep", variants=variants, final_episodes=1, **SETTINGS | {"steps": steps})
        assert [(run.state, run.steps) for run in runs] == [("finished", steps)] * 2, runs
    dqn.report("sweep", out="page")
"""


@pytest.mark.slow
def test_a_sweep_of_a_scripts_own_functions(tmp_path):
    (tmp_path / "script.py").write_text(SWEEP.replace("SETTINGS", repr(TINY)))
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "mine" in (tmp_path / "page" / "index.html").read_text()
    assert not any("bit-exact" in log.read_text() for log in (tmp_path / "sweep" / "logs").iterdir())
