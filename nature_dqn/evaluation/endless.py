"""Some games go on until they are won, and an evaluation during training would get no score from them."""

from dataclasses import replace

from nature_dqn.environments.atari.names import NATURE_GAMES
from nature_dqn.settings import GameSettings
from nature_dqn.settings.protocols import PROTOCOLS


def periodic_rules(settings: GameSettings, steps: int) -> GameSettings:
    """Return the game for an evaluation of `steps` steps. The paper's 49 stay uncapped, as in 2015.

    Which of the others end depends on who plays, so all are capped, soon enough for one game to finish.
    """
    if settings.env or settings.game in NATURE_GAMES:
        return settings
    fewest_frames = max(1, steps * (2 if settings.random_repeat else settings.action_repeat))
    cap = settings.frame_cap or PROTOCOLS["30-minute"].max_frames
    return replace(settings, frame_cap=min(cap, fewest_frames))
