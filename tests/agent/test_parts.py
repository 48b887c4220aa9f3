"""The policy, the reward rule, the transform, the sampler and callbacks, as a user hands them in."""

import threading
from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from support import outcome, small
from toy_environments import QUICK, Scripted, stored

import nature_dqn as dqn
from nature_dqn.agent.learner import Learner
from nature_dqn.cli.main import main


def noisy_policy(q, rng, scale):
    return np.argmax(q + scale * rng.standard_normal(len(q)))


class Bonus:
    def __init__(self, scale):
        self.scale, self.counts = scale, Counter()

    def __call__(self, reward, action, next_state):
        self.counts[action, next_state[-1, 30].tobytes()] += 1
        return reward + self.scale / self.counts[action, next_state[-1, 30].tobytes()]

    def state(self):
        return self.counts

    def restore(self, state):
        self.counts = state


def flips(batch, rng):
    return batch._replace(states=batch.states[..., ::-1]) if rng.random() < 0.5 else batch


class Repeats:
    """Keeps the worst transition for the next batch."""

    worst = None

    def __call__(self, indices, batch_size, rng):
        drawn = rng.choice(indices, batch_size)
        drawn[0] = self.worst if self.worst in indices else drawn[0]
        return drawn, rng.random(batch_size)

    def learned(self, indices, errors):
        self.worst = indices[errors.argmax()]

    def state(self):
        return {"worst": self.worst}

    def restore(self, state):
        self.worst = state["worst"]


def jittered(batch, next_target_q, rng):
    return (
        batch.returns + batch.discounts * next_target_q.max(axis=1) + rng.normal(0, 0.01, len(batch.returns))
    )


@dataclass
class Reset:
    every: int
    events = ("update",)

    def __call__(self, event, rng):
        if event.update % self.every == 0:
            event.learner.set_weights([w + rng.normal(0, 1e-3, w.shape) for w in event.learner.get_weights()])
            event.learner.reset_optimizer()


PARTS = {
    "policy": lambda: partial(noisy_policy, scale=0.01),
    "reward_rule": lambda: Bonus(0.5),
    "transform": lambda: flips,
    "sampler": Repeats,
    "target_rule": lambda: jittered,
    "callbacks": lambda: [Reset(7)],
}
SHORT = {"steps": 220, "eval_every": 0, "network": "8x8/4,400", "optimizer": "adam"}


@pytest.mark.parametrize("names", [*([name] for name in PARTS), list(PARTS)], ids="+".join)
def test_a_run_with_parts_resumes_exactly_from_the_command_line_at_any_thread_count(tmp_path, names, capsys):
    def settings(**changes):
        return small(**SHORT | {name: PARTS[name]() for name in names} | changes)

    dqn.train(tmp_path / "whole", **settings(threads=1))
    dqn.train(tmp_path / "parts", **settings(threads=2, steps=161))
    assert main(["resume", str(tmp_path / "parts"), "--steps", "220"]) == 0
    assert outcome(tmp_path / "parts") == outcome(tmp_path / "whole")
    assert "bit-exact" not in capsys.readouterr().err
    dqn.train(tmp_path / "plain", **small(**SHORT))
    assert outcome(tmp_path / "plain")["weights.h5"] != outcome(tmp_path / "whole")["weights.h5"]


class Forgetful:
    def __init__(self):
        self.calls = 0

    def __call__(self, legal):
        self.calls += 1
        return legal[self.calls % 2]


def test_a_part_that_keeps_values_without_saving_them_is_not_called_exact(tmp_path, capsys):
    dqn.resume(dqn.train(tmp_path, env="CartPole-v1", policy=Forgetful(), **QUICK), steps=70)
    assert "no longer bit-exact: policy starts afresh" in capsys.readouterr().err


def test_a_policy_is_told_the_step_and_epsilon_but_a_bound_argument_wins(tmp_path):
    def policy(step, epsilon, state, told):
        told.append((step, epsilon, state.item()))
        return 1

    free, bound, env = [], [], Scripted()
    dqn.train(tmp_path / "free", env=env, policy=partial(policy, told=free), epsilon_steps=49, **QUICK)
    dqn.train(tmp_path / "bound", env=env, policy=partial(policy, told=bound, epsilon=7), **QUICK)
    assert free[31] == pytest.approx((31, 1 - 0.98 * 11 / 49, 1)) and bound[31][1] == 7
    assert {action for _, action in env.taken} == {1}


def test_a_reward_rule_sees_each_transition_once_and_no_score_shows_its_bonus(tmp_path):
    def rule(reward, raw_reward, state, action, next_state):
        return 1000 * raw_reward + 100 * reward + 10 * state.item() + next_state.item() + action / 2

    settings = QUICK | {"eval_every": 30, "eval_steps": 3, "max_reward": 1}
    run = dqn.train(tmp_path, env=partial(Scripted, reward=4.0), reward_rule=rule, **settings)
    batch = stored(run)
    assert np.array_equal(batch.rewards, 4100 + 11 * batch.states.ravel() + 1 + batch.actions / 2)
    assert {*run.episodes["score"], *run.evaluations["score"], dqn.evaluate(run).mean} == {12}


def test_a_sampler_decides_the_batch_and_its_weights_and_hears_the_errors(tmp_path):
    heard, batches = [], []

    class Newest:
        def __call__(self, indices, batch_size, look_up):
            ends = indices[look_up(indices).discounts == 0]
            return np.full(batch_size, ends[-1]), np.linspace(0, 1, batch_size)

        def learned(self, indices, errors):
            heard.append((indices, errors))

    updates = []

    def watch(event):
        updates.append((event.indices, event.errors))

    watch.events = "update"
    keep = lambda batch: batches.append(batch) or batch  # noqa: E731
    run = dqn.train(tmp_path, env=Scripted, sampler=Newest(), transform=keep, callbacks=[watch], **QUICK)
    assert len(heard) == len(batches) == run.updates
    np.testing.assert_equal(heard, updates)
    assert all(set(batch.states.ravel()) == {2} and batch.weights[0] == 0 for batch in batches)


def test_an_own_loop_gives_weights_and_gets_errors(backend):
    sizes = {"network": "linear", "history": 1, "height": 1, "width": 1, "backend": backend}
    learner = dqn.create_learner(2, optimizer="sgd", loss="squared", learning_rate=1, **sizes)
    learner.set_weights([np.zeros((2, 1)), np.zeros(2)])
    states = np.zeros((2, 1))
    loss = learner.learn(states, [0, 1], [2, -4], states, [True, True], weights=[0.5, 0.25])
    assert (loss, learner.errors.tolist(), learner.get_weights()[1].tolist()) == (3, [2, 4], [1, -1])
    with pytest.raises(dqn.InputError, match="weights must have shape"):
        learner.learn(states, [0, 1], [2, -4], states, [True, True], weights=[1])


def test_after_a_reset_the_optimizer_is_a_new_ones(backend):
    used, fresh = (
        dqn.create_learner(
            2, preset="control", backend=backend, history=1, height=1, width=1, learning_rate_policy="fixed"
        )
        for _ in range(2)
    )
    transition = [[1.0]], [0], [1.0], [[2.0]], [False]
    used.learn(*transition)
    used.set_weights(fresh.get_weights())
    used.reset_optimizer()
    assert used.learn(*transition) == fresh.learn(*transition)
    np.testing.assert_equal(used.get_weights(), fresh.get_weights())


def test_repeated_updates_each_get_their_own_noise_and_soft_copy(tmp_path, monkeypatch):
    calls = []
    for name in ("update", "copy_to_target", "resample_noise"):
        method = getattr(Learner, name)
        monkeypatch.setattr(
            Learner, name, lambda *given, name=name, method=method: calls.append(name) or method(*given)
        )
    dqn.train(tmp_path, env=Scripted, update_repeats=3, target_tau=0.1, noisy=True, **QUICK | {"steps": 25})
    assert calls[calls.index("update") :] == ["update", "copy_to_target", "resample_noise"] * 6


@pytest.mark.parametrize(
    "settings", [{"target_network": False}, {"target_rule": lambda batch, target_q, q, next_q: q[:, 0]}]
)
def test_no_helper_thread_asks_for_the_online_networks_outputs(tmp_path, monkeypatch, settings):
    askers, find = set(), Learner.find_output

    def noted(learner, output, batch):
        if output.net == "online":
            askers.add(threading.current_thread())
        return find(learner, output, batch)

    monkeypatch.setattr(Learner, "find_output", noted)
    dqn.train(tmp_path, **small(steps=220, eval_every=0, threads=2, **settings))
    assert askers == {threading.current_thread()}


class Unsavable:
    def __call__(self, reward):
        return reward

    def state(self):
        return {"lock": threading.Lock()}

    def restore(self, state):
        pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy": lambda q_values: 0}, "policy takes any of q, .*not q_values"),
        ({"policy": lambda q: 2}, r"chose 2, and the legal actions are \[0, 1\]"),
        ({"policy": lambda q: q}, "the legal actions are"),
        ({"policy": Forgetful}, "pass an object of it"),
        ({"reward_rule": lambda reward: None}, "one finite number, not None"),
        ({"reward_rule": lambda reward: np.nan}, "one finite number"),
        ({"reward_rule": Unsavable()}, "cannot be saved: it holds a lock"),
        ({"transform": lambda batch: batch.states}, "must return a Batch"),
        ({"transform": lambda batch: batch._replace(returns=batch.returns[:3])}, "returns of shape"),
        ({"sampler": lambda batch_size: [3] * batch_size}, "gave 3, which is not among its `indices`"),
        ({"sampler": lambda indices: indices[:3]}, "3 indices for a batch of 8"),
        ({"sampler": lambda indices: (indices[:8], -np.ones(8))}, "not negative"),
        ({"sampler": Repeats(), "prioritized": True}, "prioritized has no effect with sampler"),
        (
            {"target_rule": lambda batch: np.zeros((5, 8)), "quantiles": 5},
            r"of shape \(8, 5\), not.*\(5, 8\)",
        ),
        ({"target_rule": lambda batch: (np.ones((2, 8)), np.ones((2, 8)))}, r"a filter, of shape \(8, 2\)"),
        ({"target_rule": lambda batch: batch.returns * np.nan}, "targets that are not finite"),
        ({"double": True, "target_network": False}, "double has no effect without target_network"),
        (
            {"callbacks": [type("C", (), {"events": ["updates"], "__call__": lambda *_: 0})()]},
            "must be among",
        ),
    ],
)
def test_bad_parts(tmp_path, settings, message):
    with pytest.raises(dqn.InputError, match=message):
        dqn.train(tmp_path, env=Scripted, **QUICK | settings)


def test_a_transform_cannot_turn_pixels_into_unscaled_floats(tmp_path):
    with pytest.raises(dqn.InputError, match="already divided by 255"):
        dqn.train(tmp_path, **small(transform=lambda batch: batch._replace(states=batch.states + 0.5)))
