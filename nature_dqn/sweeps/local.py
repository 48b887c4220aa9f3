"""Runs a sweep in processes on this machine."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import cache

from nature_dqn.machine.processes import Workers
from nature_dqn.machine.resources import available_bytes, available_cores
from nature_dqn.runs.footprint import needed_bytes
from nature_dqn.runs.signals import Stopped, noted_signals
from nature_dqn.settings import Settings

from .planned import Planned
from .worker import attempt_with_log, with_threads

Outcome = tuple[Planned, str | None]  # with the reason for a failure
POLL_SECONDS = 1.0


def share_cores(runs: list[Planned], workers: int) -> tuple[list[Planned], int]:
    """Return the runs with their threads, and how many may go at once."""
    cores = available_cores()
    workers = min(len(runs), workers or max(1, cores // max(1, *(run.settings.threads for run in runs))))
    return [with_threads(run, max(1, cores // workers)) for run in runs], workers


def run_locally(runs: list[Planned], workers: int) -> Iterator[Outcome | None]:
    """Yield each run as it ends, and None in between. A run waits until there is memory for it."""
    free = available_bytes()

    def has_room(run: Planned) -> bool:
        running = processes.running
        needed = sum(_memory_for(each.settings) for each in (*running, run))
        return not running or (len(running) < workers and needed <= free)

    # TensorFlow's threads are fixed for a process's life, so each run gets a new one. Signals are no longer
    # noted while the workers save, so that a second Ctrl-C reaches one that is stuck.
    with Workers(_work, reuse=False) as processes, noted_signals() as signals:
        for news in processes.run(deque(runs), has_room, POLL_SECONDS):
            if signals:
                raise Stopped(signals[0])
            if news:
                run, failure = news
                yield run, str(failure) if failure else None
            else:
                yield None
    if signals:
        raise Stopped(signals[0])


def _work(run: Planned) -> Generator[str | None, None, None]:
    yield attempt_with_log(run)


@cache
def _memory_for(settings: Settings) -> int:
    with suppress(Exception):  # the run will report that itself
        return needed_bytes(settings)
    return 0
