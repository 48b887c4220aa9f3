"""Gymnasium environments in, and our games out."""

import json
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import cv2
import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from support import outcome

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.parts import memory

CARTPOLE = {"env": "CartPole-v1", "preset": "control", "steps": 300, "learn_start": 100}


class Catch(gymnasium.Env):
    """A ball falls down one of six columns, and the paddle must be under it. Random play scores -0.67."""

    observation_space, action_space = spaces.Box(0, 255, (24, 24, 3), np.uint8), spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.ball, self.paddle = 0, self.np_random.integers(6), 3
        return self.picture(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, np.clip(self.paddle + action, 0, 5)
        landed = self.row == 5
        return self.picture(), landed * (1 if self.ball == self.paddle else -1), landed, False, {}

    def picture(self):
        cells = np.zeros((6, 6, 3), np.uint8)
        cells[self.row, self.ball], cells[5, self.paddle] = (255, 255, 255), (0, 200, 90)
        return cells.repeat(4, axis=0).repeat(4, axis=1)


class Counter(gymnasium.Env):
    """Counts in quarters in one array that it reuses, pays 7, and is cut off after three steps."""

    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(300)

    def reset(self, *, seed=None, options=None):
        self.count = np.array([0.25, -0.5], np.float32)
        return self.count, {}

    def step(self, action):
        self.count[0] += 0.25
        return self.count, 7.0, False, self.count[0] == 1, {}


def test_a_convolutional_network_learns_catch(tmp_path, any_backend):
    recipe = {
        "preset": "control",
        "network": "8x4/2,16x3,32",
        "height": 12,
        "width": 12,
        "history": 1,
        "pool": "none",
    }
    schedule = {"steps": 7000, "learn_start": 200, "epsilon_steps": 2000, "target_every": 100, "n_step": 1}
    run = dqn.train(tmp_path, env=Catch, backend=any_backend, batch_size=32, **recipe, **schedule)
    assert dqn.evaluate(run, episodes=50).mean == 1


@pytest.mark.slow
def test_the_control_preset_solves_cartpole(tmp_path):
    assert dqn.evaluate(dqn.train(tmp_path, env="CartPole-v1", preset="control", steps=50_000)).mean >= 475


def test_vectors_and_rewards_are_stored_as_they_are_and_a_time_limit_bootstraps(tmp_path):
    run = dqn.train(tmp_path, env=Counter, backend="filter", steps=41, history=2)
    (batch,) = dqn.load_replay(run, batch_size=64)
    assert batch.states[:4, :, 0, 0].tolist() == [[0, 0.25], [0.25, 0.5], [0.5, 0.75], [0, 0.25]]
    assert batch.next_states[2, :, 0].tolist() == [[0.75, -0.5], [1, -0.5]]
    assert set(batch.rewards) == {7} and not batch.terminals.any() and batch.actions.max() > 255
    assert [row["score"] for row in outcome(tmp_path)["episodes.csv"]] == ["21"] * 13


def test_a_run_resumes_at_a_new_episode_and_is_scored_and_filmed(tmp_path, backend, capsys):
    run = dqn.train(tmp_path / "run", **CARTPOLE, backend=backend)
    before = np.concatenate([batch.states for batch in dqn.load_replay(run)])
    assert dqn.resume(run, steps=400).updates == 149
    assert "cannot save its state, so a new episode starts" in capsys.readouterr().err
    assert np.array_equal(
        np.concatenate([batch.states for batch in dqn.load_replay(run)])[: len(before)], before
    )
    assert tomllib.loads((run.folder / "settings.toml").read_text())["game"] == ""
    assert dqn.load_network(run).q_values(before[:, 0, 0]).shape == (len(before), 2)

    video = tmp_path / "pole.webm"
    assert (
        main(
            ["eval", str(run.folder), "--episodes", "1", "--max-frames", "8", "--json", "--video", str(video)]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert (result["game"], result["normalised"], result["protocol"]["epsilon"]) == ("CartPole-v1", None, 0)
    assert cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) == result["frames"][0]


def test_sweep_report_and_compare_take_an_env(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["--preset", "control", "--learn-start", "100"]
    assert (
        main(
            [
                "sweep",
                "--envs",
                "CartPole-v1,Acrobot-v1",
                "--steps",
                "200",
                "--out",
                "runs",
                "--final-episodes",
                "2",
                *words,
            ]
        )
        == 0
    )
    assert main(["report", "runs"]) == 0
    assert "Acrobot-v1" in (tmp_path / "report/scores.csv").read_text()
    assert main(["compare", "--env", "CartPole-v1", "--updates", "3", *words]) == 0


def test_a_weights_file_never_imports_its_env(tmp_path, monkeypatch):
    dqn.train(tmp_path, env=Counter, backend="filter", steps=5)
    monkeypatch.setattr(memory, "_handed_in", {})  # as in a later process
    assert dqn.load_network(tmp_path / "weights.h5").q_values([[1, 2]]).shape == (1, 300)
    with pytest.raises(dqn.InputError, match="never imports code"):
        dqn.evaluate(tmp_path / "weights.h5")
    assert dqn.evaluate(tmp_path).mean == dqn.evaluate(tmp_path / "weights.h5", env=Counter).mean == 21
    with pytest.raises(dqn.InputError, match="takes vectors of 2, but CartPole-v1 gives vectors of 4"):
        dqn.evaluate(tmp_path, env="CartPole-v1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--env Pendulum-v1", "actions of type Box"),
        ("--env ALE/Pong-v5", "use --game pong"),
        ("--env CartPole-v1 --height 9", "height has no effect with vectors"),
        ("--env CartPole-v1 --observation screen", "cannot be taken as a screen"),
        ("--env CartPole-v1 --distributional", "needs --v-min and --v-max"),
        ("--env FrozenLake-v1 --env-kwargs slipery=false", "unexpected keyword argument 'slipery'"),
        ("--env FrozenLake-v1 --env-kwargs false", "plain values by name"),
        ("--game pong --env-kwargs a=1", "env_kwargs has no effect without env"),
        ("--env CartPol-v1", "Did you mean: `CartPole`"),
        ("--env nowhere:Env-v0", "No module named 'nowhere'"),
        ("--env CartPole-v1 --game pong", "game has no effect with env"),
        ("--env CartPole-v1 --sticky-actions 0.25", "sticky_actions has no effect with env"),
        ("--env CartPole-v1 --grey ale", "grey has no effect unless observation is screen"),
        ("--env CartPole-v1 --network nature", "convolves a vector"),
        ("--env CartPole-v1 --action-set 0,2", "numbers from 0 to 1"),
    ],
)
def test_bad_input(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "--backend", "filter", "--steps", "5", *words.split()]) == 2
    assert message in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.filterwarnings("error")
def test_make_env_passes_gymnasiums_check():
    check_env(dqn.make_env("pong", sticky_actions=0.25))


@pytest.mark.slow
def test_stable_baselines3_trains_on_make_env():
    if not find_spec("stable_baselines3"):
        pytest.skip("needs the bench extra")
    program = """import sys; sys.modules["tensorflow"] = None  # it crashes beside PyTorch
import nature_dqn, stable_baselines3 as sb3
agent = sb3.DQN("CnnPolicy", nature_dqn.make_env("breakout"), buffer_size=500, learning_starts=300).learn(400)
print(agent._n_updates, len(agent.ep_info_buffer) > 0)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["25", "True"]


@pytest.mark.parametrize(("life_terminal", "lives"), [(False, [0, 0]), (True, [4, 3])])
def test_an_episode_is_a_game_or_on_request_a_life(life_terminal, lives):
    env, left = dqn.make_env("breakout", life_terminal=life_terminal), []
    for _ in lives:
        state, _ = env.reset()
        assert state.shape == (4, 84, 84) and not state[:3].any()
        while not (step := env.step(1))[2]:
            pass
        left.append(step[4]["lives"])
    assert left == lives


@pytest.mark.parametrize("preset", ["nature", "control"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("--env CartPole-v1", "--env Acrobot-v1"),
        ("--env CartPole-v1", "--game pong"),
        ("--game pong", "--env CartPole-v1"),
    ],
)
def test_a_runs_settings_carry_over_to_another_task(old, new, preset, tmp_path, capsys):
    def settings(*words):
        assert main(["train", "--dry-run", *words]) == 0
        return capsys.readouterr().out

    choices, record = f"--preset {preset} --discount 0.5 --seed 7 --steps 99".split(), tmp_path / "old.toml"
    record.write_text(settings(*choices, *old.split()))
    assert settings("--config", str(record), *new.split()) == settings(*choices, *new.split())


def test_make_env_takes_a_path_as_text_but_a_games_name_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dqn.load_network("pong", threads=1).save("breakout/weights.h5")
    names = "breakout/weights.h5", "./breakout", "breakout", "ALE/Breakout-v5"
    assert [dqn.make_env(name).game.settings.game for name in names] == ["pong"] * 2 + ["breakout"] * 2
