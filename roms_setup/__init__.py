"""Finds, verifies and imports Atari ROMs."""

from .importing import Imported, import_roms
from .library import Rom, RomError, checksums, find, locate, own_folder

__all__ = ["Imported", "Rom", "RomError", "checksums", "find", "import_roms", "locate", "own_folder"]
