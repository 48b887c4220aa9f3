"""The evaluations during training."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import count
from math import inf

from nature_dqn.agent.network import Network
from nature_dqn.environments.atari.names import NATURE_GAMES
from nature_dqn.environments.protocol import FinishedGame
from nature_dqn.settings import GameSettings
from nature_dqn.settings.protocols import PROTOCOLS

from .parallel import play_games
from .player import Player


def play_periodic(
    network: Network, settings: GameSettings, steps: int, epsilon: float, seed: tuple[int, ...]
) -> Iterator[FinishedGame | int]:
    """Yield each episode that counts, and in between the steps so far.

    As in 2015, an Atari evaluation stops after `steps`, and drops the game under way. In any other
    environment that episode is played to its end, or else the best networks would get no score.
    """
    with closing(Player(network, periodic_rules(settings, steps), epsilon, seed)) as player:
        if settings.env:
            yield from _whole_episodes(player, steps)
        else:
            yield from play_games(player, most_steps=steps)


def _whole_episodes(player: Player, fewest_steps: int) -> Iterator[FinishedGame | int]:
    steps = 0
    for number in count():
        if steps >= fewest_steps:
            return
        for played in player.play(number, inf):
            if not played:
                steps += 1
                yield steps
            elif played.game:
                yield played.game


def periodic_rules(settings: GameSettings, steps: int) -> GameSettings:
    """Return the game for an evaluation of `steps` steps. The paper's 49 stay uncapped, as in 2015.

    Some other games go on until they are won, depending on who plays. So all of those are capped, soon enough
    for one game to finish.
    """
    if settings.env:
        return replace(settings, frame_cap=settings.frame_cap or PROTOCOLS["greedy"].max_frames)
    if settings.game in NATURE_GAMES:
        return settings
    fewest_frames = max(1, steps * (2 if settings.random_repeat else settings.action_repeat))
    cap = settings.frame_cap or PROTOCOLS["30-minute"].max_frames
    return replace(settings, frame_cap=min(cap, fewest_frames))
