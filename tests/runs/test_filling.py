"""`replay_from`."""

from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from support import outcome, small
from toy_environments import QUICK, Scripted, stored

import nature_dqn as dqn

STEPS = [([10], 6, 2.0, [11], False), ([11], 5, 3.0, [12], True)]
BY_NAME = {"observations": [[10], [11], [12]], "actions": [6, 5], "rewards": [2, 3], "terminations": [0, 1]}


def env():
    return Scripted(actions=spaces.Discrete(2, start=5))


@pytest.mark.parametrize("episode", [STEPS, BY_NAME, SimpleNamespace(**BY_NAME)])
def test_demonstrations_come_first_and_can_all_be_drawn(tmp_path, episode):
    drawn = set()

    def look(batch):
        drawn.update(batch.states.ravel())
        return batch

    episodes = iter([episode, STEPS[:1]])
    run = dqn.train(tmp_path, env=env, replay_from=episodes, transform=look, **QUICK | {"learn_start": 0})
    batch = stored(run)
    assert [part[:4].ravel().tolist() for part in batch] == [
        [10, 11, 10, 0],
        [1, 0, 1, batch.actions[3]],
        [2, 3, 2, 1],
        [11, 12, 11, 1],
        [False, True, False, False],
    ]
    assert {10, 11} <= drawn and set(run.episodes["score"]) == {3}


def test_demonstrations_are_clamped_and_pass_the_reward_rule(tmp_path):
    rule = lambda reward, state, next_state: reward + state.item() * next_state.item()  # noqa: E731
    run = dqn.train(tmp_path, env=env, replay_from=[STEPS], reward_rule=rule, max_reward=2.5, **QUICK)
    assert stored(run).rewards[:2].tolist() == [2 + 110, 2.5 + 132]


def test_a_runs_replay_is_taken_whole_and_the_new_run_resumes_without_it(tmp_path):
    settings = small(network="8x8/4,16", eval_every=0, replay_size=1000)
    source = dqn.train(tmp_path / "source", **settings | {"steps": 300, "seed": 2})
    theirs = stored(source)
    dqn.train(tmp_path / "whole", **settings | {"steps": 150}, replay_from=source)
    parts = dqn.train(tmp_path / "parts", **settings | {"steps": 120}, replay_from=source)
    source.folder.rename(tmp_path / "gone")
    dqn.resume(parts, steps=150)
    assert outcome(parts.folder) == outcome(tmp_path / "whole") and theirs.terminals.any()
    np.testing.assert_equal([part[: len(theirs.actions)] for part in stored(parts)], list(theirs))


def test_demonstrations_from_make_env(tmp_path):
    game = dqn.make_env("pong", height=36, width=36)
    states = [game.reset(seed=1)[0], *(game.step(2)[0] for _ in range(30))]
    episode = [(states[t], 2, 0, states[t + 1], False, t == 29) for t in range(30)]
    batch = stored(dqn.train(tmp_path, **small(game="pong", steps=3), replay_from=[episode]))
    assert np.array_equal(batch.states[:30], states[:30]) and not batch.terminals.any()


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        ([], "holds no transition"),
        (STEPS, "episode 0 of replay_from cannot be read"),
        ([STEPS[::-1]], "step 1 does not start where the one before it ended"),
        ([STEPS, BY_NAME | {"actions": [0, 1]}], "episode 1 .* 0 is none of this run's actions"),
        ([BY_NAME | {"observations": [[10], [11]]}], "one more observation"),
        ([BY_NAME | {"observations": [[1, 2]] * 3}], r"shape \(2,\)"),
        ([BY_NAME | {"terminations": [1, 1]}], "goes on after a termination"),
        ([BY_NAME | {"terminations": None}], "no terminations"),
        ("nowhere", "has no replay"),
    ],
)
def test_bad_demonstrations(tmp_path, episodes, message):
    with pytest.raises(dqn.InputError, match=message):
        dqn.train(tmp_path / "run", env=env, replay_from=episodes, **QUICK)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        ({"env": "Acrobot-v1"}, "has width 6, but this run has 4"),
        ({"max_reward": 0.5}, "clamped to -inf..0.5"),
        ({"reward_rule": lambda reward: 0}, "stored the rewards of reward_rule"),
    ],
)
def test_a_run_whose_transitions_mean_something_else_is_refused(tmp_path, theirs, message):
    source = dqn.train(tmp_path / "source", **QUICK | {"env": "CartPole-v1"} | theirs)
    with pytest.raises(dqn.InputError, match=message):
        dqn.train(tmp_path / "run", env="CartPole-v1", replay_from=source, **QUICK)
