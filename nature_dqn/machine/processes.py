"""Worker processes, for sweeps, searches and evaluations.

Each is a fresh interpreter, because neither TensorFlow nor our threads survive a fork. Unlike those of
`multiprocessing`, they never import the user's script. A worker gets SIGTERM when its input closes, so it
saves its work and ends with its parent, even one that was killed.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any, Generic, Self, TypeVar

from nature_dqn.errors import InputError, RunError

Job = TypeVar("Job")
Item = TypeVar("Item")
Worker = subprocess.Popen[bytes]
_READY, _RESULT, _GONE = range(3)


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and environment that run a module with the imports that this process has."""
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return [sys.executable, "-P", "-m", module], {"OPENBLAS_NUM_THREADS": "1", **os.environ, **paths}


class Workers(Generic[Job, Item]):
    """Processes that each run `work(job)` for one job after another, and send back what it yields."""

    def __init__(self, work: Callable[[Job], Generator[Item, None, None]], reuse: bool = True) -> None:
        self._work, self._reuse = work, reuse
        self._inbox: SimpleQueue[tuple[Worker, int, Any]] = SimpleQueue()
        self._workers: list[Worker] = []
        self._jobs: dict[Worker, Job] = {}
        self.idle: list[Worker] = []  # those that have started up, and have no job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            if worker in self._jobs:
                _close(worker)
            else:
                worker.kill()
        for worker in self._workers:
            worker.wait()

    @property
    def running(self) -> list[Job]:
        return list(self._jobs.values())

    def submit(self, job: Job) -> None:
        """Give a job to an idle worker, or else to a new one."""
        if self.idle:
            _send(worker := self.idle.pop(), job)
        else:
            worker = self.start(job)
        self._jobs[worker] = job

    def start(self, *jobs: Job) -> Worker:
        """Start a worker in the background. Without a job, it joins `idle` when it is ready."""
        command, environment = python_command(__name__)
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self._workers.append(worker)

        def converse() -> None:
            for message in ((self._work, not jobs), *jobs):
                _send(worker, message)
            for kind, value in _received(worker.stdout):
                self._inbox.put((worker, kind, value))
            self._inbox.put((worker, _GONE, worker.wait()))

        Thread(target=converse, daemon=True).start()
        return worker

    def results(self, timeout: float = 0) -> Iterator[tuple[Job, Item | InputError | RunError]]:
        """Yield each item that has come, with its job. A job that failed yields the error."""
        with suppress(Empty):
            while True:
                worker, kind, value = self._inbox.get(timeout > 0, timeout)
                timeout = 0
                if kind == _READY:
                    self._jobs.pop(worker, None)
                    self.idle.append(worker) if self._reuse else _close(worker)
                elif kind == _RESULT:
                    yield self._jobs[worker], value
                elif worker in self._jobs:
                    yield self._jobs.pop(worker), RunError(f"a worker process ended with status {value}")
                elif worker in self.idle:
                    self.idle.remove(worker)


def _send(worker: Worker, message: object) -> None:
    assert worker.stdin
    with suppress(BrokenPipeError, ValueError):  # its end is reported by `results`
        pickle.dump(message, worker.stdin)
        worker.stdin.flush()


def _close(worker: Worker) -> None:
    assert worker.stdin
    with suppress(BrokenPipeError):
        worker.stdin.close()


def _received(pipe: IO[bytes] | None) -> Iterator[Any]:
    assert pipe
    with suppress(EOFError, pickle.UnpicklingError), pipe:
        while True:
            yield pickle.load(pipe)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and closes our input
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    answers, inbox = os.fdopen(os.dup(1), "wb"), SimpleQueue[Any]()
    os.dup2(2, 1)  # what the work prints must not get among the answers
    requests = _received(os.fdopen(os.dup(0), "rb"))
    work, announce = next(requests, (None, False))

    def listen() -> None:
        for job in requests:
            inbox.put(job)
        os.kill(os.getpid(), signal.SIGTERM)

    def answer(kind: int, value: object = None) -> None:
        pickle.dump((kind, value), answers)
        answers.flush()

    Thread(target=listen, daemon=True).start()
    if announce:
        answer(_READY)
    while True:
        try:
            with closing(work(inbox.get())) as items:  # type: ignore[misc]
                for item in items:
                    answer(_RESULT, item)
        except (InputError, RunError) as error:
            answer(_RESULT, error)
        answer(_READY)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _serve()
    sys.stderr.flush()
    os._exit(128 + signal.SIGTERM)
