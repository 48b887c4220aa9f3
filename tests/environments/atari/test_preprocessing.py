import cv2
import numpy as np
import pytest
from PIL import Image
from support import DATA

from nature_dqn import Game, InputError, preprocess
from nature_dqn.environments.atari.names import NATURE_GAMES
from nature_dqn.environments.atari.preprocessing import observe
from nature_dqn.settings import GameSettings

RECORDED = dict(np.load(DATA / "torch7" / "preprocess.npz"))
PAIRS = RECORDED["frames_210"]


@pytest.mark.parametrize("height", [210, 214, 250])
def test_bit_for_bit(height):
    observations = np.stack([preprocess(*pair) for pair in RECORDED[f"frames_{height}"]])
    np.testing.assert_array_equal(observations, RECORDED[f"expected_{height}"], strict=True)


@pytest.mark.parametrize(
    "variant",
    [{"resize": "area"}, {"resize": "bilinear"}, {"grey": "ale"}, {"grey": "opencv"}, {"pool": "mean"}],
)
def test_other_methods_miss_the_recording(variant):
    assert (
        np.stack([observe(pair, GameSettings(**variant)) for pair in PAIRS]) != RECORDED["expected_210"]
    ).any()


def test_height_first_misses_the_recording():
    transposed = np.stack([preprocess(*pair.transpose(0, 2, 1, 3)).T for pair in PAIRS])
    assert np.abs(transposed.astype(int) - RECORDED["expected_210"]).max() == 1


@pytest.mark.parametrize("frame", [PAIRS[0, 0] / 255, PAIRS[0, 0, ..., 0], PAIRS[0, 0, :100]])
def test_other_arrays_are_refused(frame):
    with pytest.raises(InputError, match="uint8"):
        preprocess(frame, PAIRS[0, 1])


def test_enlarging_interpolates_from_edge_to_edge():
    ramp = np.repeat(np.array([[0, 101]], np.uint8)[..., None], 3, axis=2)
    assert observe([ramp], GameSettings(height=1, width=5))[0, :4].tolist() == [0, 25, 50, 75]


def screens_and_observations(game, steps, grab):
    """Play at random, and yield the screens of the latest frames with each step's observation."""
    screens, capture = [], game.pool.capture

    def recording_capture():
        screens.append(grab(game.emulator.ale))
        capture()

    game.pool.capture = recording_capture
    step = game.restart(noops=60)
    for action in np.random.default_rng(0).integers(len(game.actions), size=steps):
        yield screens[-4:], step.observation
        step = game.restart(noops=3) if step.terminal else game.step(action)


@pytest.mark.parametrize("name", [*NATURE_GAMES, "air_raid", "adventure", "journey_escape"])
def test_a_game_shows_what_preprocess_gives(name):
    for screens, observation in screens_and_observations(Game(name), 40, lambda ale: ale.getScreenRGB()):
        np.testing.assert_array_equal(observation, preprocess(*screens[-2:]))


@pytest.mark.parametrize(
    ("settings", "pooled"),
    [
        ({"pool": "none"}, 1),
        ({"pool": "mean"}, 2),
        ({"pool_frames": 3}, 3),
        ({"grey": "ale", "height": 110, "width": 42}, 2),
        ({"grey": "opencv", "height": 250, "width": 333}, 2),
        ({"height": 1, "width": 1}, 2),
    ],
)
def test_a_game_pools_as_its_settings_say(settings, pooled):
    game = Game("enduro", **settings)
    for screens, observation in screens_and_observations(game, 20, lambda ale: ale.getScreenRGB()):
        np.testing.assert_array_equal(observation, observe(screens[-pooled:], game.settings))


def test_ale_grey_with_area_is_gymnasiums_preprocessing():
    game = Game("enduro", grey="ale", resize="area")
    for screens, observation in screens_and_observations(game, 20, lambda ale: ale.getScreenGrayscale()):
        expected = cv2.resize(np.maximum(*screens[-2:]), (84, 84), interpolation=cv2.INTER_AREA)
        np.testing.assert_array_equal(observation, expected)


def test_skimage_grey_with_pillow_is_within_rounding_of_resizing_first():
    game = Game("enduro", grey="skimage", resize="pillow", pool="none")
    for screens, observation in screens_and_observations(game, 5, lambda ale: ale.getScreenRGB()):
        small = np.array(Image.fromarray(screens[-1]).resize((84, 84), Image.Resampling.BILINEAR))
        assert np.abs(observation - small @ [0.2125, 0.7154, 0.0721]).max() < 2


def test_opencv_grey_with_bilinear_is_opencvs_own():
    game = Game("enduro", grey="opencv", resize="bilinear")
    for screens, observation in screens_and_observations(game, 20, lambda ale: ale.getScreenRGB()):
        expected = cv2.resize(cv2.cvtColor(np.maximum(*screens[-2:]), cv2.COLOR_RGB2GRAY), (84, 84))
        np.testing.assert_array_equal(observation, expected)
