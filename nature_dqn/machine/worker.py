"""The program that a worker process runs. `processes.Workers` is the other end."""

import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import IO, Any

from .messages import STOP_SIGNALS, Kind, Message, as_failure, received, send


class _Stopper:
    """Turns the parent's requests to stop into SIGTERM, which Windows cannot send between processes.

    A terminal or a scheduler signals the parent and its workers together. That is one request, and must not
    arrive as two, because a second signal ends the work without waiting for it to save.
    """

    def __init__(self) -> None:
        self._answered = 0  # requests
        self._signals_handled = 0
        # Python writes each signal's number to this socket, whichever handler the work has installed.
        self._numbers, self._wakeup = socket.socketpair()
        self._numbers.setblocking(False)
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno(), warn_on_full_buffer=False)

    def stop(self, request: int) -> None:
        """Act on the first or second request, unless as many signals have come already."""
        with suppress(BlockingIOError):
            numbers = self._numbers.recv(65_536)
            self._signals_handled += len([number for number in numbers if number in STOP_SIGNALS])
        if request <= max(self._answered, self._signals_handled):
            return
        self._answered = request
        if hasattr(signal, "pthread_kill"):  # this also wakes the main thread from a system call
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:  # on Windows, os.kill would end the process without running the handler
            signal.raise_signal(signal.SIGTERM)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Return the pipes from and to the parent, and put them out of the work's reach."""
    requests = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    # On Windows, SciPy's libraries inspect standard input as they load, and that waits for ever while a
    # thread is blocked reading it. So the pipe that we read must not be standard input.
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)  # what the work prints must not get among the answers
    return requests, answers


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes | None], stopper: _Stopper) -> None:
    for kind, pickled in received(requests):
        if kind == Kind.STOP:
            stopper.stop(pickle.loads(pickled))
            inbox.put(None)
        else:
            inbox.put(pickled)
    stopper.stop(1)  # the parent has ended
    inbox.put(None)


def _next_value(inbox: SimpleQueue[bytes | None]) -> Any:
    pickled = inbox.get()
    if pickled is None:  # on Windows, no signal interrupts the wait
        raise KeyboardInterrupt
    return pickle.loads(pickled)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and asks us to stop
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    requests, answers = _take_pipes()
    inbox = SimpleQueue[bytes | None]()
    stopper = _Stopper()  # its sockets must outlive the thread
    threading.Thread(target=_listen, args=(requests, inbox, stopper), daemon=True).start()

    def answer(kind: Kind, value: object = None) -> None:
        message = Message.of(kind, value)
        try:
            send(answers, message)
        except OSError:
            # The parent has ended, so `_listen` is about to stop the work. Stopping it from here too could
            # interrupt its saving.
            return

    try:
        sys.path[:] = _next_value(inbox)
        work: Callable[[Any], Generator[Any, None, None]] = _next_value(inbox)
    except (Exception, SystemExit) as error:
        answer(Kind.ENDED, as_failure(error, "a worker process could not load its work"))
        return
    answer(Kind.STARTED)
    while True:
        what_happened = "a worker process could not load its job"
        try:
            job = _next_value(inbox)
            what_happened = "a worker process failed"
            with closing(work(job)) as items:
                for item in items:
                    answer(Kind.ITEM, item)
        except (Exception, SystemExit) as error:
            answer(Kind.ITEM, as_failure(error, what_happened))
        answer(Kind.DONE)


def main() -> None:
    try:
        with suppress(KeyboardInterrupt):
            serve()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(128 + signal.SIGTERM)  # an ordinary exit would wait for any thread that the work started


if __name__ == "__main__":
    main()
