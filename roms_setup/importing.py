"""Takes known ROMs out of a folder, a zip archive or a single file, whatever their names."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .library import LARGEST_ROM, RomError, checksums, md5_of, own_folder

# RuntimeError is zipfile's word for a password or an unknown compression.
_READ_ERRORS = OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError


class Imported(NamedTuple):
    folder: Path
    sources: dict[str, str]  # for each game, where it was found
    unknown: int  # files that are no known ROM
    unreadable: list[str]  # with the reasons


def import_roms(source: Path) -> Imported:
    """Copy each known ROM in `source` to `own_folder()`. Archives within a folder are opened too."""
    if not source.exists():
        raise RomError(f"{source} does not exist")
    games = {md5: game for game, md5 in checksums().items()}
    sources: dict[str, str] = {}
    unreadable: list[str] = []
    unknown = 0
    for path in filter(Path.is_file, sorted(source.rglob("*")) if source.is_dir() else [source]):
        for name, content in _contents(path, unreadable):
            game = games.get(md5_of(content))
            if game is None:
                unknown += 1
            elif game not in sources:
                _install(game, content)
                sources[game] = name
    if not sources:
        reason = (
            unreadable[0] if unreadable else f"{unknown} other files, which may be damaged or other versions"
        )
        raise RomError(f"{source} holds no ROM that the emulator knows ({reason})")
    return Imported(own_folder(), dict(sorted(sources.items())), unknown, unreadable)


def _contents(path: Path, unreadable: list[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the start of a file, or of each member of an archive."""
    try:
        if not zipfile.is_zipfile(path):
            with path.open("rb") as file:
                yield str(path), file.read(LARGEST_ROM)
            return
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = f"{path}/{member.filename}"
                if member.is_dir():
                    continue
                try:
                    with archive.open(member) as stream:
                        yield name, stream.read(LARGEST_ROM)
                except _READ_ERRORS as error:
                    unreadable.append(f"{name}: {error}")
    except _READ_ERRORS as error:
        unreadable.append(f"{path}: {error}")


def _install(game: str, content: bytes) -> None:
    folder = own_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:  # so that a kill leaves no half ROM
        partial = Path(scratch, "rom")
        partial.write_bytes(content)
        partial.replace(folder / f"{game}.bin")
