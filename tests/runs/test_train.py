import json
import tomllib
from importlib.metadata import version

import numpy as np
import pytest
from support import DATA, SMALL, flags, outcome, run_command
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.environments.atari.names import NATURE_GAMES
from nature_dqn.network.catalogue import build_architecture
from nature_dqn.runs import footprint, layer_log
from nature_dqn.runs.display import Display
from nature_dqn.runs.events import Evaluation
from nature_dqn.runs.introduction import introduction
from nature_dqn.runs.training import Training
from nature_dqn.settings import resolve


def test_the_command_fills_a_run_folder_quietly(tmp_path):
    result = run_command("train", *flags(SMALL | {"backend": "keras"}), "--json", cwd=tmp_path)
    assert result.returncode == 0
    run = tmp_path / json.loads(result.stdout)["folder"]
    assert run == tmp_path / "runs" / "breakout-nature-seed1"
    for line in result.stderr.splitlines():
        assert (
            line.startswith(
                ("Training breakout", "The network sees", "The keras", "On a CPU", "Evaluation at", "Done")
            )
            or "steps/s" in line
        )
    logs = outcome(run)
    assert [(row["step"], row["frames"], row["updates"]) for row in logs["progress.csv"][1:3]] == [
        ("100", "400", "0"),
        ("150", "600", "12"),
    ]
    assert list(logs["evaluations.csv"][0]) == ["step", "frames", "games", "score", "v", "td_error"]
    board = EventAccumulator(str(run / "tensorboard")).Reload()
    games = [(int(row["step"]), float(row["score"])) for row in logs["episodes.csv"]]
    assert [(event.step, event.value) for event in board.Scalars("game/score")] == games
    assert len(board.Scalars("game/mean_max_q")) == len(games) > 1
    recorded = json.loads((run / "versions.json").read_text())[0]["platform"]
    assert (recorded["ale-py"], recorded["keras"]) == (version("ale-py"), version("keras"))
    assert recorded["rom_md5"] == dqn.Game("breakout").rom_hash


def test_one_seed_gives_one_result_whatever_the_periods(tmp_path, any_backend):
    periods = {"eval_every": 130, "eval_steps": 10, "log_every": 7, "save_every": 111}
    variants = {"usual": {}, "other periods": periods, "other seed": {"seed": 2}}
    for name, changes in variants.items():
        dqn.train(tmp_path / name, **SMALL | {"backend": any_backend, "steps": 400} | changes)
    usual, other_periods, other_seed = (outcome(tmp_path / name) for name in variants)
    for file in ("weights.h5", "episodes.csv"):
        assert usual[file] == other_periods[file] != other_seed[file]


def test_logged_scores_are_whole_games_unclamped(tmp_path):
    dqn.train(tmp_path, **SMALL | {"steps": 1500, "learn_start": 1500, "epsilon_start": 1}, game="ms_pacman")
    games = outcome(tmp_path)["episodes.csv"]
    assert games and all(int(game["score"]) % 10 == 0 < int(game["score"]) for game in games)
    assert all(int(game["length"]) > 300 and game["mean_max_q"] == "" for game in games)  # a life is shorter


def test_an_evaluation_without_a_finished_game_has_no_score_and_is_not_the_best(tmp_path):
    assert dqn.train(tmp_path, **SMALL | {"eval_steps": 5, "steps": 250}, game="pong").best_score is None
    logs = outcome(tmp_path)
    assert "best.h5" not in logs
    assert [(row["games"], row["score"], bool(row["v"])) for row in logs["evaluations.csv"]] == [
        ("0", "", True)
    ]


def test_the_best_network_is_that_of_the_best_evaluation(tmp_path):
    trained = dqn.train(tmp_path / "all", **SMALL | {"eval_every": 120, "eval_steps": 400}, eval_epsilon=0.9)
    best = max(outcome(trained.folder)["evaluations.csv"], key=lambda row: float(row["score"] or "-inf"))
    assert trained.best_score == pytest.approx(float(best["score"]))
    dqn.train(tmp_path / "short", **SMALL | {"steps": best["step"], "eval_every": 0})
    assert outcome(trained.folder)["best.h5"] == outcome(tmp_path / "short")["weights.h5"]


def test_the_2015_agent_says_what_to_expect(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    text = "\n".join(
        introduction(resolve(backend="keras", threads=2), 0, {"device": "cpu", "framework": "tensorflow"})
    )
    for words in ("the CPU, with 2 threads", "loaded no GPU", "--backend filter", "about 1,500,000 steps"):
        assert words in text
    assert list(introduction(resolve(backend="keras", double=True), 0, {"device": "H100"})) == [
        "The keras backend is running on H100."
    ]
    assert "--epsilon-start 0.1" in "".join(introduction(resolve(init="x"), 0, {"device": "H100"}))

    display = Display(Training(resolve(backend="filter", eval_steps=10)), False, None)
    for step in (250_000, 2_500_000):
        display.show(Evaluation(step, 4 * step, 3, 1.5, 0.2, 0.01))
    first, second = capsys.readouterr().err.splitlines()[-2:]
    assert first.endswith("(the 2015 program: score 0.98, V 0.179)") and "DeepMind's run: 1" in second


def test_dead_units_and_the_spread_of_q(backend):
    learner = dqn.create_learner(2, backend=backend, network="2x1,4", history=1, height=1, width=1)
    hidden = np.array([[1, 0], [-1, 0], [0, 1], [2, 0]])
    learner.set_weights([[[[[1]]], [[[-1]]]], [0, 0], hidden, np.zeros(4), np.eye(4)[[0, 3]], [5, 5]])
    figures = layer_log.responses(learner, np.array([0, 255], np.uint8).reshape(2, 1, 1, 1))
    assert figures == {"dead_conv1": 0.5, "dead_ip1": 0.5, "q_spread": (0.5 + 1) / 2}


def test_done_names_a_file_that_exists_and_its_step(tmp_path, capsys):
    dqn.train(tmp_path, **SMALL | {"steps": 300})
    assert capsys.readouterr().err.endswith("best.h5, from step 250.\n")
    (tmp_path / "best.h5").unlink()
    dqn.resume(tmp_path, steps=310)
    assert capsys.readouterr().err.endswith("weights.h5, from step 310.\n")


@pytest.mark.slow
@pytest.mark.parametrize("game", NATURE_GAMES)
def test_every_game_trains(tmp_path, game):
    trained = dqn.train(tmp_path, game=game, backend="filter", steps=300, learn_start=250, replay_size=1000)
    assert (trained.steps, trained.updates) == (300, 12)


def test_an_earlier_run_is_never_overwritten(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first, second = (dqn.train(**SMALL | {"steps": 5}).folder for _ in range(2))
    assert first != second
    before = outcome(first)
    assert main(["train", "--out", str(first)]) == 2
    assert "already holds a run" in capsys.readouterr().err
    assert outcome(first) == before


def test_a_replay_that_will_not_fit_is_refused_with_a_size_that_would(tmp_path, monkeypatch):
    monkeypatch.setattr(footprint, "available_bytes", lambda: 600_000_000)
    with pytest.raises(dqn.InputError, match=r"will not fit.*--replay-size \d+ would") as refusal:
        dqn.train(tmp_path / "run", backend="filter")
    assert not (tmp_path / "run").exists()
    size = int(str(refusal.value).split()[-3])
    footprint.check_fits(resolve(backend="filter", replay_size=size))


@pytest.mark.parametrize("source", ["ours", "legacy"])
def test_training_starts_from_the_given_weights(tmp_path, source):
    init = DATA / "legacy" / "keras2.2_channels_last_model.h5"
    if source == "ours":
        init = dqn.train(tmp_path / "first", **SMALL | {"steps": 150}, game="pong", dueling=True)
    game = {"game": "pong", "action_set": "0,1,3,4,11,12"} if source == "legacy" else {}
    second = dqn.train(tmp_path / "second", backend="filter", steps=20, init=init, **game).folder
    assert tomllib.loads((second / "settings.toml").read_text())["game"] == "pong"
    before, after = (dqn.load_network(path).get_weights() for path in (init, second))
    assert [weights.shape for weights in before] == [weights.shape for weights in after]
    assert (before[-1] == after[-1]).all()


@pytest.mark.parametrize("layers", ["nips", "8x4/2same,8x3p1,16", "nature"])
def test_a_run_records_the_layers_of_its_init(tmp_path, layers):
    first = dqn.train(tmp_path / "first", **SMALL | {"steps": 1}, network=layers)
    second = dqn.train(tmp_path / "second", backend="filter", steps=1, init=dqn.load_network(first)).folder
    recorded = resolve(second / "settings.toml")
    assert build_architecture(recorded, 4) == dqn.load_network(first).architecture
    with pytest.raises(dqn.InputError, match="network is mario in the settings, but"):
        dqn.train(tmp_path / "third", init=first, network="mario")
