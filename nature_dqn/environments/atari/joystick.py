"""From the action of a step to the action of each of its frames."""

import numpy as np

from nature_dqn.settings import GameSettings

from .names import NOOP

_GYM_REPEATS = 2, 4  # the fewest and most frames of a step


class Joystick:
    def __init__(self, settings: GameSettings, rng: np.random.Generator) -> None:
        self._settings = settings
        self._rng = rng
        self.position = NOOP  # the action of the last frame

    def hold(self, action: int) -> list[int]:
        """Return each frame's action. With sticky actions, the first frames may keep the previous one."""
        settings = self._settings
        frames = settings.action_repeat
        if settings.random_repeat:
            frames = int(self._rng.integers(*_GYM_REPEATS, endpoint=True))
        stuck = 0
        while settings.sticky_actions and stuck < frames and self._rng.random() < settings.sticky_actions:
            stuck += 1
        actions = [self.position] * stuck + [action] * (frames - stuck)
        self.position = actions[-1]
        return actions
