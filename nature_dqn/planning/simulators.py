"""A second emulator, in which the search tries out what could follow the real game's position."""

import numpy as np

from nature_dqn.agent.actor import Actor
from nature_dqn.environments.atari.emulator import Emulator
from nature_dqn.environments.atari.game import Game
from nature_dqn.environments.atari.joystick import Joystick
from nature_dqn.environments.atari.pool import Pool


class RandomSimulator:
    """Rolls out at random, and so never looks at the screen."""

    def __init__(self, game: Game, rng: np.random.Generator) -> None:
        self._game = game
        self._rng = rng
        self.emulator = Emulator(game.settings)
        self._joystick = Joystick(game.settings, rng)  # its own draws, not the real game's next ones
        self.frames = 0  # emulated so far

    def follow(self) -> None:
        """Take the real game's position as the one to search."""
        self._root = self._game.emulator.clone()
        self._root_lives = self._game.emulator.ale.lives()

    def rewind(self) -> None:
        self.emulator.rewind(self._root)
        self._joystick.position = self._game.joystick.position
        self._lives = self._root_lives

    def step(self, action: int) -> tuple[float, bool]:
        emulator = self.emulator
        start = emulator.frames
        reward = 0
        for frame_action in self._joystick.hold(self._game.actions[action]):
            reward += self._frame(frame_action)
            if emulator.is_over:
                break
        self.frames += emulator.frames - start
        lives = emulator.ale.lives()
        lost_life = lives < self._lives
        self._lives = lives
        return reward, emulator.is_over or (lost_life and self._game.settings.life_terminal)

    def rollout_action(self) -> int:
        return int(self._rng.random() * len(self._game.actions))

    def close(self) -> None:
        self.emulator.close()
        vars(self).pop("_root", None)

    def _frame(self, action: int) -> int:
        return self.emulator.act(action)


class NetworkSimulator(RandomSimulator):
    """Rolls out by a network. A restored emulator's screen is stale, so the past comes from the real game."""

    def __init__(self, game: Game, rng: np.random.Generator, policy: Actor, epsilon: float) -> None:
        super().__init__(game, rng)
        self._root_policy = policy
        self._epsilon = epsilon
        self._pool = Pool(self.emulator, game.settings)

    def follow(self) -> None:
        super().follow()
        self._root_policy.observe(self._game.observation)
        self._root_pool = self._game.pool.state()

    def rewind(self) -> None:
        super().rewind()
        self._policy = self._root_policy.fork()
        self._pool.restore(self._root_pool)

    def step(self, action: int) -> tuple[float, bool]:
        outcome = super().step(action)
        self._policy.observe(self._pool.observation())
        return outcome

    def rollout_action(self) -> int:
        return self._policy.choose(self._epsilon).action

    def _frame(self, action: int) -> int:
        reward = self.emulator.act(action)
        self._pool.capture()
        return reward
