"""Worker processes, for sweeps, searches and evaluations.

Each is a fresh interpreter, because neither TensorFlow nor our threads survive a fork. Unlike those of
`multiprocessing`, they never import the user's script. A worker gets SIGTERM when its input closes, so it
saves its work and ends with its parent, even one that was killed.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import cached_property
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Generic, Self, TypeVar

from nature_dqn.errors import RunError

from .messages import Failure, Kind, Message, as_failure, received, send

Job = TypeVar("Job")
Item = TypeVar("Item")

WORKER_MODULE = "nature_dqn.machine.worker"
WAIT_SECONDS = 0.2  # on Windows, Ctrl-C is only noticed between waits


def python_command(module: str) -> tuple[list[str], dict[str, str]]:
    """Return the command and environment that run a module with the imports that this process has.

    The current folder is left out, or a sitecustomize.py in it would run.
    """
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return [sys.executable, "-P", "-m", module], {"OPENBLAS_NUM_THREADS": "1", **os.environ, **paths}


class Worker:
    """One process. Threads serve its pipes, so that the parent never blocks on them."""

    def __init__(self, inbox: SimpleQueue[tuple["Worker", Message]]) -> None:
        command, environment = python_command(WORKER_MODULE)
        try:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        except OSError as error:
            raise RunError(f"cannot start a worker process: {error}") from error
        self._inbox = inbox
        self._outbox = SimpleQueue[Message | None]()
        Thread(target=self._write, daemon=True).start()
        Thread(target=self._read, daemon=True).start()

    def tell(self, message: Message) -> None:
        self._outbox.put(message)

    def wait(self) -> None:
        while self.process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(WAIT_SECONDS)

    def _write(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:  # `_read` reports a worker that has ended
            while message := self._outbox.get():
                send(pipe, message)

    def _read(self) -> None:
        assert self.process.stdout
        for message in received(self.process.stdout):
            self._inbox.put((self, message))
        failure = RunError(f"a worker process ended with status {self.process.wait()}")
        self._inbox.put((self, Message.of(Kind.ENDED, failure)))
        self._outbox.put(None)


class Workers(Generic[Job, Item]):
    """Processes that each run `work(job)` for one job after another, and send back what it yields.

    Leaving the `with` block sends SIGTERM to the busy workers, and waits while they save. A KeyboardInterrupt
    during that wait sends another, and the next one kills them.
    """

    def __init__(self, work: Callable[[Job], Generator[Item, None, None]], reuse: bool = True) -> None:
        self._work = work
        self._reuse = reuse
        self._inbox = SimpleQueue[tuple[Worker, Message]]()
        self._workers: list[Worker] = []
        self._jobs: dict[Worker, Job] = {}
        self.idle: list[Worker] = []  # those that have started up, and have no job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._stop(request=1)
        except KeyboardInterrupt:
            self._stop(request=2)
            raise
        finally:
            self.kill()

    def _stop(self, request: int) -> None:
        for worker in self._workers:
            if worker in self._jobs:
                worker.tell(Message.of(Kind.STOP, request))
            else:
                worker.process.kill()
        for worker in self._workers:
            worker.wait()

    def kill(self) -> None:
        """End all the workers at once, without letting them save."""
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.wait()

    @property
    def running(self) -> list[Job]:
        return list(self._jobs.values())

    def run(
        self, waiting: deque[Job], has_room: Callable[[Job], bool], timeout: float = WAIT_SECONDS
    ) -> Iterator[tuple[Job, Item | Failure] | None]:
        """Do all the jobs, by `exchange`. Yield its results, and None at least every `timeout` seconds."""
        while waiting or self._jobs:
            yield from self.exchange(waiting, has_room, timeout)
            yield None

    def exchange(
        self, waiting: deque[Job], has_room: Callable[[Job], bool], timeout: float = 0
    ) -> Iterator[tuple[Job, Item | Failure]]:
        """Hand out jobs in order while there is room for the next, and then yield the `results`."""
        while waiting and has_room(waiting[0]):
            self.submit(waiting.popleft())
        return self.results(timeout)

    def submit(self, job: Job) -> None:
        """Give a job to an idle worker, or else to a new one."""
        message = _message_for_worker(Kind.JOB, job)
        worker = self.idle.pop() if self.idle else self.start()
        self._jobs[worker] = job
        worker.tell(message)

    def start(self) -> Worker:
        """Start a worker in the background. It joins `idle` when it is ready, and never if it fails."""
        work = self._work_message
        worker = Worker(self._inbox)
        self._workers.append(worker)
        worker.tell(Message.of(Kind.PATHS, sys.path))  # a notebook's has "", for the current folder
        worker.tell(work)
        return worker

    @cached_property
    def _work_message(self) -> Message:
        return _message_for_worker(Kind.WORK, self._work)

    def results(self, timeout: float = 0) -> Iterator[tuple[Job, Item | Failure]]:
        """Yield each item that has come, with its job. A job that failed yields the error.

        If nothing has come, wait up to `timeout` seconds.
        """
        while timeout > 0 or not self._inbox.empty():
            try:
                worker, message = self._inbox.get(timeout=timeout)
            except Empty:
                return
            timeout = 0
            match message.kind:
                case Kind.STARTED if worker not in self._jobs:
                    self.idle.append(worker)
                case Kind.ITEM if worker in self._jobs:
                    yield self._jobs[worker], _value_of(message)
                case Kind.DONE:
                    self._release(worker)
                case Kind.ENDED if worker in self._jobs:
                    yield self._jobs.pop(worker), _value_of(message)
                case Kind.ENDED if worker in self.idle:
                    self.idle.remove(worker)

    def _release(self, worker: Worker) -> None:
        del self._jobs[worker]
        if self._reuse:
            self.idle.append(worker)
        else:
            worker.tell(Message.of(Kind.STOP, 1))


def _message_for_worker(kind: Kind, value: object) -> Message:
    try:
        return Message.of(kind, value)
    except Exception as error:  # pickling runs the value's own code, which may raise anything
        raise RunError(f"cannot send the {kind.name.lower()} to a worker process: {error}") from error


def _value_of(message: Message) -> Any:
    try:
        return pickle.loads(message.pickled)
    except Exception as error:
        return as_failure(error, "cannot load a worker process's result")
