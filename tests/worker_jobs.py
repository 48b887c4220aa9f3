"""Work for the processes of machine/test_processes.py. It is apart, so that they need not import pytest."""

import errno
import os
import signal
import sys
import threading
import time
from pathlib import Path


def call(function):
    yield function()


def fail():
    threading.Thread(target=time.sleep, args=[600]).start()  # an ordinary exit would wait for this
    return 1 / 0


def unpicklable():
    return threading.Lock()


class Unloadable:
    def __reduce__(self):
        return int, ("no number",)

    def __call__(self, job):
        yield job


def read_standard_input():
    return sys.stdin.read()


def note_signals(job):
    """Write a file at each signal, as a run would save. Return after so many."""
    folder, wanted = job
    heard = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: heard.append(1))
    yield os.getpid()
    while True:
        count = len(heard)
        for number in range(1, count + 1):
            Path(folder, f"signal-{number}").touch()
        if count >= wanted:
            break
        time.sleep(0.01)
    time.sleep(0.2)  # in which no further signal may come
    Path(folder, f"saved-after-{len(heard)}").touch()


def dead_pipes_as_on_windows(send):
    def send_as_on_windows(pipe, message):
        try:
            send(pipe, message)
        except BrokenPipeError:
            raise OSError(errno.EINVAL, "Invalid argument") from None

    return send_as_on_windows


def chatter(folder):
    try:
        while True:
            yield "still here"
    finally:
        Path(folder, "saved").touch()


if __name__ == "__main__":  # a worker, as on Windows
    from nature_dqn.machine import worker

    vars(signal).pop("pthread_kill", None)
    os.kill = lambda pid, number: os._exit(number)
    worker.send = dead_pipes_as_on_windows(worker.send)
    worker.main()
