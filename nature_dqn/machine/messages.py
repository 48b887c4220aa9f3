"""What a worker process and its parent say to each other through their pipes.

A message is a kind and a pickled value. The value is unpickled separately, so one that cannot be rebuilt at
the other end gives an error there, and the messages after it are still understood.
"""

import pickle
import signal
import traceback
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import IO, NamedTuple

from nature_dqn.errors import InputError, RunError

Failure = InputError | RunError

# The signals that ask a process to save and end, where the system has them. SIGBREAK is Windows' Ctrl-Break.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class Kind(Enum):
    # From the parent:
    PATHS = auto()  # its sys.path
    WORK = auto()  # the function to call with each job
    JOB = auto()
    STOP = auto()  # with the number of times that it has now asked
    # From the worker:
    STARTED = auto()  # it has loaded the work
    ITEM = auto()  # something that the work yielded, or its failure
    DONE = auto()  # with a job
    ENDED = auto()  # with the failure that ended the process


class Message(NamedTuple):
    kind: Kind
    pickled: bytes

    @staticmethod
    def of(kind: Kind, value: object = None) -> "Message":
        return Message(kind, pickle.dumps(value))


def send(pipe: IO[bytes], message: Message) -> None:
    """If the other process has ended, raise OSError: BrokenPipeError on POSIX, but EINVAL on Windows."""
    pickle.dump(message, pipe)
    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Message]:
    """Yield the messages until the other process ends, which it may do in the middle of one."""
    with suppress(EOFError, OSError, pickle.UnpicklingError), pipe:
        while True:
            yield pickle.load(pipe)


def as_failure(error: BaseException, what_happened: str) -> Failure:
    """Return an error that can be pickled. An unexpected one is described, with its traceback as a note."""
    if isinstance(error, InputError):
        return InputError(str(error))
    if isinstance(error, RunError):
        return RunError(str(error))
    cause = f"{type(error).__name__}: {error}"
    if frames := traceback.extract_tb(error.__traceback__):
        cause += f" ({frames[-1].filename}, line {frames[-1].lineno})"
    failure = RunError(f"{what_happened}: {cause}")
    failure.add_note("".join(traceback.format_exception(error)))
    return failure
