import platform

import cv2
import numpy as np
import pytest

from nature_dqn.environments.atari.game import Game
from nature_dqn.environments.atari.preprocessing import observe, resized
from nature_dqn.settings import GameSettings


@pytest.mark.parametrize(
    "shape", [(210, 160), (250, 160), (160, 160), (240, 256), (96, 96), (168, 168), (64, 64)]
)
@pytest.mark.parametrize(("height", "width"), [(84, 84), (80, 80), (110, 84), (42, 37)])
def test_area_is_opencvs(shape, height, width):
    """On Arm, OpenCV fuses its multiplications with its additions, which changes how a half is rounded."""
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    ours = resized(image / np.float32(255), GameSettings(resize="area", height=height, width=width))
    opencvs = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    most = 0 if platform.machine() in ("x86_64", "AMD64") else 1
    assert np.abs(ours.astype(int) - opencvs).max() <= most


@pytest.mark.parametrize(
    "settings",
    [
        {"resize": "area", "grey": "ale"},
        {"resize": "area", "grey": "opencv", "pool": "mean", "height": 110},
        {"resize": "bilinear", "pool": "none"},
        {"crop": "34:194"},
    ],
)
def test_the_table_of_greys_gives_what_the_rgb_screens_do(settings):
    game = Game("demon_attack", **settings)
    for step in range(60):
        observation = game.step(step % 6).observation
        np.testing.assert_array_equal(observation, observe(game.pool.frames(), game.settings))
