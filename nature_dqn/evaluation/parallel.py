"""Shares an evaluation's games between this process and workers."""

import math
import time
from collections.abc import Iterator

from nature_dqn.environments.protocol import FinishedGame
from nature_dqn.machine.processes import Workers

from .player import Played, Player, Watcher

ALONE_SECONDS = 0.3  # a shorter evaluation is over before a worker could start
MOST_HELPERS = 15  # each takes memory for its own network


def play_games(
    player: Player, episodes: float = math.inf, most_steps: float = math.inf, watch: Watcher | None = None
) -> Iterator[FinishedGame | int]:
    """Yield the games in order, for as long as they fit in `most_steps`.

    In between, yield the steps so far.
    """
    # A worker cannot be watched, and does not know the environments that the user's script registers.
    helpers = 0 if watch or player.settings.env else player.network.settings.thread_count - 1
    helpers = int(min(helpers, episodes - 1, MOST_HELPERS))
    early: dict[int, Played] = {}  # games that ended before an earlier one
    handed_out = counted = steps = own_number = own_steps = 0
    own: Iterator[Played | None] | None = None
    started = time.monotonic()

    def needs_another() -> bool:
        return handed_out < episodes and steps + sum(played.steps for played in early.values()) < most_steps

    with Workers(player) as workers:
        while counted < episodes and steps < most_steps:
            if not own and needs_another():
                own_number, handed_out = handed_out, handed_out + 1
                own = player.play(own_number, most_steps - steps, watch)
            if helpers and time.monotonic() - started > ALONE_SECONDS and needs_another():
                helpers -= 1
                workers.start()
            if workers.idle and needs_another():
                workers.submit((handed_out, most_steps - steps))
                handed_out += 1
            for (number, _), result in workers.results(timeout=0 if own else 0.05):
                if isinstance(result, Exception):
                    raise result
                early[number] = result
            if own and (played := next(own)):
                early[own_number], own, own_steps = played, None, 0
            while counted in early and steps < most_steps:
                played = early.pop(counted)
                counted, steps = counted + 1, steps + played.steps
                player.best_actions |= played.best_actions
                if played.game and steps <= most_steps:
                    yield played.game
            own_steps += bool(own)
            yield int(min(steps + own_steps, most_steps))
