import json
import signal
import subprocess
from dataclasses import asdict, replace

import numpy as np
import psutil
import pytest
from filelock import FileLock
from support import COMMAND, DATA, signal_named

from nature_dqn import Game
from nature_dqn.cli.main import main
from nature_dqn.environments.atari.names import explicit
from nature_dqn.network.weights_file import save_model
from nature_dqn.planning.dataset import chunk_paths, read_chunk
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model
from nature_dqn.settings import resolve

QUICK = ["uct", "--simulations", "2", "--horizon", "1"]


@pytest.fixture
def uct(capsys):
    def run(flags, *more):
        assert main([*QUICK, "--json", *flags.split(), *map(str, more)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def chunks_in(folder):
    return [read_chunk(path) for path in chunk_paths(folder)]


def joined(chunks, name):
    return np.concatenate([getattr(chunk, name) for chunk in chunks])


def check_replay(chunks):
    """Play one game's actions in a fresh emulator, and return that."""
    game = Game(chunks[0].settings, chunks[0].game_seed)
    game.restart()
    for chunk in chunks:
        for index, action in enumerate(chunk.actions):
            np.testing.assert_array_equal(game.observation, chunk.frames[index])
            if chunk.rgb is not None:
                np.testing.assert_array_equal(game.emulator.ale.getScreenRGB(), chunk.rgb[index])
            step = game.step(action, training=False)
            assert (step.reward, step.terminal) == (chunk.rewards[index], chunk.game_over[index])
    return game


def save_player(path, action, **settings):
    settings = resolve(network="linear", **settings)
    model = fresh_model(settings, 4, TorchRandom(1))
    weights = [np.zeros_like(model.weights[0]), np.eye(4, dtype=np.float32)[action]]
    save_model(path, replace(model, weights=weights, game_settings=asdict(explicit(settings))))
    return path


@pytest.mark.parametrize(
    "flags", ["--game qbert --max-steps 120 --rgb", "--sticky-actions 0.25 --epsilon 0.3"]
)
def test_a_recorded_game_replays(uct, tmp_path, flags):
    result = uct(flags, "--out", tmp_path)
    chunks = chunks_in(tmp_path)
    game = check_replay(chunks)
    assert result["scores"] == [game.score] and result["steps"] == [len(joined(chunks, "actions"))]
    assert result["capped"] == ("qbert" in flags) == chunks[-1].cut_off[-1]
    assert (joined(chunks, "game_over") | joined(chunks, "cut_off")).sum() == 1
    assert (joined(chunks, "actions") != joined(chunks, "uct_actions")).any() == ("epsilon" in flags)
    np.testing.assert_array_equal(chunks[1].earlier_frames, chunks[0].frames[-3:])
    visits, values = joined(chunks, "visits"), joined(chunks, "values")
    assert (visits.sum(axis=1) == 2).all() and (np.isnan(values) == (visits == 0)).all()


def test_frames_are_counted(uct):
    result = uct("--game pong --max-steps 5 --random-starts 0")
    assert result["frames"] == 2 + 5 * 4 * (1 + 2 * 2)


def test_the_search_scores_where_random_play_does_not(uct):
    flags = "--game boxing --action-set 1,2,3,4,5 --max-steps 40 --action-repeat 8 --seed 2"
    assert (
        uct(flags, "--simulations", 8, "--horizon", 4)["mean"] > uct(flags, "--behaviour", "random")["mean"]
    )


def test_a_kept_tree_brings_its_visits(uct, tmp_path):
    uct("--game pong --max-steps 3 --simulations 12 --keep-tree --out", tmp_path)
    (chunk,) = chunks_in(tmp_path)
    assert chunk.visits[1].sum() == 12 + chunk.visits[0, chunk.actions[0]] - 1


def test_reruns_and_workers_give_the_same_new_games(uct, tmp_path):
    flags = "--game ms_pacman --max-steps 80 --out"
    scores = [uct(flags, tmp_path / "reruns")["scores"][0] for _ in range(2)]
    assert uct(flags, tmp_path / "workers", "--episodes", 2, "--workers", 2)["scores"] == scores
    reruns, workers = chunks_in(tmp_path / "reruns"), chunks_in(tmp_path / "workers")
    np.testing.assert_array_equal(joined(reruns, "frames"), joined(workers, "frames"))
    assert (reruns[0].actions != reruns[1].actions).any()


def test_networks_move_and_roll_out_while_uct_labels(uct, tmp_path):
    mover = save_player(tmp_path / "mover.h5", 2, history=3)
    roller = save_player(tmp_path / "roller.h5", 1)
    uct("--max-steps 20 --behaviour", mover, "--rollout", roller, "--out", tmp_path / "set")
    (chunk,) = chunks_in(tmp_path / "set")
    assert set(chunk.actions) == {2} and len(set(chunk.uct_actions)) > 1
    check_replay([chunk])


def test_networks_that_disagree_are_refused(tmp_path, capsys):
    mover, roller = save_player(tmp_path / "a.h5", 0, grey="ale"), save_player(tmp_path / "b.h5", 0)
    assert main([*QUICK, "--behaviour", str(mover), "--rollout", str(roller)]) == 2
    assert "--grey" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "workers"), [("SIGKILL", 2), ("SIGINT", 2), ("SIGINT", 1)])
def test_a_stopped_run_leaves_whole_chunks_and_no_workers(uct, tmp_path, name, workers):
    sent = signal_named(name)
    chunk_steps = 1 if name == "SIGKILL" else 5000  # only Ctrl-C saves the open chunk
    flags = f"--game pong --horizon 200 --episodes 9 --workers {workers} --chunk-steps {chunk_steps}".split()
    command = [*COMMAND, *QUICK, *flags, "--out", tmp_path]

    def hear_ctrl_c():  # a background job inherits deafness to it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    preparation = hear_ctrl_c if name == "SIGINT" else None
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=preparation) as process:
        assert b"steps/s" in process.stderr.readline()
        children = psutil.Process(process.pid).children()
        process.send_signal(sent)
        errors = process.stderr.read()  # ends when the last worker has gone
    assert b"Traceback" not in errors and bool(children) == (workers > 1)
    before = chunks_in(tmp_path)
    check_replay([chunk for chunk in before if chunk.game_number == before[0].game_number])
    uct("--game pong --max-steps 1 --out", tmp_path)
    assert [chunk.game_number for chunk in chunks_in(tmp_path)[len(before) :]] == [before[-1].game_number + 1]


def test_a_folder_takes_one_game_and_one_process(uct, tmp_path, capsys):
    uct("--game pong --max-steps 1 --out", tmp_path)
    assert main([*QUICK, "--game", "breakout", "--out", str(tmp_path)]) == 2
    assert "has game pong" in capsys.readouterr().err
    with FileLock(tmp_path / ".lock"):
        assert main([*QUICK, "--game", "pong", "--out", str(tmp_path)]) == 2
    assert "another process" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--simulations 0", "simulations"),
        ("--rgb", "no effect without out"),
        ("--rollout absent.h5", "does not exist"),
        ("--flatten hwc", "needs weights"),
        ("--game brekout", "Did you mean"),
    ],
)
def test_bad_input(flags, message, capsys):
    assert main([*QUICK, *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_set_of_format_version_1_opens_and_replays():
    for chunk in (chunks := chunks_in(DATA / "planning" / "v1")):
        assert chunk.action_meanings == ["NOOP", "FIRE", "RIGHT", "LEFT"] and len(chunk.actions) == 12
        check_replay([chunk])
    assert len(chunks) == 2
