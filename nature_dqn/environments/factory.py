"""The environment that game settings describe."""

from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings

from .protocol import Environment


def make_environment(
    settings: GameSettings, seed: int = 0, outputs: int | None = None, render_mode: str | None = None
) -> Environment:
    """Refuse one that has another number of actions than a network's `outputs`. The caller closes it."""
    environment: Environment
    if settings.env:
        from .gymnasium.environment import GymnasiumEnvironment

        environment = GymnasiumEnvironment(GameSettings(**settings.part(GameSettings)), seed, render_mode)
    else:
        from .atari.game import Game

        environment = Game(settings, seed, window=render_mode == "human")
    if outputs not in (None, len(environment.actions)):
        environment.close()
        raise InputError(
            f"the network has {outputs} outputs, but {settings.task} has {len(environment.actions)} actions. "
            "If it is the right task, give their numbers with --action-set."
        )
    return environment
