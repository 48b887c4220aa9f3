"""One writer for a folder."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nature_dqn.errors import InputError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and hold its lock.

    The system releases it when the process ends, however that happens.
    """
    lock = FileLock(folder / ".lock", blocking=False)
    owner = folder / ".lock-owner"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        who = ""
        with suppress(OSError):
            who = f" ({owner.read_text('utf-8')})"
        raise InputError(f"{folder} is in use by another process{who}") from error
    except FileExistsError as error:
        raise InputError(f"{folder} is a file, not a folder") from error
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {os.strerror(error.errno or 0)}") from error
    try:
        with suppress(OSError):  # on a full disk, the next real write gives the better message
            owner.write_text(f"PID {os.getpid()} on {socket.gethostname()}", "utf-8")
        yield
    finally:
        with suppress(OSError):  # on Windows, a refused process may be reading it
            owner.unlink()
        lock.release()
