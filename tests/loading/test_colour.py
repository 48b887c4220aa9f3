"""Input channels that may be the colours of a frame."""

import gymnasium
import numpy as np
import pytest
from formats.samples import assert_gives, convolve, written

import nature_dqn as dqn
from nature_dqn.loading import open_model, trials

pytestmark = pytest.mark.usefixtures("in_process")
SETTLED = {"input_scale": "1/255", "frame_order": "oldest-first"}


def network(path, channels, is_trained=False):
    rng = np.random.default_rng(0)
    arrays = {"conv/W": rng.normal(0, 0.05, (8, channels, 8, 8)), "out/W": rng.normal(0, 0.02, (4, 3200))}
    if is_trained:
        arrays["conv/W"] += arrays["conv/W"][:1]
    return written(path, arrays), arrays


@pytest.mark.parametrize(
    ("channels", "given", "colour", "history"),
    [
        (3, {"colour": True}, True, 1),
        (3, {"colour": False}, False, 3),
        (6, {"history": 2}, True, 2),
        (4, {}, False, 4),
    ],
)
def test_the_settings_decide(tmp_path, channels, given, colour, history):
    path, _ = network(tmp_path / "net", channels, is_trained=True)
    settings = open_model(path, {"game": "breakout"} | given, SETTLED).game_settings
    assert (settings["colour"], settings["history"]) == (colour, history)


def test_twelve_channels_play_as_four_colour_frames(tmp_path):
    path, _ = network(tmp_path / "net", 12)
    result = dqn.evaluate(path, game="breakout", episodes=1, max_frames=100, threads=1, **SETTLED)
    assert (result.game_settings.colour, result.game_settings.history) == (True, 4)


def test_reversing_the_frames_keeps_each_ones_colours_in_order(tmp_path):
    path, arrays = network(tmp_path / "net", 12)
    frames = np.random.default_rng(0).integers(256, size=(2, 4, 3, 84, 84), dtype=np.uint8)
    features = convolve(frames[:, ::-1].reshape(2, 12, 84, 84) / 255, arrays["conv/W"], np.zeros(8), 4)
    expected = features.reshape(2, -1) @ arrays["out/W"].T
    assert_gives(path, expected, frames.reshape(2, 12, 84, 84), frame_order="newest-first")


def test_three_trained_channels_are_played_or_asked_about(tmp_path, monkeypatch):
    path, _ = network(tmp_path / "net", 3, is_trained=True)
    monkeypatch.setattr(trials.Trials, "play_blind", lambda _, candidate, count: [0] * count)
    monkeypatch.setattr(trials.Trials, "play", lambda _, candidate, number: 9)
    with pytest.raises(dqn.InputError, match="--colour or --no-colour"):
        open_model(path, {"game": "breakout"}, SETTLED)
    monkeypatch.setattr(trials.Trials, "play", lambda _, candidate, number: 9 * (candidate == (True,)))
    assert open_model(path, {"game": "breakout"}, SETTLED).game_settings["colour"]


class Screens(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self, channels, render_mode=None):
        self.observation_space = gymnasium.spaces.Box(0, 255, (84, 84, channels), np.uint8)

    def reset(self, *, seed=None, options=None):
        return np.zeros(self.observation_space.shape, np.uint8), {}


@pytest.mark.parametrize(("channels", "history"), [(3, 1), (1, 3)])
def test_an_environment_is_seen_as_it_is(tmp_path, channels, history):
    name = f"LegacyScreens{channels}-v0"
    gymnasium.register(name, Screens, kwargs={"channels": channels})
    settings = open_model(network(tmp_path / "net", 3)[0], {"env": name}, SETTLED).game_settings
    assert (settings["colour"], settings["history"]) == (channels == 3, history)
