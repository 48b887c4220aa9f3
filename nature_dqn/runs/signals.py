"""Ctrl-C, SIGTERM and a closed terminal are noted, and acted on between two steps."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from nature_dqn.machine.messages import STOP_SIGNALS

BROKEN_PIPE = 13  # SIGPIPE's number. Python turns that signal into an error.


class Stopped(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint was saved."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number
        self.exit_status = 128 + number


@contextmanager
def noted_signals(can_interrupt: Callable[[FrameType | None], bool] | None = None) -> Iterator[list[int]]:
    """Yield a list to which the signals are added as they come.

    A second signal raises `Stopped` at once, if `can_interrupt` says so of the code that is running.
    """
    received: list[int] = []

    def note(number: int, running: FrameType | None) -> None:
        received.append(number)
        if len(received) > 1 and can_interrupt and can_interrupt(running):
            raise Stopped(received[0])

    earlier = {number: signal.signal(number, note) for number in _signals_to_handle()}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def _signals_to_handle() -> list[signal.Signals]:
    """Only the main thread may handle any. Under nohup, SIGHUP stays ignored."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [
        number
        for number in STOP_SIGNALS
        if not (number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN)
    ]
