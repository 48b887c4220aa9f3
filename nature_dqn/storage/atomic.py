"""Writing files safely: a reader finds the old one or the new one, whole."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import sleep

from nature_dqn.errors import InputError, RunError, say

# Windows refuses to replace a file that anything has open: a sweep's status reader, a virus scanner, Excel.
OPEN_FILES_ARE_LOCKED = os.name == "nt"
RETRY_SECONDS = 0.1
RETRIES = 600
RETRIES_BEFORE_TELLING = 20


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` once it is safely on disk."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise RunError(f"cannot write {path}: it is not a plain file")
    partial = path.with_name(f".{path.name}.partial")  # one name, so that killed runs leave only one
    try:
        partial.unlink(missing_ok=True)
        yield partial
        _sync(partial, os.O_RDWR)
        _replace_when_closed(partial, path)
        _sync_folder(path.parent)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(path: Path, value: object) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value, indent=2) + "\n", "utf-8")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}") from error


def require_free(path: Path, option: str) -> None:
    """Refuse to write `path` for this option if it exists, or could not be created."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists already: give another --{option}, or delete it")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: {folder} is not a folder")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is read-only")


def _replace_when_closed(partial: Path, path: Path) -> None:
    for retry in range(RETRIES):
        try:
            partial.replace(path)
            return
        except PermissionError:
            if not OPEN_FILES_ARE_LOCKED:
                raise
        if retry == RETRIES_BEFORE_TELLING:
            say(f"Waiting to save {path}. If another program has it open, close it there.")
        sleep(RETRY_SECONDS)
    raise RunError(f"cannot write {path}: another program has it open, or it is read-only")


def _sync_folder(path: Path) -> None:
    """Windows cannot open a folder, and some SMB, FUSE and Ceph mounts cannot sync one."""
    try:
        _sync(path, os.O_RDONLY)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
