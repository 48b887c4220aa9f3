import json
import os
import subprocess
import sys
from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest
from support import file_size_limit, posix_only, run_command
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nature_dqn as dqn
from nature_dqn.api import evaluating as api
from nature_dqn.cli.main import main
from nature_dqn.environments.atari.names import explicit
from nature_dqn.evaluation.video import HEIGHT, SCREEN_WIDTH
from nature_dqn.network.weights_file import save_model
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model
from nature_dqn.settings import resolve


def save_player(path, action, **settings):
    """Write a Breakout network that always prefers one action."""
    settings = resolve(network="linear", threads=1, **settings)
    model = fresh_model(settings, 4, TorchRandom(1))
    weights = [np.zeros_like(model.weights[0]), np.eye(4, dtype=np.float32)[action]]
    save_model(path, replace(model, weights=weights, game_settings=asdict(explicit(settings))))
    return path


@pytest.fixture
def firing(tmp_path):
    return save_player(tmp_path / "weights.h5", 1)


def test_the_command_and_the_function_agree(firing, tmp_path):
    flags = ["--episodes", "3", "--epsilon", "0.5", "--seed", "4", "--window", "2", "--json"]
    done = run_command("eval", firing, *flags, "--out", tmp_path / "out")
    printed, result = json.loads(done.stdout), dqn.evaluate(firing, episodes=3, epsilon=0.5, seed=4)
    a, b, c = printed["scores"]
    assert (result.scores, result.mean, result.capped) == ([a, b, c], (a + b + c) / 3, 0)
    assert (printed["mean"], printed["capped"], printed["protocol"]) == (
        result.mean,
        0,
        asdict(result.protocol),
    )
    assert printed["running_means"] == [a, (a + b) / 2, (b + c) / 2]
    assert printed["normalised"] == pytest.approx(100 * (result.mean - 1.7) / (31.8 - 1.7))
    assert printed["frames"] != dqn.evaluate(firing, episodes=3, epsilon=0.5).as_json()["frames"]

    assert json.loads((tmp_path / "out" / "evaluation.json").read_text()) == printed
    events = EventAccumulator(str(tmp_path / "out" / "tensorboard")).Reload()
    assert [event.value for event in events.Scalars("eval/score")] == [a, b, c]


def test_a_run_folder_plays_its_best_network(firing, tmp_path, capsys):
    save_player(tmp_path / "best.h5", 0)
    result = dqn.evaluate(tmp_path, episodes=1, epsilon=0, max_frames=1000)
    assert (result.capped, result.weights) == (1, str(tmp_path / "best.h5"))
    assert "best.h5" in capsys.readouterr().err


def test_the_protocol_does_not_come_from_the_file(tmp_path):
    path = save_player(tmp_path / "weights.h5", 1, random_starts=0, frame_cap=20)
    result = dqn.evaluate(path, episodes=3, epsilon=0)
    assert result.capped == 0 and len({game.frames for game in result.games}) > 1


def test_another_protocol_is_labelled(firing, capsys):
    assert main(["eval", str(firing), "--episodes", "1", "--sticky-actions", "0.25"]) == 0
    assert "NOT the paper's protocol: episodes 1, sticky_actions 0.25" in capsys.readouterr().out


def test_capped_games_and_another_game_are_remarked_on(firing, capsys):
    assert (
        main(
            [
                "eval",
                str(firing),
                "--game",
                "atlantis",
                "--max-frames",
                "40",
                "--protocol",
                "30-minute",
                "--episodes",
                "2",
            ]
        )
        == 0
    )
    printed = capsys.readouterr()
    assert "trained on breakout, and now plays atlantis" in printed.err
    assert "% (NOT the 30-minute protocol: episodes 2, max_frames 40; 2 of 2 games capped)" in printed.out


@posix_only
def test_a_video_that_does_not_fit_on_the_disk_is_an_error(firing, tmp_path):
    dqn.evaluate(firing, episodes=1, max_frames=50)  # so that no compiled code is written below
    done = run_command(
        *("eval", firing, "--episodes", 1, "--max-frames", 200, "--video", tmp_path / "game.webm"),
        preexec_fn=file_size_limit(3000),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert done.returncode == 1 and "cannot write" in done.stderr and not (tmp_path / "game.webm").exists()


@pytest.mark.parametrize("name", ["game.webm", "game.mp4"])
def test_a_video_has_a_picture_for_each_step(firing, tmp_path, name, capfd):
    path = tmp_path / "new" / name
    dqn.evaluate(firing, episodes=1, epsilon=0, max_frames=80, random_starts=0, video=path)
    assert capfd.readouterr().err == ""
    video = cv2.VideoCapture(str(path))
    assert video.get(cv2.CAP_PROP_FPS) == 15
    pictures = [video.read()[1] for _ in range(21)]
    assert pictures.pop() is None
    blue, _, red = pictures[-1][118, SCREEN_WIDTH // 2]
    assert red > 150 > blue  # the top row of bricks
    bars = pictures[-1][[65, 85, 105, 125], -20].max(axis=1)
    assert list(bars > 100) == [False, True, False, False]
    traced = [(picture[HEIGHT + 26, 66:, 2] > 150).sum() for picture in (pictures[4], pictures[-1])]
    assert traced[1] - traced[0] == pytest.approx(2 * 15, abs=3)  # two pixels a step


def test_close_values_get_bars_of_nearly_one_length(firing, tmp_path):
    network = dqn.load_network(firing, threads=1)
    network.set_weights([network.get_weights()[0], np.float32([0.22, 0.23, 0.115, 0.22])])
    dqn.evaluate(network, episodes=1, max_frames=40, random_starts=0, video=tmp_path / "game.webm")
    picture = cv2.VideoCapture(str(tmp_path / "game.webm")).read()[1]
    lengths = (picture[[65, 85, 105], SCREEN_WIDTH + 200 :].max(axis=2) > 100).sum(axis=1)
    assert lengths / lengths[1] == pytest.approx([0.22 / 0.23, 1, 0.5], abs=0.03)


def test_rendering_waits_for_each_frame(firing, monkeypatch):
    now = [1.0]
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(api.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(api.time, "sleep", lambda seconds: now.append(now.pop() + seconds))
    dqn.evaluate(firing, episodes=1, max_frames=34, random_starts=0, render=True)
    assert now[0] == pytest.approx(1 + 32 / 60)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--episodes 0", "episodes"),
        ("--epsilon 2", "epsilon"),
        ("--backend filtre", "Did you mean filter"),
        ("--game brekout", "Did you mean breakout"),
        ("--game seaquest --action-set full", "18"),
        ("--history 2", "history"),
        ("--video game.avi", ".webm"),
        ("--video old.webm", "exists already"),
        ("--out .", "exists already"),
        ("--out old.webm", "not a folder"),
        ("--render", "needs a display"),
    ],
)
def test_bad_input(firing, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "old.webm").touch()
    (tmp_path / "evaluation.json").touch()
    assert main(["eval", str(firing), *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_an_unknown_keyword_is_refused(firing):
    with pytest.raises(dqn.InputError, match="Did you mean episodes"):
        dqn.evaluate(firing, episode=1)


def test_an_emulator_that_outlives_its_evaluation_is_not_reported_as_leaked(firing):
    """A thread that is still waiting when Python ends keeps all that it can reach."""
    code = f"""import ctypes
import nature_dqn as dqn
from nature_dqn.evaluation.player import Player
real_close = Player.close
def close(player):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(player))
    real_close(player)
Player.close = close
dqn.evaluate({str(firing)!r}, episodes=1, max_frames=600)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
