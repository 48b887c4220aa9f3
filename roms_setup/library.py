"""Where ROMs are kept, and whether they are the ones that the emulator knows."""

import hashlib
import json
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

LARGEST_ROM = 1 << 20  # bytes; the largest that ale-py knows has 16 kB


class RomError(ValueError):
    """A ROM is missing, damaged or unknown."""


class Rom(NamedTuple):
    path: Path
    md5: str


def bundled_folder() -> Path:
    spec = find_spec("ale_py")  # importing it would take a quarter of a second
    assert spec and spec.origin
    return Path(spec.origin).parent / "roms"


def own_folder() -> Path:
    """Return where imported ROMs go. They come before ale-py's own."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return Path(os.environ.get("ALE_ROMS_DIR") or data / "atari-roms")


@cache
def checksums() -> dict[str, str]:
    """Return the MD5 of each game's ROM."""
    listed = json.loads((bundled_folder() / "md5.json").read_bytes())
    return {Path(name).stem: md5 for name, md5 in listed.items()}


def md5_of(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def locate(game: str) -> Path:
    """Return the file that would be played, which may be missing or damaged."""
    own = own_folder() / f"{game}.bin"
    return own if own.exists() else bundled_folder() / own.name


def find(game: str) -> Rom:
    """Return a game's verified ROM. Given any other file, the emulator would exit or hang."""
    if game not in checksums():
        raise RomError(f"no ROM is known for {game!r}")
    path = locate(game)
    if not path.is_file():
        raise RomError(f"the ROM of {game} is missing: {path} is not a file")
    try:
        with path.open("rb") as file:
            md5 = md5_of(file.read(LARGEST_ROM))
    except OSError as error:
        raise RomError(f"cannot read {path}: {error.strerror}") from error
    if md5 != checksums()[game]:
        raise RomError(f"the ROM of {game} is damaged: {path} has MD5 {md5}, not {checksums()[game]}")
    return Rom(path, md5)
