"""A run's parts and environment are taken for the same only if they are."""

import functools
import types
from collections import deque

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import nature_dqn as dqn
from nature_dqn.errors import InputError
from nature_dqn.parts.fingerprint import fingerprint
from nature_dqn.runs.logged_run import LoggedRun

QUICK = {"preset": "control", "steps": 20, "learn_start": 10, "eval_every": 0, "quiet": True}


class Pay(gymnasium.Env):
    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, pay=1):
        self.pay = pay
        self.steps = 0
        self.is_closed = False

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        return np.zeros(1, np.float32), self.pay, True, False, {}

    def close(self):
        self.is_closed = True


class Scale:
    def __init__(self, percent=100):
        self.percent = percent / 100

    def __call__(self, reward):
        return reward * self.percent


class Cooling:
    def __init__(self, temperature=1.0):
        self.temperature = temperature
        self.floor = 0.1

    def __call__(self, legal):
        self.temperature *= 0.9
        return legal[0]

    def state(self):
        return self.temperature

    def restore(self, state):
        self.temperature = state


def env_fingerprints(run):
    return LoggedRun(run.folder).record.fingerprints["env"]


def test_an_environment_whose_variable_has_moved_on_is_asked_for(tmp_path):
    pay = 1
    run = dqn.train(env=lambda: Pay(pay), out=tmp_path, **QUICK)
    assert list(dqn.evaluate(run, episodes=1).scores) == [1]
    pay = 100
    with pytest.raises(InputError, match="has changed since the run"):
        dqn.evaluate(run, episodes=1)
    with pytest.raises(InputError, match="has changed since the run"):
        dqn.resume(run, steps=30)


def test_a_run_is_played_with_its_own_definition_of_a_name(tmp_path, monkeypatch):
    runs = []
    for pay in (1, 100):
        namespace = {"Pay": Pay, "__name__": __name__}
        exec(f"def cell(): return Pay({pay})", namespace)
        monkeypatch.setitem(globals(), "cell", namespace["cell"])
        runs.append(dqn.train(env=namespace["cell"], out=tmp_path / str(pay), **QUICK))
    assert [dqn.evaluate(run, episodes=1).scores[0] for run in runs] == [1, 100]


def test_seeds_on_one_object_are_one_task_until_its_user_changes_it(tmp_path):
    env = Pay()
    first, second = (dqn.train(env=env, seed=seed, out=tmp_path / str(seed), **QUICK) for seed in (1, 2))
    env.pay = 2
    changed = dqn.train(env=env, out=tmp_path / "changed", **QUICK)
    assert env_fingerprints(first) == env_fingerprints(second) != env_fingerprints(changed)


def test_an_id_that_is_registered_anew_is_another_task(tmp_path, monkeypatch):
    runs = []
    for pay in (1, 100):
        spec = gymnasium.envs.registration.EnvSpec("Pay-v0", Pay, kwargs={"pay": pay})
        monkeypatch.setitem(gymnasium.registry, "Pay-v0", spec)
        runs.append(dqn.train(env="Pay-v0", out=tmp_path / str(pay), **QUICK))
    assert env_fingerprints(runs[0]) != env_fingerprints(runs[1])


def test_an_environment_that_its_user_holds_stays_open(tmp_path):
    lab = types.SimpleNamespace(env=Pay())
    dqn.train(env=lambda: lab.env, out=tmp_path, **QUICK)
    assert lab.env.steps and not lab.env.is_closed


def test_typed_arguments_are_recorded_as_typed(tmp_path):
    rule = f"{__name__}:Scale(percent=50)"
    run = dqn.train(env=Pay, reward_rule=rule, out=tmp_path, **QUICK)
    assert LoggedRun(run.folder).settings.reward_rule == rule
    assert dqn.resume(run, steps=30, quiet=True).steps == 30


def changed_after_construction():
    policy = Cooling()
    policy.floor = 0.3
    return {"policy": policy}


@pytest.mark.parametrize("make", [lambda: {"reward_rule": Scale(50)}, changed_after_construction])
def test_an_object_that_its_arguments_do_not_build_is_asked_for(tmp_path, make):
    run = dqn.train(env=Pay, out=tmp_path / "run", **make(), **QUICK)
    with pytest.raises(InputError, match="cannot be built again"):
        dqn.resume(run, steps=30)
    with pytest.raises(InputError, match="cannot be built again"):
        dqn.train(config=run.folder / "settings.toml", out=tmp_path / "again")
    assert dqn.resume(run, steps=30, quiet=True, **make()).steps == 30


def test_a_run_resumed_with_its_own_object_is_the_same_method(tmp_path, capsys):
    policy = Cooling()
    run = dqn.train(env=Pay, policy=policy, out=tmp_path, **QUICK)
    before = LoggedRun(run.folder)
    dqn.resume(run, steps=30, policy=policy)
    after = LoggedRun(run.folder)
    assert (after.settings.policy, after.record.fingerprints) == (
        before.settings.policy,
        before.record.fingerprints,
    )
    assert "bit-exact" not in capsys.readouterr().err


class Config(dict):
    __getattr__ = dict.__getitem__


class Wrapper:
    def __init__(self, function, factor):
        functools.update_wrapper(self, function)
        self.factor = factor


def reads_through_modules(alpha):
    project = types.ModuleType("project")
    project.config = types.ModuleType("project.config")
    project.config.ALPHA = alpha
    return lambda: project.config.ALPHA


@pytest.mark.parametrize(
    "make", [lambda alpha: Config(alpha=alpha), lambda alpha: Wrapper(abs, alpha), reads_through_modules]
)
def test_a_fingerprint_follows_a_value_wherever_it_is_kept(make):
    assert fingerprint(make(0.1)) == fingerprint(make(0.1)) != fingerprint(make(0.9))


class Logger:
    def __init__(self):
        self.events = ["start"]

    def __call__(self, event):
        self.events.append(event)

    def state(self):
        raise AssertionError("this is not a state for a checkpoint")


def test_any_callable_is_a_callback(tmp_path):
    seen = deque()
    logger = Logger()
    dqn.train(env=Pay, callbacks=[seen.append, logger], out=tmp_path, **QUICK)
    assert len(seen) == len(logger.events) - 1 >= 20


@pytest.mark.parametrize(
    ("env", "message"),
    [("./envs.py:Pay", "module's name"), (lambda size: Pay(), "size"), (gymnasium.Env, "has no observation")],
)
def test_an_environment_that_cannot_be_made_is_refused(tmp_path, env, message):
    with pytest.raises(InputError, match=message):
        dqn.train(env=env, out=tmp_path, **QUICK)
