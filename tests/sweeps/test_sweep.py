import json
import os
import shutil
import subprocess

import psutil
import pytest
from support import COMMAND, SMALL, flags, outcome, signal_named, wait_for

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.sweeps import local
from nature_dqn.sweeps.grid import plan_runs

QUICK = SMALL | {"steps": 300, "eval_epsilon": 1}


@pytest.fixture
def sweep(capsys, tmp_path):
    def run(*words, **settings):
        status = main(
            [
                "sweep",
                "--json",
                "--out",
                str(tmp_path),
                "--final-episodes",
                "1",
                *flags(QUICK | settings),
                *words,
            ]
        )
        captured = capsys.readouterr()
        return status, json.loads(captured.out)["runs"] if captured.out else captured.err

    return run


def test_a_grid_crosses_its_lists_and_flags_replace_them(tmp_path):
    grid = tmp_path / "grid.toml"
    grid.write_text('games = ["Pong", "pong"]\npreset = ["nature", "c51"]\nseed = [1, 2]\n'
                    'learning-rate = [1e-4, "2e-4"]\naction_set = [0, 3]\n')  # fmt: skip
    runs = plan_runs(tmp_path, [grid], {"seeds": "7"}, {}, 30)
    assert [run.folder.name for run in runs] == [
        f"pong-{preset}-learning_rate={rate}-seed7"
        for preset in ("nature", "c51")
        for rate in (0.0001, 0.0002)
    ]
    assert [(run.settings.distributional, run.settings.action_set) for run in runs[1:3]] == [
        (False, "0,3"),
        (True, "0,3"),
    ]
    for games, count in (("all", 49), ("atari57", 57), ("Atari100k", 26)):
        assert len(plan_runs(tmp_path, [], {"games": games, "seeds": "1, 2,3"}, {}, 30)) == 3 * count


@pytest.mark.parametrize(
    ("listed", "given", "task"),
    [
        ('games = ["pong", "breakout"]', {"envs": "CartPole-v1"}, "CartPole-v1"),
        ('envs = ["CartPole-v1", "Acrobot-v1"]', {"games": "pong"}, "pong"),
    ],
)
def test_games_and_envs_replace_each_other_in_a_grid(tmp_path, listed, given, task):
    (tmp_path / "grid.toml").write_text(listed)
    assert [run.settings.task for run in plan_runs(tmp_path, [tmp_path / "grid.toml"], given, {}, 1)] == [
        task
    ]


def test_a_config_and_a_grid_both_count(sweep, tmp_path):
    (tmp_path / "grid.toml").write_text("seeds = [1, 2]")
    (tmp_path / "config.toml").write_text('game = "pong"')
    runs = sweep("--dry-run", grid=tmp_path / "grid.toml", config=tmp_path / "config.toml")[1]
    assert [run["run"] for run in runs] == ["pong-nature-seed1", "pong-nature-seed2"]


def test_an_evaluation_counts_only_for_its_own_game_network_and_step(tmp_path):
    run, path = tmp_path / "run", tmp_path / "run/evaluation.json"
    dqn.train(run, **QUICK)
    other = dqn.train(tmp_path / "other", **QUICK, seed=2)
    for source, options, reason in ((other, {}, "does not hold"), (run, {"game": "atlantis"}, "of atlantis")):
        dqn.evaluate(source, episodes=1, max_frames=100, out=run, **options)
        assert LoggedRun(run).final is None and reason in LoggedRun(run).unused[0]
        path.unlink()
    result = dqn.evaluate(run, episodes=1, max_frames=100, out=run)
    assert (result.step, LoggedRun(run).final.steps, LoggedRun(run).final.capped) == (250, 300, 1)
    dqn.resume(run, steps=310)
    assert LoggedRun(run).final is None and "gone on to 310" in LoggedRun(run).unused[0]


def test_no_evaluation_is_lost_and_none_needs_the_checkpoint(sweep, tmp_path):
    def stored():
        results = {path.name: json.loads(path.read_text()) for path in run.glob("evaluation*.json")}
        return {name: (result["steps"], len(result["scores"])) for name, result in results.items()}

    run, one = tmp_path / "breakout-nature-seed1", {"index": 0, "sticky_actions": 0.25}
    assert sweep(**one, final_episodes=2)[0] == sweep(**one)[0] == 0
    assert stored() == {"evaluation.json": (300, 2)}
    assert json.loads((run / "evaluation.json").read_text())["departures"] == ["episodes 2"]
    sweep(**one, steps=310)
    assert stored() == {"evaluation.json": (310, 1), "evaluation-2.json": (300, 2)}

    shutil.rmtree(run / "checkpoint")
    (run / "evaluation.json").unlink()
    dqn.evaluate(run, episodes=3, epsilon=1, out=run)
    assert sweep(**one, steps=310)[0] == 0
    assert stored() == {
        "evaluation.json": (310, 3),
        "evaluation-2.json": (300, 2),
        "evaluation-3.json": (310, 1),
    }
    assert "no checkpoint" in sweep(**one, steps=320)[1][0]["error"]


def test_the_sticky_protocol_is_scored_by_the_last_training_games(sweep, tmp_path):
    status, (run,) = sweep(index=0, protocol="sticky", steps=600)
    scores = [float(row["score"]) for row in outcome(tmp_path / run["run"])["episodes.csv"]]
    assert (status, run["score"]) == (0, pytest.approx(sum(scores) / len(scores)))


@pytest.mark.slow
def test_a_failure_stops_no_other_run_and_a_rerun_does_only_what_is_left(sweep, tmp_path):
    (tmp_path / "pong-nature-seed2").write_text("in the way")
    status, runs = sweep(games="pong", seeds="1,2")
    assert (status, [run["state"] for run in runs]) == (1, ["finished", "failed"])
    assert "is a file" in runs[1]["error"]
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "pong-nature-seed1").rglob("*")}

    (tmp_path / "pong-nature-seed2").unlink()
    dqn.train(tmp_path / "pong-nature-seed2", **QUICK | {"steps": 170}, game="pong", seed=2)
    assert [run["state"] for run in sweep("--dry-run", games="pong", seeds="1,2,3")[1]] == [
        "finished",
        "unfinished",
        "waiting",
    ]
    status, runs = sweep(games="pong", seeds="1,2")
    assert status == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    alone = dqn.train(tmp_path / "alone", **QUICK, game="pong", seed=2).folder
    assert outcome(tmp_path / "pong-nature-seed2") == outcome(alone)
    assert runs[1]["score"] == dqn.evaluate(alone, episodes=1, seed=2).mean


def test_an_index_does_one_run_which_can_be_extended_but_not_changed(sweep, tmp_path):
    for steps in (120, 150):
        status, runs = sweep(games="pong", seeds="4,5", index=1, steps=steps)
        assert (status, [(run["run"], run["steps"]) for run in runs]) == (0, [("pong-nature-seed5", steps)])
    assert [path.name for path in tmp_path.iterdir()] == ["pong-nature-seed5"]
    status, message = sweep(games="pong", seeds="4,5", discount=0.5)
    assert status == 2 and "was run with discount = 0.99" in message


@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 143), ("SIGKILL", 1 if os.name == "nt" else -9)])
def test_however_a_sweep_is_stopped_its_runs_save_and_end(tmp_path, name, status):
    number = signal_named(name)
    words = ["sweep", "--out", tmp_path, "--seeds", "1,2", "--workers", "2", *flags(QUICK | {"steps": 10**6})]
    process = subprocess.Popen([*COMMAND, *words], stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: len(list(tmp_path.glob("*/weights.h5"))) == 2, process)
    finally:
        workers = psutil.Process(process.pid).children()
        process.send_signal(number)
    assert process.wait() == status and len(workers) == 2
    wait_for(lambda: not list(tmp_path.glob("*/.lock-owner")))
    wait_for(
        lambda: (
            ["Stopped and saved" in log.read_text("utf-8") for log in tmp_path.glob("logs/*")] == [True, True]
        )
    )


@pytest.mark.parametrize(
    ("seeds", "threads", "workers", "expected"),
    [(20, 0, 0, (8, 1)), (2, 0, 0, (2, 4)), (20, 3, 0, (2, 3)), (20, 0, 4, (4, 2))],
)
def test_the_cores_are_shared_out(tmp_path, monkeypatch, seeds, threads, workers, expected):
    monkeypatch.setattr(local, "available_cores", lambda: 8)
    planned = plan_runs(tmp_path, [], {"seeds": list(range(seeds)), "threads": threads}, {}, 30)
    runs, at_once = local.share_cores(planned, workers)
    assert (at_once, runs[0].settings.threads) == expected


def test_a_run_waits_for_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "available_bytes", lambda: 600_000_000)
    runs = plan_runs(tmp_path, [], QUICK | {"game": "pong", "seeds": "1,2", "steps": 5}, {}, 1)
    outcomes = local.run_locally(runs, workers=2)
    assert next(filter(None, outcomes)) == (runs[0], None)
    assert not runs[1].folder.exists()
    outcomes.close()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--games pong,brekout", "Did you mean breakout"),
        ("--seeds 1,x", "seed must be a number"),
        ("--seeds ,", "empty"),
        ("--index 1", "from 0 to 0"),
        ("--gpus 1", "gpus has no effect without ray"),
    ],
)
def test_bad_input(sweep, tmp_path, words, message):
    status, error = sweep(*words.split())
    assert status == 2 and message in error
    assert not any(tmp_path.iterdir())
