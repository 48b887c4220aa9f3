"""A game as the agent meets it: held actions, lost lives, no-op starts and observations."""

from importlib.metadata import version
from typing import Any

import numpy as np

from nature_dqn.arrays import Bools, Bytes, StateDict
from nature_dqn.environments.protocol import FinishedGame, Step
from nature_dqn.errors import InputError, suggestion
from nature_dqn.randomness import Random, stream
from nature_dqn.settings import GameSettings
from nature_dqn.settings.resolve import checked_values

from .emulator import Emulator
from .joystick import Joystick
from .names import ACTION_MEANINGS, ACTION_SETS, FIRE, NOOP, action_numbers, explicit
from .pool import Pool


class Game:
    """An Atari game with the 2015 program's rules. It is an `Environment`."""

    # As in 2015, the agent spends a step on each terminal observation, and `restart` follows that step.
    needs_reset = False
    is_shared = False
    left_out = ()

    def __init__(
        self, game: str | GameSettings, seed: int = 0, *, window: bool = False, **settings: Any
    ) -> None:
        """Load a game and play one no-op frame. Keywords are `GameSettings`."""
        self.settings = _game_settings(game, settings)
        self.actions = action_numbers(self.settings.game, self.settings.action_set)
        self.emulator = Emulator(self.settings, window)
        self.rom_hash = self.emulator.rom.md5
        self.pool = Pool(self.emulator, self.settings)
        self._rng = stream(seed, "game")
        self.noop_rng: Random = self._rng  # training puts its own stream here
        self.joystick = Joystick(self.settings, self._rng)
        self.score: float = 0  # of the game so far
        self.mask: Bools | None = None  # every action is legal
        self._finished: list[FinishedGame] = []
        self._conclude(self._frame(NOOP))
        self._start = self.emulator.clone()

    @property
    def frames(self) -> int:
        return self.emulator.frames

    @property
    def action_names(self) -> list[str]:
        return [ACTION_MEANINGS[action] for action in self.actions]

    def step(self, index: int, training: bool = True) -> Step:
        """Hold `actions[index]`, stopping at once at a terminal. In training a lost life is one.

        In evaluation the game goes on after a lost life, but `fire_on_reset` still serves: an agent that
        was trained with it has never had to.
        """
        if not 0 <= index < len(self.actions):
            raise InputError(f"the action's index must be from 0 to {len(self.actions) - 1}, not {index}")
        minds_lives = training and self.settings.life_terminal
        emulator = self.emulator
        reward = 0
        lost_life = False
        for action in self.joystick.hold(self.actions[index]):
            reward += self._frame(action)
            lost_life = minds_lives and emulator.ale.lives() < self._lives
            if lost_life or emulator.is_over:
                break
        if not training and self._fires_on_reset and emulator.ale.lives() < self._lives:
            reward += self._serve()
        return self._conclude(reward, lost_life)

    def restart(self, noops: int | None = None) -> Step:
        """Go on after a terminal with 1 + `noops` no-op frames. Only a game that is over is reset."""
        settings = self.settings
        if noops is None:
            noops = settings.random_starts and int(self.noop_rng.integers(settings.random_starts)) + 1
        if noops < 0:
            raise InputError(f"noops must be at least 0, not {noops}")
        actions = [NOOP] * (1 + noops)
        if self._fires_on_reset:
            actions += [FIRE] * settings.action_repeat
        self.pool.clear()
        self.joystick.position = actions[-1]
        rewards = [self._frame(action) for action in actions]
        return self._conclude(rewards[-1])

    def new_game(self, seed: int | None = None) -> Step:
        """Abandon the game, which is not counted, and start the next as after a game over."""
        if seed is not None:  # some games' resets depend on what was played before
            self.emulator.rewind(self._start)
            self._rng.bit_generator.state = stream(seed, "game").bit_generator.state
        self.emulator.is_over = True
        return self.restart()

    def take_finished(self) -> list[FinishedGame]:
        """Return the whole games that have ended since the last call."""
        finished, self._finished = self._finished, []
        return finished

    def picture(self) -> Bytes:
        screen: Bytes = np.maximum.reduce(self.pool.frames())
        return screen

    def close(self) -> None:
        """Switch the console off. The game cannot be played after this."""
        self.emulator.close()
        vars(self).pop("_start", None)

    def platform(self) -> dict[str, str]:
        return {"ale-py": version("ale-py"), "rom_md5": self.rom_hash}

    def state(self) -> StateDict:
        return {
            "emulator": self.emulator.state(),
            "pool": self.pool.state(),
            "rng": self._rng.bit_generator.state,
            "joystick": self.joystick.position,
            "score": self.score,
            "finished": [list(game) for game in self._finished],
        }

    def restore(self, state: StateDict) -> bool:
        """Continue exactly from the state of a game with the same settings."""
        self.emulator.restore(state["emulator"])
        self.pool.restore(state["pool"])
        self._rng.bit_generator.state = state["rng"]
        self.joystick.position = state["joystick"]
        self.score = state["score"]
        self._finished = [FinishedGame(*game) for game in state["finished"]]
        self._conclude(0)
        return True

    @property
    def _fires_on_reset(self) -> bool:
        return self.settings.fire_on_reset and FIRE in ACTION_SETS[self.settings.game]["ale"]

    def _serve(self) -> int:
        """Release the joystick and press FIRE, as `restart` does. Return the reward."""
        reward = 0
        for action in [NOOP] + [FIRE] * self.settings.action_repeat:
            if self.emulator.is_over:
                break
            self.joystick.position = action
            reward += self._frame(action)
        return reward

    def _frame(self, action: int) -> int:
        """Play one frame. After a game over, the reset takes its place."""
        emulator = self.emulator
        if emulator.is_over:
            emulator.reset()
            reward = self.score = 0
        else:
            reward = emulator.act(action)
            self.score += reward
            if emulator.is_over:
                self._finished.append(FinishedGame(self.score, emulator.frames, emulator.is_capped))
        self.pool.capture()
        return reward

    def _conclude(self, reward: int, lost_life: bool = False) -> Step:
        emulator = self.emulator
        self._lives = emulator.ale.lives()
        self.observation = self.pool.observation()
        if not emulator.is_over:
            return Step(self.observation, reward, lost_life)
        return Step(self.observation, reward, True, emulator.is_capped and not lost_life)


def _game_settings(game: str | GameSettings, overrides: dict[str, Any]) -> GameSettings:
    names = GameSettings.names()
    for name in overrides.keys() - set(names):
        raise InputError(f"{name} is not a setting of a game.{suggestion(name, names)}")
    values = game.part(GameSettings) if isinstance(game, GameSettings) else {"game": game}
    return explicit(GameSettings(**values | checked_values(overrides)))
