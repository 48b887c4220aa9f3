"""Masks of the legal actions, and actions that are combinations."""

import numpy as np
import pytest
from gymnasium import spaces
from toy_environments import QUICK, Scripted, stored

import nature_dqn as dqn
from nature_dqn.agent.replay.batch import LegalActions
from nature_dqn.environments.gymnasium.actions import Actions

MASKS = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0], [0, 0, 0]], np.int8)


def masked(**options):
    return Scripted(actions=spaces.Discrete(3, start=5), info=lambda t: {"action_mask": MASKS[t]}, **options)


@pytest.mark.parametrize("settings", [{}, {"epsilon_start": 0}, {"policy": lambda q: int(np.argsort(q)[-1])}])
def test_no_illegal_action_is_taken_in_training_evaluation_or_after_a_resume(tmp_path, settings):
    env = masked()
    run = dqn.train(tmp_path, env=env, **QUICK | {"eval_every": 30, "eval_steps": 9} | settings)
    dqn.resume(run, steps=80, **{name: settings[name] for name in settings if name == "policy"})
    dqn.evaluate(run, epsilon=0.5)
    assert all(MASKS[t][action - 5] for t, action in env.taken) and len(env.taken) > 140
    if not settings:
        assert len(set(env.taken)) == MASKS.sum()


def test_the_replay_keeps_the_masks_for_an_own_loop(tmp_path):
    batch = stored(dqn.train(tmp_path, env=masked(), **QUICK))
    assert batch.next_masks[:3].tolist() == [[0, 1, 0], [1, 1, 0], [1, 1, 1]]
    learner = dqn.create_learner(
        3, backend="filter", network="linear", history=1, height=1, width=1, discount=0.5
    )
    learner.set_weights([np.zeros((3, 1)), np.zeros(3)], [np.zeros((3, 1)), np.array([4, 2, 100])])
    learner.learn(*(part[:3] for part in batch))
    assert learner.errors.tolist() == [1 + 0.5 * 2, 1 + 0.5 * 4, 1]


@pytest.mark.parametrize(
    ("settings", "biases"),
    [
        ({}, [2, 9]),
        ({"double": True}, [2, 9]),
        ({"target_rule": lambda batch, next_q: batch.discounts * next_q.max(axis=1)}, [2, 9]),
        ({"quantiles": 2}, [2, 2, 9, 9]),
        ({"distributional": True, "atoms": 3, "v_min": 0, "v_max": 4}, [-99, 0, -99, -99, -99, 0]),
    ],
)
def test_the_targets_maximum_is_over_the_legal_actions(settings, biases):
    learner = dqn.create_learner(
        2, backend="filter", network="linear", history=1, height=1, width=1, **settings
    )
    learner.set_weights([np.zeros((len(biases), 1)), np.array(biases)])
    states = np.zeros((1, 1, 1, 1), np.float32)
    batch = dqn.Batch(states, np.array([0]), np.zeros(1), np.ones(1), states, np.ones(1))
    legal = LegalActions(np.array([[True, True]]), np.array([[True, False]]))
    target = learner.inputs(batch, legal).target[0, 0]
    assert (target @ [0, 2, 4] if "atoms" in settings else target.mean()) == pytest.approx(2)
    assert learner.validate(batch, legal)[0] == pytest.approx(2)


def test_a_rule_that_averages_over_illegal_actions_is_told_so(tmp_path):
    with pytest.raises(dqn.InputError, match="-inf at illegal actions, unless it names next_mask"):
        dqn.train(tmp_path, env=masked(), target_rule=lambda batch, next_q: next_q.mean(axis=1), **QUICK)


def test_a_mask_can_be_ignored(tmp_path):
    env = masked()
    dqn.train(tmp_path, env=env, action_mask=False, **QUICK)
    assert len(set(env.taken)) == 9


def test_combinations_are_all_taken(tmp_path):
    env = Scripted(actions=spaces.MultiDiscrete([2, 3], start=[-1, 10]))
    dqn.train(tmp_path, env=env, **QUICK)
    assert {tuple(action) for _, action in env.taken} == {(a, b) for a in (-1, 0) for b in (10, 11, 12)}


@pytest.mark.parametrize(
    "mask", [([0, 1], [1, 0, 1]), [0, 1, 1, 0, 1], [0, 0, 0, 1, 0, 1], np.array([[0, 0, 0], [1, 0, 1]])]
)
def test_each_form_of_a_mask_of_combinations(mask):
    actions = Actions(Scripted(actions=spaces.MultiDiscrete([2, 3])), "env", "full")
    assert [actions.action(index).tolist() for index in np.flatnonzero(actions.legal(mask))] == [
        [1, 0],
        [1, 2],
    ]
    assert actions.index_of([1, 2]) == 5


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (spaces.MultiDiscrete([100] * 30), None, "over the limit of 4,096"),
        (spaces.MultiDiscrete([2, 2]), [1, 1, 0, 1], "give a tuple"),
        (spaces.Discrete(3), [1, 1], "action_mask of 2 for 3 actions"),
        (spaces.Discrete(3), [0, -np.inf, 0], "1 for legal and 0 for not"),
        (spaces.Discrete(3), [0, 0, 0], "allows no action"),
    ],
)
def test_bad_actions_and_masks(tmp_path, space, mask, message):
    with pytest.raises(dqn.InputError, match=message):
        dqn.train(tmp_path, env=Scripted(actions=space, info=lambda t: {"action_mask": mask}), **QUICK)
