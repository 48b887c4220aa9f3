"""Work that another core may take on. Which thread does it never changes its result."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import Any, Generic, TypeVar

T = TypeVar("T")
MOST_HELPERS = 3  # a step has no more independent work than these can use

_urgent: deque["Job[Any]"] = deque()
_early: deque["Job[Any]"] = deque()


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="helper")


def _do_next() -> bool:
    for queue in (_urgent, _early):
        with suppress(IndexError):
            while not queue.popleft().attempt():
                pass
            return True
    return False


class Job(Generic[T]):
    """Is done by a helper thread if one is free before the result is wanted, else by whoever wants it."""

    def __init__(self, work: Callable[[], T], threads: int, urgent: bool = True) -> None:
        self._work: Callable[[], T] | None = work
        self._claim = Lock()
        self._outcome: Future[T] = Future()
        if threads > 1:
            (_urgent if urgent else _early).append(self)
            _helpers(min(threads - 1, MOST_HELPERS)).submit(_do_next)

    def attempt(self) -> bool:
        """Do the work, unless someone else has taken it."""
        if not self._claim.acquire(blocking=False) or self._work is None:
            return False
        work, self._work = self._work, None
        try:
            self._outcome.set_result(work())
        except BaseException as error:  # raised again by `result`, in the thread that wants it
            self._outcome.set_exception(error)
        return True

    def result(self, keep_busy: bool = False) -> T:
        """With `keep_busy`, do other jobs instead of waiting. That pays only if this one is long."""
        self.attempt()
        while keep_busy and not self._outcome.done() and _do_next():
            pass
        return self._outcome.result()

    def abandon(self) -> None:
        """Return once the work is neither running nor going to."""
        if self._claim.acquire(blocking=False):
            self._work = None
            self._outcome.cancel()
        elif not self._outcome.cancelled():
            self._outcome.exception()


def finish(jobs: Sequence[Job[Any]]) -> None:
    for job in jobs:
        job.attempt()
    for job in jobs:
        job.result()
