import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nature_dqn.agent.replay.slots import End
from nature_dqn.agent.replay.sum_tree import SumTree
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import make_replay
from nature_dqn.settings import resolve


def add(memory, ends):
    for end in ends:
        memory.add(np.zeros((1, 1), np.uint8), 0, 0, end)


def with_errors(errors, **settings):
    settings = resolve(prioritized=True, height=1, width=1, history=1, learn_start=100, **settings)
    replay = make_replay(settings, TorchRandom(1))
    memory, sampler = replay.memory, replay.sampler.function
    add(memory, [End.NO] * (len(errors) + 2))  # the first slot is never drawn, and the last starts nothing
    sampler(32, 0)
    sampler.learned(1 + np.arange(len(errors)), np.array(errors, np.float32))
    return memory, sampler


def frequencies(sampler, length):
    return np.bincount(np.concatenate([sampler(32, 0)[0] - 1 for _ in range(500)]), minlength=length) / 16_000


@given(st.integers(0, 2**32), st.integers(1, 3000))
def test_the_tree_finds_what_a_running_sum_does(seed, size):
    rng, tree, masses = np.random.default_rng(seed), SumTree(size), np.zeros(size)
    for _ in range(3):
        indices = rng.permutation(size)[: size // 2 + 1]
        masses[indices] = rng.integers(4, size=len(indices))
        masses[indices[0]] = 1
        tree.set(indices, masses[indices])
    points = rng.integers(masses.sum(), size=50).astype(float)
    assert tree.total == masses.sum()
    assert np.array_equal(tree.find(points), np.searchsorted(masses.cumsum(), points, "right"))
    assert tree.find(np.array([tree.total]))[0] == np.flatnonzero(masses)[-1]


def test_frequencies_follow_the_root_of_the_error():
    expected = np.array([1, 2, 3, 0.5, 3.5]) / 10
    found = frequencies(with_errors([1, 4, 9, 0.25, 12.25])[1], 5)
    assert (16_000 * (found - expected) ** 2 / expected).sum() < 18.5  # χ², 4 degrees of freedom, p = 0.001


@pytest.mark.parametrize(("elapsed", "beta"), [(0, 0.4), (500, 0.7), (1000, 1), (10**6, 1)])
def test_importance_weights(elapsed, beta):
    ids, weights = with_errors([1, 4, 16], beta_steps=1000, steps=200)[1](32, elapsed)
    assert weights == pytest.approx(np.array([1, 0.5**beta, 0.25**beta])[ids - 1], abs=1e-5)


def test_new_transitions_get_the_top_priority_and_overwritten_or_terminal_ones_none():
    memory, sampler = with_errors([1, 9, 1, 4], replay_size=6)
    add(memory, [End.TERMINAL, End.NO, End.NO])
    assert frequencies(sampler, 8) == pytest.approx(np.array([0, 0, 1, 2, 3, 0, 3, 0]) / 9, abs=0.005)
