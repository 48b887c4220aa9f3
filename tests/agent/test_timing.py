"""The order of events in a step, against numbers worked by hand from the 2015 program."""

import numpy as np
import pytest

from nature_dqn.agent import schedules
from nature_dqn.agent.actor import Actor
from nature_dqn.agent.history import History
from nature_dqn.agent.learner import Learner
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model, make_agent
from nature_dqn.settings import resolve


class Spy(Learner):
    """Notes at which step, counted from 0, the agent asks for what."""

    def __init__(self, **settings):
        sizes = {"network": "linear", "height": 2, "width": 2, "validation_size": 0}
        resolved = resolve(backend="filter", **sizes | settings)
        super().__init__(fresh_model(resolved, 3, TorchRandom(1)), resolved)
        self.step, self.batches, self.rates, self.copies, self.states = 0, [], [], [], {}

    def inputs(self, batch, legal):
        self.batches.append((self.step, batch))
        return super().inputs(batch, legal)

    def update(self, inputs, elapsed):
        self.rates.append(schedules.learning_rate(self.settings, elapsed))
        return super().update(inputs, elapsed)

    def copy_to_target(self):
        self.copies.append(self.step)
        super().copy_to_target()

    def q_values(self, states):
        self.states[self.step] = (states[0, :, 0, 0].tolist(), self.updates)
        return super().q_values(states)


def play(steps, terminals=(), rewards=lambda step: 0, **settings):
    """The observation of step n is filled with n + 1."""
    spy = Spy(**settings)
    agent = make_agent(spy, spy.settings, TorchRandom(1), prefetch=False)
    for spy.step in range(steps):
        agent.step(np.full((2, 2), spy.step + 1, np.uint8), rewards(spy.step), spy.step in terminals)
    return agent, spy


def transitions(spy):
    return {
        (
            int(batch.states[n, -1, 0, 0]),
            batch.returns[n],
            batch.discounts[n],
            int(batch.next_states[n, -1, 0, 0]),
        )
        for _, batch in spy.batches
        for n in range(len(batch.actions))
    }


def test_updates_start_after_learn_start_on_multiples_of_four():
    assert [step for step, _ in play(25, learn_start=8)[1].batches] == [12, 16, 20, 24]
    assert [step for step, _ in play(13, learn_start=7, update_repeats=2)[1].batches] == [8, 8, 12, 12]


def test_the_target_is_copied_when_the_count_of_steps_is_one_past_a_multiple():
    assert play(25, learn_start=5, target_every=10)[1].copies == [0, 10, 20]
    assert play(3, target_every=1)[1].copies == [0, 1, 2]


def test_the_action_is_chosen_before_the_steps_update():
    _, spy = play(14, learn_start=8, epsilon_start=0, epsilon_end=0)
    assert [spy.states[step][1] for step in (11, 12, 13)] == [0, 0, 1]


def test_a_terminal_costs_a_step_and_a_slot_and_empties_the_history():
    agent, spy = play(8, terminals={4}, epsilon_start=0, epsilon_end=0)
    assert {step: state for step, (state, _) in spy.states.items()} == {
        0: [0, 0, 0, 1],
        1: [0, 0, 1, 2],
        2: [0, 1, 2, 3],
        3: [1, 2, 3, 4],
        5: [0, 0, 0, 6],
        6: [0, 0, 6, 7],
        7: [0, 6, 7, 8],
    }
    assert (agent.steps, agent.replay.memory.frames.count) == (8, 7)


def test_rewards_are_clamped_and_belong_to_the_action_before_them():
    """The first slot is never drawn, as its state would reach back before the run."""
    rewards = [0, 0, 5, -0.5, -3, 0.25, 9, 0, 0, 0].__getitem__
    _, spy = play(10, {5}, rewards, learn_start=8, update_every=3, batch_size=256, history=1)
    assert transitions(spy) == {
        (2, 1, 0.99, 3),
        (3, -0.5, 0.99, 4),
        (4, -1, 0.99, 5),
        (5, 0.25, 0, 6),
        (7, 0, 0.99, 8),
        (8, 0, 0.99, 9),
    }


@pytest.mark.parametrize(("rescale", "expected"), [(True, {0, 0.25, 1}), (False, {0, 1, 4})])
def test_rewards_are_divided_by_the_largest_clamped_one(rescale, expected):
    rewards = [0, 0, 0, 0, 0, 1, 7, 0, 0].__getitem__
    _, spy = play(9, (), rewards, learn_start=7, max_reward=4, rescale_rewards=rescale)
    assert {reward for _, reward, _, _ in transitions(spy)} == expected


def test_one_draw_serves_sixteen_updates():
    _, spy = play(140, learn_start=8)
    newest = [int(batch.states[:, -1].max()) for _, batch in spy.batches]
    assert max(newest[:16]) == 11  # all were drawn at step 12
    assert 11 < max(newest[16:32]) <= 75


def test_the_validation_set_is_drawn_one_step_after_learn_start_and_is_kept():
    assert play(9, learn_start=8, validation_size=500)[0].replay.validation_set() is None
    agent, _ = play(40, learn_start=8, validation_size=500)
    assert set(agent.replay.state()["validation"]["ids"]) == set(range(4, 8))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [(0, 1), (50_000, 1), (150_000, 0.91), (550_000, 0.55), (1_050_000, 0.1), (10**7, 0.1)],
)
def test_epsilon_falls_from_learn_start(steps, expected):
    assert play(0)[0].schedule.epsilon(steps) == pytest.approx(expected)


def test_the_learning_rate_falls_from_learn_start():
    _, spy = play(25, learn_start=8, learning_rate=0.5, learning_rate_end=0.2, learning_rate_steps=12)
    assert spy.rates == pytest.approx([0.4, 0.3, 0.2, 0.2])


def test_ties_are_broken_at_random_and_epsilon_is_uniform():
    actor = Actor(lambda states: np.array([[1.0, 0.0, 1.0, 0.5]]), 4, History(1), TorchRandom(0))
    counts = np.bincount([actor.choose(0.2).action for _ in range(10_000)])
    assert counts / 10_000 == pytest.approx([0.45, 0.05, 0.45, 0.05], abs=0.015)


def test_hes_first_weights():
    weights = fresh_model(resolve(filler="he"), 18, TorchRandom(1)).weights
    assert [w.std() ** 2 * w[0].size for w in weights[::2]] == pytest.approx([2] * 5, abs=0.1)
    assert not any(bias.any() for bias in weights[1::2])


def test_first_weights_and_biases_are_uniform_within_the_root_of_the_fan_in():
    weights = fresh_model(resolve(), 18, TorchRandom(1)).weights
    for weight, bias, fan_in in zip(weights[::2], weights[1::2], (256, 512, 576, 3136, 512), strict=True):
        assert np.abs(weight).max() * fan_in**0.5 == pytest.approx(1, abs=0.01)
        assert weight.std() * (3 * fan_in) ** 0.5 == pytest.approx(1, abs=0.02)
        assert 0.7 < np.abs(bias).max() * fan_in**0.5 <= 1
