"""How large other people's files may be, and reading them within that."""

import io
import zipfile
from pathlib import Path

from nature_dqn.errors import InputError
from nature_dqn.storage.hdf5 import MOST_OBJECTS
from nature_dqn.storage.limits import MIB, check_declared, read_bounded

LARGEST_WEIGHTS = 512 * MIB
LARGEST_TEXT = 1 * MIB


def read_text(path: Path) -> str:
    try:
        return read_bounded(path, LARGEST_TEXT).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: if it is the architecture, save it as UTF-8") from error


class Archive:
    """A zip file in memory, whose members are checked against the limits before they are unpacked."""

    def __init__(self, content: bytes, path: Path) -> None:
        self.content = content
        self.path = path
        self._file = zipfile.ZipFile(io.BytesIO(content))
        self.names = self._file.namelist()
        if len(self.names) > MOST_OBJECTS:
            raise InputError(f"it holds more than the limit of {MOST_OBJECTS:,} objects")
        check_declared(sum(entry.file_size for entry in self._file.infolist()), len(content), LARGEST_WEIGHTS)

    def read(self, name: str, limit: int = LARGEST_WEIGHTS) -> bytes:
        entry = self._file.getinfo(name)
        check_declared(entry.file_size, len(self.content), limit)
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"its {name!r} is compressed by another method than deflate")
        with self._file.open(entry) as file:
            return file.read(entry.file_size + 1)
