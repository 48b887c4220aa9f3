"""Observations, each stored once and losslessly compressed.

Consecutive frames are nearly equal, so they are compressed in small groups. A group is stored as independent
LZ4 blocks. Any selection of groups, joined, is then one LZ4 stream, and a batch unpacks in one call.
"""

import math
from typing import NamedTuple

import lz4.frame
import numpy as np

from nature_dqn.arrays import Array, Bytes, Ints, StateDict

GROUP = 4  # frames; larger groups are smaller but slower to sample
CHUNK = 4096  # groups that are sealed together, and never change again
BLANK = -1  # the number of an all-zero frame

_OPTIONS = {"block_linked": False, "store_size": False, "block_size": lz4.frame.BLOCKSIZE_MAX64KB}
_EMPTY_STREAM = lz4.frame.compress(b"", **_OPTIONS)
_HEADER = _EMPTY_STREAM[:-4]
_END = _EMPTY_STREAM[-4:]


def _blocks(frames: Array) -> bytes:
    stream: bytes = lz4.frame.compress(frames, **_OPTIONS)
    return stream[len(_HEADER) : -len(_END)]


def unpack(stream: Bytes, count: int, shape: tuple[int, ...], dtype: str = "uint8") -> Array:
    """Return the `count` frames in a stream from `FrameStore.pack`."""
    context = lz4.frame.create_decompression_context()
    size = count * math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(lz4.frame.decompress_chunk(context, stream, size)[0], dtype).reshape(count, *shape)


class Chunk(NamedTuple):
    blocks: Bytes
    bounds: Ints  # group i is blocks[bounds[i] : bounds[i + 1]]

    @classmethod
    def of(cls, groups: list[bytes]) -> "Chunk":
        return cls(np.frombuffer(b"".join(groups), np.uint8), np.cumsum([0, *map(len, groups)]))

    def group(self, index: int) -> bytes:
        return self.blocks.data[self.bounds[index] : self.bounds[index + 1]].tobytes()


class FrameStore:
    """Numbers frames from 0 as they come, and keeps at least the last `capacity`."""

    is_compressed = True  # what `pack` returns

    def __init__(self, capacity: int, shape: tuple[int, ...], dtype: str = "uint8") -> None:
        self.capacity = capacity
        self.shape = shape
        self.dtype = dtype
        self.count = 0
        self.sealed: dict[int, Chunk] = {}
        self._open_chunk: list[bytes] = []
        self._open_group = np.zeros((GROUP, *shape), dtype)
        self._blank_group = _blocks(self._open_group)

    @property
    def nbytes(self) -> int:
        sealed = sum(chunk.blocks.nbytes + chunk.bounds.nbytes for chunk in self.sealed.values())
        return sealed + sum(map(len, self._open_chunk))

    def add(self, frame: Array) -> None:
        self._open_group[self.count % GROUP] = frame
        self.count += 1
        if self.count % GROUP == 0:
            self._open_chunk.append(_blocks(self._open_group))
        if len(self._open_chunk) == CHUNK:
            self._seal()

    def _seal(self) -> None:
        self.sealed[self.count // (GROUP * CHUNK) - 1] = Chunk.of(self._open_chunk)
        self._open_chunk = []
        oldest = (self.count - self.capacity) // (GROUP * CHUNK)
        self.sealed = {number: chunk for number, chunk in self.sealed.items() if number >= oldest}

    def pack(self, numbers: Ints) -> tuple[Array, int, Ints]:
        """Copy frames out, still compressed. Return the stream, its frame count, and their places."""
        return self._stream_of(numbers)

    def _stream_of(self, numbers: Ints) -> tuple[Bytes, int, Ints]:
        groups, places = np.unique(numbers // GROUP, return_inverse=True)
        stream = b"".join([_HEADER, *map(self._group, groups.tolist()), _END])
        return np.frombuffer(stream, np.uint8), len(groups) * GROUP, places * GROUP + numbers % GROUP

    def read(self, numbers: Ints) -> Array:
        stream, count, places = self._stream_of(numbers)
        return unpack(stream, count, self.shape, self.dtype).take(places, 0)

    def _group(self, number: int) -> bytes:
        if number == BLANK // GROUP:
            return self._blank_group
        if number == self.count // GROUP:
            return _blocks(self._open_group)
        chunk, index = divmod(number, CHUNK)
        return self.sealed[chunk].group(index) if chunk in self.sealed else self._open_chunk[index]

    def state(self) -> StateDict:
        """Return all but the sealed chunks, which a checkpoint writes only once."""
        open_chunk = Chunk.of(self._open_chunk)._asdict()
        return {"count": self.count, "open_chunk": open_chunk, "open_group": self._open_group.copy()}

    def restore(self, state: StateDict) -> None:
        open_chunk = Chunk(**state["open_chunk"])
        self.count = state["count"]
        self._open_chunk = [open_chunk.group(index) for index in range(len(open_chunk.bounds) - 1)]
        self._open_group[:] = state["open_group"]
