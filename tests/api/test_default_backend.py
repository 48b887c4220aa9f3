"""With no backend named, it is filter unless the network or the loss needs Keras."""

import json
import shutil

import pytest
from support import DATA

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.runs.introduction import introduction
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.settings.config import read_stored, resolve
from nature_dqn.settings.record import to_toml
from nature_dqn.sweeps.grid import plan_runs


@pytest.fixture
def planned(capsys):
    def backend_of(command):
        assert main([*command.split(), "--dry-run", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["backend"]

    return backend_of


@pytest.mark.parametrize(
    ("command", "backend"),
    [
        ("train", "filter"),
        ("train --backend keras", "keras"),
        ("train --network 16ln", "filter"),
        ("train --network 16tanh", "keras"),
        ("train --preset laptop --network 8x8max2", "keras"),
        ("train --network 16tanh --backend filter", "filter"),
        ("classic -env pong -gpu -1", "filter"),
        ("classic -env pong -gpu 0", "keras"),
    ],
)
def test_a_run_takes_filter_if_it_can(planned, monkeypatch, command, backend):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # `classic` sets it
    if command.startswith("classic"):
        command += (
            " -agent_params network=convnet_atari3,preproc=net_downsample_2x_full_y,state_dim=7056,hist_len=4"
        )
    assert planned(command) == backend


def test_a_learner_does_too():
    small = {"history": 1, "height": 1, "width": 2}
    backends = [dqn.create_learner(2, network=text, **small).settings.backend for text in ("4", "4tanh")]
    assert backends == ["filter", "keras"]


def test_keras_goes_with_the_network_that_needed_it(planned, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["train", "--network", "16tanh", "--dry-run"])
    (tmp_path / "run.toml").write_text(capsys.readouterr().out)
    assert planned("train --config run.toml") == "keras"
    assert planned("train --config run.toml --network 16") == "filter"


def test_a_run_says_why_and_what_becomes_of_a_gpu(monkeypatch):
    def said(needs_keras="", **settings):
        return " ".join(introduction(resolve(**settings), 0, {"framework": "jax"}, needs_keras))

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("KERAS_BACKEND", raising=False)
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert "The filter backend is running" in said() and "keras" not in said()
    assert "The loss needs Keras" in said("loss", backend="keras")
    assert "--backend filter" not in said("loss", backend="keras")
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    assert "KERAS_BACKEND has no effect" in said()
    monkeypatch.setattr("shutil.which", lambda name: name)
    assert "To train on a GPU, add --backend keras" in said()


def backends_of_sweep(out, wants_gpu=False, **flags):
    runs = plan_runs(out, [], {"games": "breakout", "seeds": "1,2"} | flags, {}, 0, wants_gpu=wants_gpu)
    return [run.settings.backend for run in runs]


def test_a_sweep_that_asks_for_a_gpu_takes_keras(tmp_path):
    assert backends_of_sweep(tmp_path) == ["filter"] * 2
    assert backends_of_sweep(tmp_path, wants_gpu=True) == ["keras"] * 2
    assert backends_of_sweep(tmp_path, wants_gpu=True, backend="filter") == ["filter"] * 2


def test_a_sweep_that_a_release_began_on_keras_stays_on_it(tmp_path):
    begun = tmp_path / "breakout-nature-seed1"
    begun.mkdir()
    shutil.copy(DATA / "formats" / "run_v2" / "versions.json", begun)
    text = (DATA / "formats" / "run_v2" / "settings.toml").read_text()
    (begun / "settings.toml").write_text(text.replace('backend = "filter"', 'backend = "keras"'))
    settings, _ = read_stored(begun / "settings.toml")
    record = LoggedRun(begun).record
    choices = {name: getattr(settings, name) for name in record.chosen}
    for _ in range(2):
        assert backends_of_sweep(tmp_path, **choices) == ["keras"] * 2
        assert backends_of_sweep(tmp_path, games="pong") == ["keras"] * 2
        assert backends_of_sweep(tmp_path, preset="laptop") == ["filter"] * 2
        assert backends_of_sweep(tmp_path, **choices, backend="filter") == ["filter"] * 2
        (begun / "settings.toml").write_text(to_toml(settings, record))  # as a resume leaves it


def test_one_variant_on_keras_does_not_draw_the_others_to_it(tmp_path):
    variants = {"named": {"backend": "keras"}, "tanh": {"network": "4tanh"}, "plain": {}}
    flags = {"seeds": "1", "variants": variants}
    for run in plan_runs(tmp_path, [], flags, {}, 0)[:2]:
        run.folder.mkdir()
        (run.folder / "settings.toml").write_text(to_toml(run.settings, run.record))
    assert backends_of_sweep(tmp_path, **flags) == ["keras", "keras", "filter"]
