"""An update's gradient does not depend on the steps just before it, so a backend may find it beside them."""

import operator
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Generic, TypeVar

from nature_dqn.arrays import Array
from nature_dqn.machine.jobs import Job

T = TypeVar("T")


class Anticipation(Generic[T]):
    """One call of `work` that is started early, in the hope that it will be wanted."""

    def __init__(self, work: Callable[..., T], threads: int) -> None:
        self._work, self._threads = work, threads
        self._started: tuple[tuple[Array, ...], Job[T]] | None = None
        self._use: Callable[[T], None] | None = None
        self._using = Lock()

    def start(self, *inputs: Array) -> None:
        self.drop()
        self._started = inputs, Job(lambda: self._used(self._work(*inputs)), self._threads)

    def result(self, inputs: tuple[Array, ...], use: Callable[[T], None]) -> T:
        """Return the work's result for these inputs, whether or not it was started with them.

        `use` is called with it once. If a helper is still at the work, it goes straight on to that, while
        this thread does other jobs.
        """
        if not self._started or not all(map(operator.is_, inputs, self._started[0])):
            self.drop()
            self._started = inputs, Job(partial(self._work, *inputs), threads=1)
        try:
            self._use = use
            return self._used(self._started[1].result(keep_busy=True))
        finally:
            self._use = None
            self.drop()

    def _used(self, result: T) -> T:
        with self._using:
            if use := self._use:
                use(result)
                self._use = None
        return result

    def drop(self) -> None:
        """Call this before anything that the work reads is changed."""
        if self._started:
            self._started[1].cancel()
        self._started = None
