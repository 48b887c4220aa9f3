"""Plays a network, and keeps what it saw and expected at each step."""

import io
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from typing import NamedTuple

import numpy as np
from PIL import Image

from nature_dqn.agent.history import History
from nature_dqn.agent.network import Network
from nature_dqn.arrays import Array, Bools, Floats
from nature_dqn.environments.protocol import Environment, FinishedGame
from nature_dqn.errors import InputError, RunError
from nature_dqn.evaluation.player import Player
from nature_dqn.network.heads import softmax
from nature_dqn.settings import GameSettings

LARGEST_SCREEN = 320, 256  # an Atari screen fits as it is


class Moment(NamedTuple):
    game: int  # counted from 0
    step: int  # of that game
    score: float  # so far
    observation: Array
    screen: bytes | None  # as PNG; an environment need not draw itself
    values: Floats  # of the actions, or a policy's probabilities
    action: int
    mask: Bools | None = None  # of the legal actions

    @property
    def value(self) -> float:
        return float(self.values.max() if self.mask is None else self.values[self.mask].max())


class Recording:
    def __init__(self, network: Network, settings: GameSettings, epsilon: float, seed: int) -> None:
        self.network = network
        self.settings = settings
        self.is_policy = network.architecture.head.policy
        self.moments: list[Moment] = []
        self.first_result: FinishedGame | None = None  # None if the steps ran out first
        self._player, self._has_screens = _player(network, settings, epsilon, seed)
        self.action_names = self._player.game.action_names

    def close(self) -> None:
        self._player.close()

    def play(self, steps: int, on_step: Callable[[int], None]) -> None:
        for number in count():
            start = len(self.moments)
            for played in self._player.play(number, steps - start, self._watcher(number)):
                on_step(len(self.moments))
                if played and number == 0:
                    self.first_result = played.game
            if not self.moments:
                raise InputError("the game was over before its first step: raise --max-frames")
            if len(self.moments) in (start, steps):
                return

    @property
    def first_game(self) -> list[Moment]:
        return [moment for moment in self.moments if moment.game == 0]

    @property
    def quantity(self) -> str:
        """What a moment's `value` is."""
        return "probability of the likeliest action" if self.is_policy else "value"

    def state(self, index: int) -> Array:
        """Stack a moment's state again. Keeping every state would hold each frame several times."""
        history = History(self.settings.history, self.settings.history_start)
        earlier = min(self.moments[index].step, self.settings.history - 1)
        for moment in self.moments[index - earlier : index + 1]:
            history.push(moment.observation)
        return history.frames

    def values(self, states: Array) -> Floats:
        outputs = self.network.q_values(states)
        if not np.isfinite(outputs).all():
            raise RunError("the Q-values are not finite: the network has diverged")
        return softmax(outputs) if self.is_policy else outputs

    def _watcher(self, number: int) -> Callable[[Environment, Array, int], None]:
        steps = count()

        def watch(game: Environment, state: Array, action: int) -> None:
            screen = _screen(game) if self._has_screens else None
            values = self.values(state[None])[0]
            self.moments.append(
                Moment(
                    number,
                    next(steps),
                    game.score,
                    game.observation.copy(),
                    screen,
                    values,
                    action,
                    game.mask,
                )
            )

        return watch


def _player(network: Network, settings: GameSettings, epsilon: float, seed: int) -> tuple[Player, bool]:
    """Return a player, and whether its game has a picture."""
    # An environment may take no render_mode, lack the library that it draws with, or draw nothing.
    with suppress(TypeError, InputError, RunError, NotImplementedError), ExitStack() as unless_it_draws:
        player = Player(network, settings, epsilon, (seed,), "rgb_array")
        unless_it_draws.callback(player.close)
        if player.game.needs_reset:
            player.game.restart()
        player.game.picture()
        unless_it_draws.pop_all()
        return player, True
    return Player(network, settings, epsilon, (seed,)), False


def _screen(game: Environment) -> bytes:
    picture = Image.fromarray(game.picture())
    picture.thumbnail(LARGEST_SCREEN)
    picture.save(png := io.BytesIO(), "PNG")
    return png.getvalue()
