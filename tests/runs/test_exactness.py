"""What a run says when it goes on under another machine's or an earlier release's arithmetic."""

import platform

import llvmlite.binding
import pytest
from support import DATA

import nature_dqn as dqn
from nature_dqn.runs.migration import from_version_2
from nature_dqn.storage.tree import read_tree
from nature_dqn_backends.filter import backend

SHORT = {"steps": 20, "learn_start": 10, "network": "linear", "replay_size": 1_000, "quiet": True}


def doubled(reward):
    return 2 * reward


@pytest.mark.parametrize(
    ("settings", "is_portable"),
    [
        ({}, True),
        ({"resize": "area"}, True),
        ({"resize": "bilinear"}, False),
        ({"env": "CartPole-v1"}, False),
        ({"reward_rule": doubled}, False),
        ({"backend": "keras"}, False),
    ],
)
def test_a_move_to_another_machine(tmp_path, monkeypatch, capsys, settings, is_portable):
    run = dqn.train(tmp_path, **SHORT | settings)
    monkeypatch.setattr(llvmlite.binding, "get_host_cpu_name", lambda: "another-processor")
    monkeypatch.setattr(platform, "system", lambda: "AnotherSystem")
    dqn.resume(run.folder, steps=24, quiet=True)
    said = capsys.readouterr().err
    assert ("→ another-processor" in said) == ("→ AnotherSystem" in said) == (not is_portable)
    assert "another-processor" in (tmp_path / "versions.json").read_text()


def test_a_processor_without_fused_multiply_add_is_not_the_same(tmp_path, monkeypatch, capsys):
    dqn.train(tmp_path, **SHORT)
    monkeypatch.setattr(backend, "HAS_FUSED_MULTIPLY_ADD", False)
    dqn.resume(tmp_path, steps=24, quiet=True)
    assert "no longer bit-exact: fused multiply-add yes → no" in capsys.readouterr().err


@pytest.mark.parametrize("setting", ["prioritized", "noisy", "distributional", "double"])
def test_a_run_of_the_release_knows_whether_it_used_numpys_exp_log_or_noise(setting):
    state = read_tree(DATA / "formats/run_v2/checkpoint/state.h5", "checkpoint", 2)
    state["settings"][setting] = True
    if setting == "distributional":
        state["settings"]["loss"] = "cross-entropy"
    stored = from_version_2(state)["platforms"][-1]["platform"]
    assert stored.get("exp, log and noise") == (None if setting == "double" else "0.2's")
