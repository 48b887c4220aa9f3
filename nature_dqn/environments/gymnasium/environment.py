"""A Gymnasium environment as an `Environment`. All that it returns is checked when it returns it."""

import math
from collections import deque
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import gymnasium
import numpy as np

from nature_dqn.arrays import Array, Bools, Bytes, StateDict
from nature_dqn.environments.faults import in_environment
from nature_dqn.environments.protocol import FinishedGame, Step
from nature_dqn.errors import InputError, RunError
from nature_dqn.randomness import stream
from nature_dqn.settings import GameSettings
from nature_dqn.settings.groups import RAM_BYTES

from .actions import Actions
from .observations import ObservationSpec, in_words
from .opening import borrow, give_back

LARGEST_REWARD = float(np.finfo(np.float32).max)  # the network learns in float32
_STEP_VALUES = "(observation, reward, terminated, truncated, info)"


class GymnasiumEnvironment:
    """It has no episode until `restart` or `new_game` is called."""

    observation: Array

    def __init__(self, settings: GameSettings, seed: int = 0, render_mode: str | None = None) -> None:
        self.settings = settings
        self._opened = borrow(settings.env, settings.env_kwargs, render_mode)
        self._env = self._opened.env
        self._is_closed = False
        try:
            self.action_table = Actions(self._env, settings.task, settings.action_set)
            self.spec = ObservationSpec(self._env, settings.task, settings.observation, settings.channel_axis)
            self._check_shape()
        except BaseException:
            self.close()
            raise
        self.actions = self.action_table.numbers
        self.action_names = self.action_table.names
        self.left_out = self.spec.left_out
        self.mask: Bools | None = None
        self.score = 0.0
        self.frames = 0
        self._rng = stream(seed, "game")
        self._pool: deque[Array] = deque(maxlen=1 if settings.pool == "none" else settings.pool_frames)
        self._finished: list[FinishedGame] = []
        self._is_playing = False

    def _check_shape(self) -> None:
        settings = self.settings
        if settings.observation == "screen":
            if settings.colour and self.spec.shape[0] != 3:
                raise InputError(f"colour has no effect: {settings.task}'s screens are grey")
            return
        wanted = settings.channels, settings.height, settings.width
        if self.spec.shape != wanted:
            is_ram = settings.vectors and settings.width == RAM_BYTES
            advice = ". For an Atari's RAM, pass --game instead" if is_ram else ""
            raise InputError(
                f"the network takes {in_words(settings.observation, *wanted)}, but {settings.task} gives "
                f"{in_words(self.spec.kind, *self.spec.shape)}{advice}"
            )

    @property
    def needs_reset(self) -> bool:
        """An evaluation of a shared environment ends the episode that was under way."""
        return not self._is_playing or self._opened.player is not self

    @property
    def is_shared(self) -> bool:
        return self._opened.is_shared

    def step(self, index: int, training: bool = True) -> Step:
        return in_environment(self._step, index)

    def _step(self, index: int) -> Step:
        self._is_playing = False  # unless the step goes well
        total = 0.0
        for _ in range(self.settings.action_repeat):
            observation, reward, terminated, truncated, info = self._env_step(self.action_table.action(index))
            self.frames += 1
            self._see(observation)
            total += self._checked_reward(reward)
            is_capped = self.frames == self.settings.frame_cap and not (terminated or truncated)
            is_over = bool(terminated or truncated or is_capped)
            if is_over:
                break
        self._conclude(info, is_over)
        self.score += total
        if is_over:
            self._finished.append(FinishedGame(self.score, self.frames, is_capped))
        return Step(self.observation, total, is_over, is_over and not terminated)

    def _env_step(self, action: Any) -> tuple[Any, Any, Any, Any, Any]:
        try:
            result = self._env.step(action)
        except ValueError as error:  # a wrapper meets old Gym's values before we do
            if "(expected 5, got 4)" in str(error):
                raise self._fault(f"4 values from step(), as in old Gym, not {_STEP_VALUES}") from error
            raise
        if not isinstance(result, tuple | list):
            raise self._fault(f"{result!r:.80} from step(), not {_STEP_VALUES}")
        if len(result) != 5:
            raise self._fault(f"{len(result)} values from step(), as in old Gym, not {_STEP_VALUES}")
        for name, flag in (("terminated", result[2]), ("truncated", result[3])):
            if not isinstance(flag, bool) and (np.size(flag) != 1 or flag not in (0, 1)):
                raise self._fault(f"{flag!r:.80} as {name}, not True or False")
        return result

    def restart(self) -> Step:
        return in_environment(self._restart)

    def _restart(self) -> Step:
        self._is_playing = False
        self._opened.player = self
        self._pool.clear()
        self.score = 0.0
        self.frames = 0
        try:
            result = self._env.reset(seed=int(self._rng.integers(2**31)))
        except TypeError as error:
            if "reset() got an unexpected keyword argument" in str(error):
                raise InputError(
                    f"{self.settings.task} must define reset(self, *, seed=None, options=None): {error}"
                ) from error
            raise
        if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[1], Mapping):
            raise InputError(
                f"{self.settings.task}'s reset() must return (observation, info), where info is a "
                f"dictionary, not {result!r:.80}. Old Gym returned the observation alone."
            )
        self._see(result[0])
        self._conclude(result[1], is_over=False)
        return Step(self.observation, 0.0, False)

    def new_game(self, seed: int | None = None) -> Step:
        if seed is not None:
            self._rng = stream(seed, "game")
        return self.restart()

    def _see(self, observation: Any) -> None:
        try:
            self._pool.append(self.spec.read(observation))
        except ValueError as error:
            raise self._fault(str(error)) from None

    def _checked_reward(self, reward: Any) -> float:
        if type(reward) is not float:
            values = np.ravel(reward)
            if values.size != 1 or values.dtype.kind not in "biuf":
                raise self._fault(f"the reward {reward!r:.80}, which is not a number")
            reward = float(values[0])
        if not abs(reward) <= LARGEST_REWARD:
            raise self._fault(f"a reward of {'NaN' if math.isnan(reward) else reward}")
        return float(reward)

    def _conclude(self, info: Any, is_over: bool) -> None:
        self.observation = self.spec.observe(self._pool, self.settings)
        given = info.get("action_mask") if self.settings.action_mask and isinstance(info, Mapping) else None
        self.mask = None if given is None else self.action_table.legal(given)
        if self.mask is not None and not self.mask.any():
            if not is_over:
                raise self._fault("an action_mask that allows no action, though the episode goes on")
            self.mask = None
        self._is_playing = not is_over

    def _fault(self, what: str) -> InputError:
        when = f"At step {self.frames} of an episode" if self.frames else "As an episode began"
        return InputError(f"{when}, {self.settings.task} gave {what}.")

    def take_finished(self) -> list[FinishedGame]:
        finished = self._finished
        self._finished = []
        return finished

    def picture(self) -> Bytes:
        if self._env.render_mode == "rgb_array":
            return self._rendered()
        if self.settings.observation_type != "uint8":
            raise InputError(
                f'{self.settings.task} has no image to show: make it with render_mode="rgb_array"'
            )
        channels = self._pool[-1]
        is_rgb = len(channels) == 3 and self.spec.kind == "screen"
        return np.stack(list(channels) if is_rgb else [channels[-1]] * 3, axis=-1)

    def _rendered(self) -> Bytes:
        try:
            rendered: Any = self._env.render()
        except gymnasium.error.Error as error:
            raise RunError(f"{self.settings.task} cannot draw itself: {error}") from error
        image = np.asarray(rendered)
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
            found = "None" if rendered is None else f"{image.dtype} of shape {image.shape}"
            raise InputError(
                f"{self.settings.task}'s render() must return uint8 of shape (height, width, 3), not {found}"
            )
        return image

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            give_back(self._opened)

    def platform(self) -> dict[str, str]:
        return {"gymnasium": version("gymnasium")}

    def state(self) -> StateDict:
        """Gymnasium has no way to save an environment, short of pickling it."""
        return {"rng": self._rng.bit_generator.state}

    def restore(self, state: StateDict) -> bool:
        self._rng.bit_generator.state = state["rng"]
        self._is_playing = False
        return False
