"""Our Atari games as Gymnasium environments, for other people's agents and loops."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from nature_dqn.agent.history import History
from nature_dqn.arrays import Array, Bytes
from nature_dqn.environments.atari.game import Game
from nature_dqn.environments.atari.names import FRAMES_PER_SECOND, is_game_name
from nature_dqn.environments.protocol import Step
from nature_dqn.errors import InputError
from nature_dqn.loading import Source, open_model, source_name
from nature_dqn.settings import GameSettings
from nature_dqn.storage.paths import user_path

from .keywords import GameKeywords


class AtariEnv(gymnasium.Env[Array, int]):
    """Observations are our networks' states, and actions the indices of their outputs.

    Rewards are unclamped.
    """

    gives_states = True  # so that training on it, inside any wrappers, does not preprocess them again
    metadata = {
        "render_modes": ["rgb_array"],
        "render_fps": FRAMES_PER_SECOND // GameSettings().action_repeat,
    }

    def __init__(self, game: str, render_mode: str | None = None, **settings: Any) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(
                f"render_mode must be rgb_array, not {render_mode}: see Gymnasium's HumanRendering"
            )
        self.render_mode = render_mode
        self.game = Game(game, **settings)
        used = self.game.settings
        self.observation_space = gymnasium.spaces.Box(
            0, 255, used.input_shape, np.dtype(used.observation_type)
        )
        self.action_space = gymnasium.spaces.Discrete(len(self.game.actions))  # type: ignore[assignment]
        self._history = History(used.history, used.history_start)
        self._lost_life = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        """Start a new game, or under `life_terminal` go on with the next life."""
        super().reset(seed=seed)
        self._history.clear()
        goes_on = self._lost_life and seed is None
        return self._seen(
            self.game.restart() if goes_on else self.game.new_game(int(self.np_random.integers(2**62)))
        )

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        step = self.game.step(int(action))
        state, info = self._seen(step)
        return state, float(step.reward), step.terminated, step.truncated, info

    def _seen(self, step: Step) -> tuple[Array, dict[str, Any]]:
        game = self.game
        game.take_finished()
        self._lost_life = step.terminal and not game.emulator.is_over
        info = {"score": game.score, "lives": game.emulator.ale.lives()}
        return self._history.push(step.observation).copy(), info

    def render(self) -> Bytes | None:
        return self.game.picture() if self.render_mode else None

    def get_action_meanings(self) -> list[str]:
        return self.game.action_names


def _played_by(network: Source) -> dict[str, Any]:
    """No code that it names is imported."""
    settings = open_model(network, {}, {}, needs_game=False, needs_code=False).game_settings
    if not (settings.get("game") or settings.get("env")):
        raise InputError(f"{source_name(network)} does not say which game it plays")
    return settings


def make_env(game: Source, render_mode: str | None = None, **settings: Unpack[GameKeywords]) -> AtariEnv:
    """Return an Atari game, by name or as a run, a weights file or a loaded network played it.

    The keywords are game settings. An episode is a whole game, unless `life_terminal=True` is given.
    """
    # A game's name wins over a folder of that name, and one that is neither is reported as a game.
    is_name = isinstance(game, str) and (is_game_name(game) or not user_path(game).exists())
    chosen: dict[str, Any] = {"game": game} if is_name else _played_by(game)
    if chosen.get("env"):
        raise InputError(f"make_env makes Atari games, and this network plays {chosen['env']}")
    keywords: dict[str, Any] = chosen | {"life_terminal": False, "render_mode": render_mode} | dict(settings)
    env = AtariEnv(**keywords)
    env.spec = EnvSpec(f"nature-dqn/{env.game.settings.game}", f"{__name__}:AtariEnv", kwargs=keywords)
    return env
