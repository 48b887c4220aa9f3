"""Shares an evaluation's episodes between this process and helper processes. The scores stay the same."""

import math
import time
from collections import deque
from collections.abc import Generator, Iterator
from functools import partial
from typing import NamedTuple

from nature_dqn.agent.network import Network
from nature_dqn.environments.protocol import FinishedGame
from nature_dqn.errors import RunError, say_once
from nature_dqn.machine.jobs import use_one_thread
from nature_dqn.machine.processes import Workers
from nature_dqn.machine.resources import spare_bytes

from .player import Played, Player, Watcher

ALONE_SECONDS = 0.3  # a shorter evaluation is over before a helper could start
WAIT_SECONDS = 0.05  # for the helpers, when this process has nothing to play
MOST_HELPERS = 15
MEMORY_SHARE = 0.5  # of what is free; the rest is left for other programs, such as a sweep's other runs
HELPER_BYTES = {"filter": 300_000_000}  # by backend, without the weights
OTHER_HELPER_BYTES = 1_000_000_000
BYTES_PER_WEIGHT = 48  # twelve float32 copies: as sent, both networks, the optimizer's, and other layouts


def helpers_bytes(backend: str, threads: int, weights: int = 0) -> int:
    """Estimate the memory that an evaluation's helpers would take now, for a network of so many weights.

    They take only memory that is free, so a run that has no room for them still fits.
    """
    return _affordable_helpers(backend, threads, weights) * _bytes_per_helper(backend, weights)


def _bytes_per_helper(backend: str, weights: int) -> int:
    return HELPER_BYTES.get(backend, OTHER_HELPER_BYTES) + BYTES_PER_WEIGHT * weights


def _affordable_helpers(backend: str, threads: int, weights: int) -> int:
    fitting = int(MEMORY_SHARE * spare_bytes() / _bytes_per_helper(backend, weights))
    return min(threads - 1, MOST_HELPERS, fitting)


def helper_count(network: Network) -> int:
    """Return how many helpers the cores, the free memory and the device allow."""
    # On a GPU each helper would need a context of its own, and on the CPU it would round differently.
    if network.backend.platform().get("device", "cpu") != "cpu":
        return 0
    weights = sum(weight.size for weight in network.get_weights())
    return _affordable_helpers(network.settings.backend, network.settings.thread_count, weights)


class _Assignment(NamedTuple):
    number: int  # of the episode
    most_steps: float


class _Tally:
    """Hands out episodes, and counts them in order, whichever ends first."""

    def __init__(self, episodes: float, most_steps: float) -> None:
        self._episodes = episodes
        self._most_steps = most_steps
        self._handed_out = 0
        self._counted = 0
        self._uncounted: dict[int, Played] = {}  # episodes that ended before an earlier one
        self.steps = 0  # of the counted episodes

    @property
    def is_complete(self) -> bool:
        return self._counted >= self._episodes or self.steps >= self._most_steps

    def needs_another(self) -> bool:
        known_steps = self.steps + sum(played.steps for played in self._uncounted.values())
        return self._handed_out < self._episodes and known_steps < self._most_steps

    def hand_out(self) -> _Assignment:
        assignment = _Assignment(self._handed_out, self._most_steps - self.steps)
        self._handed_out += 1
        return assignment

    def add(self, number: int, played: Played) -> None:
        if number >= self._counted:  # a helper may die just after its answer, and the episode is played twice
            self._uncounted[number] = played

    def count_next(self) -> Played | None:
        """Count and return the next episode, if it has ended and is still wanted."""
        if self._counted not in self._uncounted or self.is_complete:
            return None
        played = self._uncounted.pop(self._counted)
        self._counted += 1
        self.steps += played.steps
        return played


class _Helpers:
    """Starts helper processes one by one, and keeps them busy. The evaluation never depends on them."""

    def __init__(self, player: Player, tally: _Tally, most: float) -> None:
        self.workers = Workers(partial(_play_in_helper, player))
        self.abandoned = deque[_Assignment]()  # episodes whose helper failed
        self._player = player
        self._tally = tally
        self._to_start = most
        self._any_started = False
        self._start_time = time.monotonic() + ALONE_SECONDS

    def tend(self, timeout: float) -> None:
        """Give an idle helper an episode, and add those that have ended to the tally."""
        if self._to_start > 0 and time.monotonic() >= self._start_time and self._tally.needs_another():
            self._start_one()
        if not self._any_started:
            return
        waiting = deque[_Assignment]()
        if self.workers.idle and not self.abandoned and self._tally.needs_another():
            waiting.append(self._tally.hand_out())
        for assignment, result in self.workers.exchange(waiting, lambda _: True, timeout):
            if isinstance(result, Exception):
                say_once(f"An evaluation's helper is left out, which changes no score: {result}")
                self.abandoned.append(assignment)
            else:
                self._tally.add(assignment.number, result)

    def _start_one(self) -> None:
        if not self._any_started:
            self._to_start = min(self._to_start, helper_count(self._player.network))
        if self._to_start == 0:
            return
        try:
            self.workers.start()
        except RunError:  # the player cannot be pickled, or the system refuses another process
            self._to_start = 0
        else:
            self._to_start -= 1
            self._any_started = True


def _play_in_helper(player: Player, assignment: _Assignment) -> Generator[Played, None, None]:
    # A framework keeps its own threads, because their number can change the last bits of a Q-value.
    use_one_thread()
    yield from player(assignment)


def play_games(
    player: Player, episodes: float = math.inf, most_steps: float = math.inf, watch: Watcher | None = None
) -> Iterator[FinishedGame | int]:
    """Yield the episodes in order, for as long as they fit in `most_steps`.

    In between, yield the steps so far.
    """
    # A helper cannot be watched, and does not know the environments that the user's script registers.
    plays_alone = watch or player.settings.env
    tally = _Tally(episodes, most_steps)
    helpers = _Helpers(player, tally, most=0 if plays_alone else episodes - 1)

    def count(own_steps: int) -> Iterator[FinishedGame | int]:
        while played := tally.count_next():
            player.best_actions |= played.best_actions
            if played.game and tally.steps <= most_steps:
                yield played.game
        yield int(min(tally.steps + own_steps, most_steps))

    try:
        while not tally.is_complete:
            if helpers.abandoned:
                assignment = helpers.abandoned.popleft()
            elif tally.needs_another():
                assignment = tally.hand_out()
            else:
                helpers.tend(WAIT_SECONDS)
                yield from count(own_steps=0)
                continue
            for own_steps, played in enumerate(player.play(*assignment, watch), start=1):
                helpers.tend(timeout=0)
                if played:
                    tally.add(assignment.number, played)
                yield from count(0 if played else own_steps)
                if tally.is_complete:
                    break
    finally:
        helpers.workers.kill()  # they have nothing to save
