"""Work that another core may take on. Which thread does it never changes its result."""

import atexit
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from queue import Empty, SimpleQueue
from threading import Lock, Thread, local
from typing import Any, Generic, TypeVar

T = TypeVar("T")

SMALLEST_NETWORK = 100_000  # weights; with fewer, handing work to a thread takes longer than doing it


class Priority(IntEnum):
    URGENT = 0  # its result is about to be wanted
    EARLY = 1  # prefetching
    SPARE = 2  # sharing another thread's work, which pays only when there is nothing else to do


_queues: dict[Priority, deque["Job[Any]"]] = {priority: deque() for priority in Priority}
# A thread that waits for one job listens at its bell, which rings when any job is offered or done.
_bells: set[SimpleQueue[None]] = set()
_LONGEST_WAIT = 0.05  # seconds, in case Ctrl-C kept a bell from being rung
_this_thread = local()


class Job(Generic[T]):
    """Is done by a helper thread if one is free before the result is wanted, else by whoever wants it.

    The work must be safe to start again. Only a result is ever kept, so after Ctrl-C, or an error in a
    helper, `result` simply does the work anew.
    """

    def __init__(self, work: Callable[[], T], threads: int, priority: Priority = Priority.URGENT) -> None:
        self._work: Callable[[], T] | None = work
        self._running = Lock()
        if threads > 1 and _helpers.are_allowed:
            _queues[priority].append(self)
            _ring_bells()
            _helpers.wake_one(threads - 1)

    def _attempt(self) -> bool:
        """Do the work, unless it is done, cancelled or under way. Return whether this call did it."""
        if self._running.locked():
            return False
        try:
            with self._running:
                if work := self._work:
                    self._result = work()
                    self._work = None
        finally:
            _ring_bells()
        return bool(work)

    def result(self, keep_busy: bool = False) -> T:
        """With `keep_busy`, do other jobs instead of waiting. That pays only if this one is long."""
        if keep_busy and self._running.locked():
            self._do_others_meanwhile()
        while self._work:
            if not self._attempt():
                with self._running:  # wait for the thread that is doing it
                    pass
        return self._result

    def _do_others_meanwhile(self) -> None:
        bell = SimpleQueue[None]()
        try:
            _bells.add(bell)
            while self._running.locked():
                if not _do_next():
                    with suppress(Empty):
                        bell.get(timeout=_LONGEST_WAIT)
        finally:
            _bells.discard(bell)

    def cancel(self) -> None:
        """Return once the work is neither running nor going to."""
        with self._running:
            self._work = None


def _ring_bells() -> None:
    for bell in list(_bells):
        bell.put(None)


def _do_next() -> bool:
    """Do one waiting job, the most urgent. Return whether there was any."""
    for queue in _queues.values():
        with suppress(IndexError):  # the queue is empty
            while not queue.popleft()._attempt():
                pass
            return True
    return False


def use_one_thread() -> None:
    """Start no helper threads from now on. For a process whose siblings use the other cores."""
    _helpers.are_allowed = False


def thread_number() -> int:
    """Return 1, 2, ... in a helper, and 0 in any other thread."""
    return getattr(_this_thread, "number", 0)


class _Helpers:
    """The helper threads.

    An executor's locks are written in Python, and Ctrl-C can leave one of them held.
    """

    def __init__(self) -> None:
        self.are_allowed = True
        self._threads: list[Thread] = []
        self._calls: SimpleQueue[bool] = SimpleQueue()  # True: look for a job. False: end

    def wake_one(self, wanted: int) -> None:
        if len(self._threads) < wanted:
            thread = Thread(target=self._serve, args=[len(self._threads) + 1], name="helper", daemon=True)
            thread.start()
            self._threads.append(thread)
        self._calls.put(True)

    def _serve(self, number: int) -> None:
        _this_thread.number = number
        while self._calls.get():
            with suppress(Exception):  # whoever wants the result will meet the error
                _do_next()

    def stop(self) -> None:
        """Let the helpers end, as they must before a fork or an exit. The next job starts new ones."""
        for queue in _queues.values():
            queue.clear()
        threads = self._threads
        self._threads = []
        for _ in threads:
            self._calls.put(False)
        for thread in threads:
            thread.join()


_helpers = _Helpers()
atexit.register(_helpers.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_helpers.stop)
