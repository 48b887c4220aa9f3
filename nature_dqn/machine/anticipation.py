"""An update's gradient does not depend on the steps just before it, so a backend may find it beside them."""

import operator
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

from nature_dqn.arrays import Array
from nature_dqn.machine.jobs import Job

T = TypeVar("T")


class _Call(NamedTuple, Generic[T]):
    inputs: tuple[Array, ...]
    job: Job[T]


class Anticipation(Generic[T]):
    """Precomputes one call of `work` on a helper thread. If other inputs come, the result is dropped."""

    def __init__(self, work: Callable[..., T], threads: int) -> None:
        self._work = work
        self._threads = threads
        self._started: _Call[T] | None = None
        self._use: Callable[[T], None] | None = None
        self._using = Lock()

    def start(self, *inputs: Array) -> None:
        self.drop()
        job = Job(lambda: self._use_once(self._work(*inputs)), self._threads)
        self._started = _Call(inputs, job)

    def result(self, inputs: tuple[Array, ...], use: Callable[[T], None]) -> T:
        """Return the work's result for these inputs, whether or not it was started with these same arrays.

        `use` is called with it once. If a helper is still at the work, that helper calls `use` too, while
        this thread does other jobs.
        """
        if not self._started or not all(map(operator.is_, inputs, self._started.inputs)):
            self.drop()
            self._started = _Call(inputs, Job(partial(self._work, *inputs), threads=1))
        try:
            self._use = use
            return self._use_once(self._started.job.result(keep_busy=True))
        finally:
            self._use = None
            self.drop()

    def _use_once(self, result: T) -> T:
        """Pass the result to `use`, if that is known by now and no other thread has called it."""
        with self._using:
            if use := self._use:
                use(result)
                self._use = None
        return result

    def drop(self) -> None:
        """Call this before anything that the work reads is changed."""
        if self._started:
            self._started.job.cancel()
        self._started = None
