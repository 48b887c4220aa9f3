"""A run that was stopped and resumed is the run that never stopped."""

import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from support import DATA, SMALL, outcome, slow_but, small

import nature_dqn as dqn
from nature_dqn.agent.replay import frames, plain_frames
from nature_dqn.agent.replay.batch import PackedBatch
from nature_dqn.runs.checkpoint import Checkpoint
from nature_dqn.runs.display import Display
from nature_dqn.runs.events import Tick
from nature_dqn.runs.folder import RunFolder
from nature_dqn.runs.signals import Stopped
from nature_dqn.settings.presets import PRESETS
from nature_dqn.storage.tree import read_tree


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(frames, "CHUNK", 16)
    monkeypatch.setattr(plain_frames, "MOST_PLAIN_BYTES", 0)  # as in a run of full size


def whole_and_in_parts(tmp_path, stops, **settings):
    settings = small(**settings)
    dqn.train(tmp_path / "whole", **settings)
    dqn.train(tmp_path / "parts", **settings | {"steps": stops[0]})
    for stop in (*stops[1:], settings["steps"]):
        dqn.resume(tmp_path / "parts", steps=stop)
    return outcome(tmp_path / "whole"), outcome(tmp_path / "parts")


def test_stops_in_the_warm_up_within_a_draw_and_after_wrap_around(tmp_path, any_backend):
    whole, parts = whole_and_in_parts(tmp_path, (1, 101, 250, 411), backend=any_backend)
    assert parts == whole
    assert len(whole["episodes.csv"]) > 1 and len(whole["evaluations.csv"]) == 2 and "best.h5" in whole
    assert len(list((tmp_path / "parts/checkpoint/replay").iterdir())) <= 250 // 64 + 1


def test_qbert_with_sticky_actions_and_a_frame_cap(tmp_path):
    options = {"game": "qbert", "sticky_actions": 0.25, "frame_cap": 700, "fire_on_reset": True}
    whole, parts = whole_and_in_parts(tmp_path, (57, 176, 333, 500), **options)
    assert parts == whole


@pytest.mark.parametrize("preset", slow_but(sorted(PRESETS.keys() - {"nature"}), "rainbow"))
def test_each_preset(tmp_path, preset):
    whole, parts = whole_and_in_parts(tmp_path, (271,), preset=preset, steps=330, eval_steps=20)
    assert parts == whole


@pytest.mark.slow
def test_all_variants_at_once_on_keras(tmp_path):
    whole, parts = whole_and_in_parts(
        tmp_path, (271,), preset="rainbow", backend="keras", steps=330, eval_every=0
    )
    assert parts == whole


def test_without_replay_or_target(tmp_path):
    whole, parts = whole_and_in_parts(tmp_path, (271,), replay=False, target_network=False, network="linear")
    assert parts == whole


def test_a_signal_in_an_evaluation(tmp_path, monkeypatch, capsys):
    dqn.train(tmp_path / "whole", **SMALL)
    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(
            Display, "show", lambda _, event: event == Tick(77) and signal.raise_signal(signal.SIGINT)
        )
        dqn.train(tmp_path / "my run", **SMALL)
    quote = '"' if os.name == "nt" else "'"
    assert (
        f"at step 250. To go on: nature-dqn resume {quote}{tmp_path / 'my run'}{quote}"
        in capsys.readouterr().err
    )
    dqn.resume(tmp_path / "my run")
    assert outcome(tmp_path / "my run") == outcome(tmp_path / "whole")


def test_a_moved_run_is_exact_at_any_thread_count(tmp_path, capsys):
    dqn.train(tmp_path / "whole", **SMALL, threads=1)
    dqn.train(tmp_path / "here", **SMALL | {"steps": 300}, threads=2)
    dqn.resume(shutil.move(tmp_path / "here", tmp_path / "there"), steps=600, threads=5)
    assert outcome(tmp_path / "there") == outcome(tmp_path / "whole")
    assert "bit-exact" not in capsys.readouterr().err


def test_another_backend_goes_on_from_the_same_state_and_says_so(tmp_path, capsys):
    dqn.train(tmp_path / "whole", **SMALL | {"steps": 330})
    dqn.train(tmp_path / "moved", **SMALL | {"steps": 300})
    dqn.resume(tmp_path / "moved", steps=330, backend="keras")
    assert "no longer bit-exact: backend filter → keras" in capsys.readouterr().err
    whole, moved = (
        dqn.load_network(tmp_path / run / "weights.h5").get_weights() for run in ("whole", "moved")
    )
    assert max(abs(first - second).max() for first, second in zip(whole, moved, strict=True)) < 1e-6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 10}, "already done 120"),
        ({"discount": 0.5}, "cannot change discount"),
        ({"backend": "x"}, "one of"),
    ],
)
def test_impossible_changes_are_refused(tmp_path, changes, message):
    dqn.train(tmp_path, **SMALL | {"steps": 120})
    before = outcome(tmp_path)
    with pytest.raises(dqn.InputError, match=message):
        dqn.resume(tmp_path, **changes)
    assert outcome(tmp_path) == before


@pytest.mark.parametrize("file", ["state.h5", "network.h5", "replay/000000.h5"])
def test_a_damaged_checkpoint_is_named(tmp_path, file):
    dqn.train(tmp_path, **SMALL | {"steps": 120})
    path = tmp_path / "checkpoint" / file
    content = bytearray(path.read_bytes())
    content[-100] ^= 4
    path.write_bytes(content)
    with pytest.raises(dqn.InputError, match=f"{Path(file).name}.*checksum"):
        dqn.resume(tmp_path, steps=200)


def test_a_run_of_format_version_1_goes_on(tmp_path, monkeypatch, capsys):
    monkeypatch.undo()
    run = shutil.copytree(DATA / "formats" / "run_v1", tmp_path / "run")
    before = outcome(run)
    assert dqn.resume(run, steps=17_000).updates == 17_000 // 4 - 16_000 // 4 - 1
    assert re.search("no longer bit-exact: .*random stream NumPy's → 2015's", capsys.readouterr().err)
    after = outcome(run)
    assert after["episodes.csv"][: len(before["episodes.csv"])] == before["episodes.csv"]


def test_the_migration_keeps_the_networks_the_replay_and_the_draw_in_hand(monkeypatch):
    monkeypatch.undo()
    run = DATA / "formats" / "run_v1_mid_draw"
    old = read_tree(run / "checkpoint/state.h5", "checkpoint", 1)["training"]["agent"]
    new = Checkpoint(RunFolder(run)).read_state()["training"]["agent"]
    np.testing.assert_equal({name: new["learner"][name] for name in old["learner"]}, old["learner"])
    lots, used = old["minibatches"]["lots"], old["minibatches"]["used"]
    states = np.concatenate([PackedBatch(**lots[str(n)]).unpack().states for n in range(len(lots))])[
        4 * used :
    ]
    drawn = [PackedBatch(**packed).unpack().states for packed in new["replay"]["drawn"]]
    assert len(drawn) == 14 - 7 and np.array_equal(np.concatenate(drawn), states)
    assert 120 < dqn.load_replay(run).transitions < 130


def test_a_run_of_format_version_2_goes_on(tmp_path, monkeypatch):
    monkeypatch.undo()
    run = shutil.copytree(DATA / "formats" / "run_v2", tmp_path / "run")
    assert dqn.resume(run, steps=200).updates == 24
    assert dqn.load_network(DATA / "formats" / "run_v2").provenance["step"] == 130


def resaved(path, change):
    path.write_bytes(
        "".join(line + "\r\n" for line in change(path.read_text().splitlines())).encode("utf-8-sig")
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [f"{number or ''},{line}" for number, line in enumerate(lines)],
        lambda lines: ["My results", *lines],
        lambda lines: [line.replace(",", ";") for line in lines],
        lambda lines: [*lines, "mean,,,,,,,"],
    ],
    ids=["index column", "title row", "semicolons", "row of totals"],
)
def test_a_log_that_cannot_be_continued_stops_the_resume_before_any_change(tmp_path, change):
    dqn.train(tmp_path, **SMALL | {"steps": 120})
    resaved(tmp_path / "progress.csv", change)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(dqn.InputError, match="cannot continue .*progress.csv"):
        dqn.resume(tmp_path, steps=200)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_log_that_was_sorted_and_quoted_goes_on_rightly(tmp_path):
    dqn.train(tmp_path / "whole", **SMALL | {"steps": 200})
    run = dqn.train(tmp_path / "parts", **SMALL | {"steps": 120}).folder
    resaved(run / "progress.csv", lambda lines: ['"' + lines[0].replace(",", '","') + '"', "", *lines[:0:-1]])
    dqn.resume(run, steps=200)
    assert outcome(run) == outcome(tmp_path / "whole")
