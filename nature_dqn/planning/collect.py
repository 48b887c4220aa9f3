"""Plays a plan's episodes, in this process or in several, and records them."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nature_dqn.machine.processes import Workers
from nature_dqn.storage.locking import locked

from .dataset import Recorder, next_game_number
from .plan import Plan


class Standing(NamedTuple):
    """How far an episode has come."""

    game_number: int
    steps: int
    score: float
    frames: int  # emulated, the search's included
    started: float  # by the wall clock, once the emulators and networks were loaded
    now: float
    is_final: bool = False
    cut_off: bool = False


def collect(plan: Plan) -> Generator[Standing, None, None]:
    """Yield after every move and every episode. Closing the generator saves the open chunks."""
    with _first_game_number(plan) as first:
        numbers = range(first, first + plan.play.episodes)
        if min(plan.play.workers, len(numbers)) > 1:
            yield from _in_parallel(plan, numbers)
        else:
            for number in numbers:
                yield from _play(plan, number)


@contextmanager
def _first_game_number(plan: Plan) -> Iterator[int]:
    if not plan.play.out:
        yield 0
        return
    folder = Path(plan.play.out)
    with locked(folder):
        yield next_game_number(folder, plan.game)


def _play(plan: Plan, number: int) -> Generator[Standing, None, None]:
    from .episode import Episode  # a parent of workers need not load the emulator

    episode = Episode(plan, number)
    recorder = Recorder(plan, number, episode.seed)
    started = time.time()
    steps = 0

    def standing() -> Standing:
        return Standing(number, steps, episode.game.score, episode.frames, started, time.time())

    try:
        for move in episode.moves():
            steps += 1
            if plan.play.out:
                recorder.add(move)
            yield standing()
        emulator = episode.game.emulator
        cut_off = emulator.is_capped or not emulator.is_over
    finally:
        episode.close()
        recorder.flush()
    yield standing()._replace(is_final=True, cut_off=cut_off)


def _in_parallel(plan: Plan, numbers: range) -> Iterator[Standing]:
    with Workers(partial(_play, plan)) as workers:
        news = workers.run(deque(numbers), has_room=lambda _: len(workers.running) < plan.play.workers)
        for _, standing in filter(None, news):
            if isinstance(standing, Exception):
                raise standing
            yield standing
