"""The checksum of a whole file, kept as text in HDF5's user block, where the library never looks."""

import hashlib
import re

SIZE = 512
MARK = b"nature-dqn file\n"


def checksum_of(content: bytes | memoryview) -> str:
    return hashlib.sha256(memoryview(content)[SIZE:]).hexdigest()


def seal(file_size: int, checksum: str) -> bytes:
    return (MARK + f"bytes {file_size}\nsha256 {checksum}\n".encode()).ljust(SIZE, b"\0")


def is_marked(content: bytes) -> bool:
    """Whether a file starts as ours do, as far as it goes."""
    return MARK.startswith(content[: len(MARK)])


def is_short(content: bytes) -> bool:
    """Whether one of our files is shorter than it says."""
    stated = re.match(MARK + rb"bytes (\d+)\n", content[:SIZE])
    return len(content) < (int(stated[1]) if stated else SIZE)
