"""A file that grows by whole lines, also while Excel has it open.

On Windows, Excel lets others read its file, but not write it. The lines then go to a complete copy, the
stand-in, which takes the file's place once that is closed. So a run neither waits nor loses a line.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nature_dqn.errors import RunError, say_once

from . import atomic


def newest(path: Path) -> Path:
    """Return the file to read: the stand-in, while there is one."""
    return _stand_in(path) if _stand_in(path).exists() else path


def _stand_in(path: Path) -> Path:
    return path.with_name(f"{path.name}.continued")


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stand_in = _stand_in(path)
        self._is_held = self._stand_in.exists()

    def rewrite(self, content: bytes) -> None:
        with self._opened():  # this finds out whether another program holds it
            pass
        with atomic.replacing(newest(self._path)) as partial:
            partial.write_bytes(content)

    def append(self, line: bytes) -> None:
        with self._opened() as file:
            end = file.tell()
            if file.write(line) < len(line):
                file.truncate(end)
                raise RunError(f"cannot write {self._path}: no space is left")

    def sync(self) -> None:
        with self._opened() as file:
            os.fsync(file.fileno())

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self._open() as file:
                yield file
        except OSError as error:
            raise RunError(f"cannot write {self._path}: {error.strerror}") from error

    def _open(self) -> BinaryIO:
        if self._is_held:
            with suppress(PermissionError):
                self._stand_in.replace(self._path)
                self._is_held = False
        if not self._is_held:
            try:
                return self._path.open("ab", buffering=0)
            except PermissionError:
                if not atomic.OPEN_FILES_ARE_LOCKED:
                    raise
            with atomic.replacing(self._stand_in) as partial:
                shutil.copyfile(self._path, partial)
            self._is_held = True
        say_once(
            f"Another program has {self._path} open. The log goes on in {self._stand_in.name}, which takes "
            "its place once it is closed, in this run or at the next `resume`."
        )
        return self._stand_in.open("ab", buffering=0)
