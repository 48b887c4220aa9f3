"""Work that another core may take on. Which thread does it never changes its result."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")
MOST_HELPERS = 3  # an update has no more independent parts than these can use


@cache
def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, thread_name_prefix="helper")


class Job(Generic[T]):
    """Is done by a helper thread if one is free before the result is wanted, else by whoever wants it."""

    def __init__(self, work: Callable[[], T], threads: int) -> None:
        self._work = work
        self._future = _helpers(min(threads - 1, MOST_HELPERS)).submit(work) if threads > 1 else None
        self._results: list[T] = []

    def result(self) -> T:
        if not self._results:
            taken = self._future is not None and not self._future.cancel()
            self._results.append(self._future.result() if self._future and taken else self._work())
        return self._results[0]

    def abandon(self) -> None:
        """Return once the work is neither running nor going to."""
        if self._future and not self._future.cancel():
            self._future.exception()


def finish(jobs: Sequence[Job[Any]]) -> None:
    """Work from the back, while the helpers work from the front."""
    for job in reversed(jobs):
        job.result()
