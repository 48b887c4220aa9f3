"""Finds, verifies and imports Atari ROMs."""

from .library import Rom, RomError, checksums, find, locate, own_folder

__all__ = ["Rom", "RomError", "checksums", "find", "locate", "own_folder"]
