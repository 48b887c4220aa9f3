"""What is peculiar to Dopamine's agents: their initial weights, and their importance weights."""

import math

import numpy as np
import pytest

import nature_dqn as dqn
from nature_dqn.agent.replay.memory import End
from nature_dqn.agent.replay.prioritized import PrioritizedSampler
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model, make_replay
from nature_dqn.settings import resolve


def glorot(fan_in, fan_out):
    return 2 / (fan_in + fan_out)


def scaled_by_fan_in(fan_in, fan_out):
    return 1 / math.sqrt(3) / fan_in


@pytest.mark.parametrize(
    ("preset", "variance", "outputs"),
    [
        ("dopamine", glorot, 4),
        ("dopamine-adam", glorot, 4),
        ("dopamine-c51", scaled_by_fan_in, 4 * 51),
        ("dopamine-rainbow", scaled_by_fan_in, 4 * 51),
        ("dopamine-qr", scaled_by_fan_in, 4 * 200),
    ],
)
def test_initial_weights_are_uniform_with_dopamines_variance(preset, variance, outputs):
    model = fresh_model(resolve(preset=preset, height=36, width=36), 4, TorchRandom(1))
    fans = [(4 * 64, 32 * 64), (32 * 16, 64 * 16), (64 * 9, 64 * 9), (64 * 5 * 5, 512), (512, outputs)]
    for weight, bias, (fan_in, fan_out) in zip(model.weights[::2], model.weights[1::2], fans, strict=True):
        assert np.abs(weight).max() == pytest.approx(math.sqrt(3 * variance(fan_in, fan_out)), rel=0.005)
        assert weight.var() == pytest.approx(variance(fan_in, fan_out), rel=0.06)
        assert not bias.any()


@pytest.mark.parametrize("filler", ["he", "xavier", "lecun"])
def test_the_gain_scales_the_initial_weights(filler):
    def drawn(gain):
        return fresh_model(
            resolve(network="2x8/4,4", filler=filler, filler_gain=gain), 3, TorchRandom(1)
        ).weights

    np.testing.assert_equal(drawn(2), [2 * weight for weight in drawn(1)])


def test_the_networks_own_initializer_has_no_gain():
    with pytest.raises(dqn.InputError, match="filler_gain"):
        resolve(filler_gain=2)


@pytest.mark.parametrize(
    ("preset", "first", "last"), [("dopamine-rainbow", 0.5, 0.5), ("dopamine-qr", 0, 0), ("rainbow", 0.4, 1)]
)
def test_the_exponent_of_the_importance_weights(preset, first, last):
    replay = make_replay(resolve(preset=preset, height=2, width=2, replay_size=100), TorchRandom(1))
    for _ in range(20):
        replay.memory.add(np.zeros((2, 2), np.uint8), 0, 0, End.NO)
    sampler = replay.sampler.function
    assert isinstance(sampler, PrioritizedSampler)
    sampler(32, 0)
    ids = np.array(replay.memory.sampled_ids)
    sampler.learned(ids, np.where(ids % 2, 16.0, 1.0))  # priorities of 4 and 1
    for elapsed, beta in ((0, first), (50_000_000, last)):
        drawn, weights = sampler(32, elapsed)
        assert weights == pytest.approx(np.where(drawn % 2, 4.0**-beta, 1), rel=1e-5)
