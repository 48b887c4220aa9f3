"""Ctrl-C, SIGTERM and a closed terminal are noted, and acted on between two steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

BROKEN_PIPE = 13  # SIGPIPE's number. Python turns that signal into an error.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint was saved."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number, self.exit_status = number, 128 + number


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """Yield a list to which the signals are added as they come. Under nohup, SIGHUP stays ignored."""
    received: list[int] = []
    can_handle = threading.current_thread() is threading.main_thread()
    numbers = [
        n for n in _SIGNALS if can_handle and (n.name, signal.getsignal(n)) != ("SIGHUP", signal.SIG_IGN)
    ]
    earlier = {number: signal.signal(number, lambda caught, _: received.append(caught)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
