"""A folder of files that a command may draw again, without ever replacing one of the user's."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from nature_dqn.errors import InputError
from nature_dqn.storage.atomic import make_folder, replacing, require_free, write_json


class OutputFolder:
    """A hidden list holds the checksum of each file written. A file that was edited since is the user's."""

    def __init__(self, path: Path, command: str) -> None:
        self._path = path
        self._command = command
        self._list = path / f".nature-dqn-{command}.json"

    def check(self, names: Iterable[str]) -> None:
        """Refuse to go on if these files cannot be written, or if one of them is the user's."""
        if not self._list.exists():
            require_free(self._list, "out")
        ours = self._ours()
        if taken := [name for name in names if name not in ours and os.path.lexists(self._path / name)]:
            raise InputError(
                f"{self._path} holds {', '.join(taken)}, which `{self._command}` did not write, or which "
                "changed since. Nothing was written. Give another --out, or move that away."
            )

    def write(self, files: Mapping[str, bytes]) -> list[Path]:
        """Replace what the command wrote here before. What it no longer draws would mislead, and goes."""
        self.check(files)
        make_folder(self._path)
        earlier = self._ours()
        now = [[name, _checksum(data)] for name, data in files.items()]
        write_json(self._list, [*earlier.items(), *now])  # both, in case this is interrupted
        for name, data in files.items():
            with replacing(self._path / name) as partial:
                partial.write_bytes(data)
        for name in earlier.keys() - files.keys():
            (self._path / name).unlink()
        write_json(self._list, now)
        return [self._path / name for name in files]

    def _ours(self) -> dict[str, str]:
        try:
            listed = json.loads(self._list.read_bytes()) if self._list.exists() else []
            written = {(name, checksum) for name, checksum in listed}
        except (ValueError, TypeError) as error:
            raise InputError(f"{self._list} is damaged: give another --out") from error
        names = {name for name, _ in written}
        present = (file for file in self._path.glob("*") if file.name in names and file.is_file())
        found = {file.name: _checksum(file.read_bytes()) for file in present}
        return {name: found[name] for name in found if (name, found[name]) in written}


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
