"""Steps, evaluations, and the life of an environment."""

import json
import os
import signal
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from support import outcome, run_command
from toy_environments import QUICK, Scripted, stored

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.console.numbers import score_text
from nature_dqn.runs.signals import Stopped

EVALUATED = QUICK | {"steps": 100, "eval_every": 25, "eval_steps": 5}


def assert_only_real_transitions(run):
    batch = stored(run)
    assert np.array_equal(batch.next_states, batch.states + 1) and len(batch.states) >= run.steps - 5


@pytest.mark.parametrize(("length", "repeat", "calls"), [(1, 1, 60), (7, 1, 60), (6, 3, 180)])
def test_every_step_acts(tmp_path, length, repeat, calls):
    env = Scripted(length=length)
    run = dqn.train(tmp_path, env=env, action_repeat=repeat, **QUICK)
    assert len(env.taken) == calls and run.updates == 19
    assert run.episodes["step"].tolist() == list(range(length // repeat, 61, length // repeat))


def test_an_evaluation_plays_its_last_episode_to_the_end(tmp_path):
    run = dqn.train(tmp_path, env=partial(Scripted, length=40), **EVALUATED)
    assert run.evaluations["score"].tolist() == [40] * 4 and run.evaluations["step"].tolist() == [
        25,
        50,
        75,
        100,
    ]


class Device(Scripted):
    is_open = False

    def __init__(self):
        if Device.is_open:
            raise OSError("the device is busy")
        Device.is_open = True
        super().__init__(length=7)

    def close(self):
        Device.is_open = False


class OnSimulator(gymnasium.Env):
    def __init__(self, simulator):
        self.simulator = simulator
        self.observation_space, self.action_space = simulator.observation_space, simulator.action_space

    def reset(self, **options):
        return self.simulator.reset(**options)

    def step(self, action):
        return self.simulator.step(action)


@pytest.mark.parametrize(
    "source",
    [
        lambda one: one,
        lambda one: lambda: one,
        lambda one: lambda: gymnasium.wrappers.TimeLimit(one, 99),
        lambda one: lambda: OnSimulator(one),
        lambda one: Device,
    ],
    ids=["instance", "lambda", "wrapped", "simulator", "device"],
)
def test_an_environment_that_exists_once_is_evaluated_between_episodes(tmp_path, source):
    one = Scripted(length=7)
    run = dqn.train(tmp_path / "one", env=source(one), **EVALUATED)
    assert run.evaluations["step"].tolist() == [28, 56, 77, 100] and set(run.episodes["score"]) == {7}
    many = dqn.train(tmp_path / "many", env=partial(Scripted, length=7), **EVALUATED)
    assert np.array_equal(
        *(dqn.load_network(each.folder / "weights.h5").get_weights()[0] for each in (run, many))
    )
    assert dqn.evaluate(run, episodes=1).mean == 7 and not one.closings and not Device.is_open


@pytest.mark.parametrize("is_single", [True, False])
def test_a_callback_evaluates_without_naming_the_environment(tmp_path, is_single):
    class Local(Scripted):
        pass

    scores = []

    def score(event):
        if event.kind == "report":
            scores.append(dqn.evaluate(event.learner, episodes=1).mean)

    run = dqn.train(
        tmp_path,
        env=Local(length=7) if is_single else lambda: Local(length=7),
        callbacks=[score],
        log_every=25,
        **QUICK,
    )
    assert scores == [7, 7] and dqn.evaluate(run).mean == dqn.evaluate(dqn.load_network(run)).mean == 7
    assert_only_real_transitions(run)
    assert set(run.episodes["score"]) == {7}


@pytest.mark.parametrize(
    "failure", [{}, {"network": "8x3"}, {"policy": lambda q: 99}, {"target_rule": lambda: 0}]
)
def test_every_environment_that_is_opened_is_closed_once(tmp_path, failure):
    opened = []

    def make():
        opened.append(Scripted())
        return opened[-1]

    if failure:
        with pytest.raises(dqn.InputError):
            dqn.train(tmp_path, env=make, **EVALUATED | failure)
    else:
        dqn.evaluate(dqn.resume(dqn.train(tmp_path, env=make, **EVALUATED), steps=125))
    assert {env.closings for env in opened} == {1} and len(opened) <= 5


class Faulty(Scripted):
    """Its 41st step returns what `fault` makes of the right result."""

    def __init__(self, fault, **options):
        super().__init__(length=7, **options)
        self.fault = fault

    def step(self, action):
        result = super().step(action)
        return self.fault(*result) if len(self.taken) == 41 else result


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (
            lambda seen, reward, *rest: (seen, np.nan, *rest),
            dqn.InputError,
            "step 6 of an episode.*reward of NaN",
        ),
        (lambda seen, reward, *rest: (seen, None, *rest), dqn.InputError, "reward None"),
        (lambda seen, *rest: (seen * np.nan, *rest), dqn.InputError, "observation that holds NaN"),
        (
            lambda seen, *rest: (np.zeros(2), *rest),
            dqn.InputError,
            r"shape \(2,\), but its space says \(1,\)",
        ),
        (lambda seen, *rest: (None, *rest), dqn.InputError, "not an array of numbers: None"),
        (lambda seen, reward, *rest: (seen, reward, False, {}), dqn.InputError, "4 values.*old Gym"),
        (lambda seen, reward, *rest: (seen, reward, None, False, {}), dqn.InputError, "None as terminated"),
        (lambda *result: 1 / 0, ZeroDivisionError, "division"),
        (lambda *result: Path("/no/such/file").stat(), FileNotFoundError, "no.+such.+file"),
    ],
)
def test_a_fault_is_named_at_once_and_costs_no_step(tmp_path, fault, error, message):
    env = gymnasium.wrappers.TimeLimit(Faulty(fault), 99)
    with pytest.raises(error, match=message):
        dqn.train(tmp_path, env=env, **QUICK)
    assert dqn.load_network(tmp_path).provenance["step"] == 41
    run = dqn.resume(tmp_path)
    assert_only_real_transitions(run)
    assert set(run.episodes["score"]) == {7}


class OldReset(Scripted):
    def reset(self):
        return np.zeros(1), {}


class BareReset(Scripted):
    def reset(self, **options):
        return np.zeros(1)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (OldReset, r"must define reset\(self, \*, seed=None"),
        (BareReset, r"must return \(observation, info\)"),
        (
            Scripted(spaces.Box(0, 255, (64, 64), np.uint8), lambda t: np.full((64, 64), 0.5)),
            "float64.*says uint8",
        ),
        (Scripted(spaces.Discrete(3), lambda t: 3), "outside its space"),
        (Scripted(spaces.Dict(a=spaces.Discrete(3)), lambda t: {}), r"no observation\['a'\]"),
        (
            Scripted(spaces.Dict(a=spaces.Sequence(spaces.Discrete(3)))),
            r"observation\['a'\] of type Sequence",
        ),
        (Scripted(spaces.Text(5)), "hold no numbers"),
    ],
)
def test_a_bad_environment_is_refused_before_a_run_is_made(tmp_path, env, message):
    with pytest.raises(dqn.InputError, match=message):
        dqn.train(tmp_path / "run", env=env, **QUICK)
    assert not any(tmp_path.iterdir())


def test_a_render_that_gives_floats(tmp_path):
    env = Scripted()
    env.render_mode, env.render = "rgb_array", lambda: np.zeros((8, 8, 3))
    with pytest.raises(dqn.InputError, match=r"render\(\) must return uint8.*not float64"):
        dqn.evaluate(dqn.train(tmp_path / "run", env=env, **QUICK), video=tmp_path / "film.webm")


def test_a_second_ctrl_c_ends_a_run_whose_environment_is_stuck(tmp_path):
    def stuck(*result):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        time.sleep(600)

    with pytest.raises(Stopped):
        dqn.train(tmp_path, env=Faulty(stuck), **QUICK)
    assert_only_real_transitions(dqn.resume(tmp_path))


def test_a_sweep_logs_an_environments_traceback(tmp_path):
    def broken_sensor(*result):
        raise KeyError("sensor")

    class Broken(gymnasium.Env):
        observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

        def reset(self, **options):
            return 0, {}

        step = broken_sensor

    settings = {name: value for name, value in QUICK.items() if name != "quiet"}
    (status,) = dqn.sweep(tmp_path, envs=[Broken], **settings)
    assert (status.state, status.error) == ("failed", "KeyError: 'sensor'")
    assert "in broken_sensor" in (tmp_path / "logs" / f"{status.run}.log").read_text()


@pytest.mark.parametrize(
    "words",
    [
        ["--env-kwargs", "map_name=8x8,is_slippery=false"],
        ["--env-kwargs", "map_name='8x8'", "--env-kwargs", "is_slippery=False"],
        ["--env-kwargs", '{"map_name": "8x8", "is_slippery": false}'],
    ],
)
def test_env_kwargs_as_people_type_them(words, capsys):
    assert main(["train", "--env", "FrozenLake-v1", "--dry-run", "--json", *words]) == 0
    settings = json.loads(capsys.readouterr().out)
    assert (settings["env_kwargs"], settings["width"]) == ("is_slippery=False, map_name='8x8'", 64)


def test_env_kwargs_reach_evaluations_and_grids(tmp_path):
    run = dqn.train(tmp_path / "run", env=Scripted, env_kwargs={"length": 5}, **EVALUATED)
    assert (
        run.best_score == dqn.evaluate(run).mean == 5 and dqn.evaluate(run, env_kwargs="length=2").mean == 2
    )
    (tmp_path / "grid.toml").write_text(
        'env = "FrozenLake-v1"\nenv_kwargs = [{map_name = "4x4"}, {map_name = "8x8"}]'
    )
    assert len({status.run for status in dqn.sweep(config=tmp_path / "grid.toml", dry_run=True)}) == 2


def test_module_and_id_from_the_current_folder(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gymnasium\ngymnasium.register('Mine-v0', 'gymnasium.envs.classic_control:CartPoleEnv')"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONSAFEPATH": "1"}}
    words = ["--env", "mine:Mine-v0", "--preset", "control", "--steps", "30", "--out", "run"]
    assert run_command("train", *words, **options).returncode == 0
    assert "mine:Mine-v0: mean" in run_command("eval", "run", "--episodes", 1, **options).stdout
    assert outcome(tmp_path / "run")["progress.csv"] == []


@pytest.mark.parametrize(
    ("flags", "support"),
    [
        ("--v-min 0 --v-max 100", (0, 100)),
        ("--v-max 50", (-50, 50)),
        ("--min-reward 0 --max-reward 1", (0, 100)),
        ("--min-reward -2 --max-reward 1 --discount 0.9", (-20, 10)),
    ],
)
def test_the_range_of_returns_is_given_or_derived(flags, support, capsys):
    assert (
        main(f"train --env CartPole-v1 --preset control --distributional --dry-run --json {flags}".split())
        == 0
    )
    settings = json.loads(capsys.readouterr().out)
    assert (settings["v_min"], settings["v_max"]) == support


def test_unclamped_atari_asks_for_its_range_too():
    with pytest.raises(dqn.InputError, match="needs --v-min and --v-max"):
        dqn.train(preset="c51", max_reward="inf")


def test_small_scores_keep_their_digits(tmp_path, capsys):
    scores = 0.016, -0.026, 0, 5, 9.999, 290.66, 1e-7
    assert list(map(score_text, scores)) == ["0.016", "-0.026", "0.0", "5.0", "10.0", "290.7", "1e-07"]
    run = dqn.train(tmp_path, env=Scripted(length=1, reward=0.016), **EVALUATED | {"quiet": False})
    assert main(["eval", str(run.folder)]) == 0
    printed = capsys.readouterr()
    assert "mean 0.016 (" in printed.out and "score 0.016 in" in printed.err
