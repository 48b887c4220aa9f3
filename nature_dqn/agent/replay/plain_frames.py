"""Small observations, kept uncompressed too. Finding their LZ4 groups would take longer than learning."""

import math

import numpy as np

from nature_dqn.arrays import Array, Ints, StateDict

from .frames import BLANK, FrameStore

MOST_PLAIN_BYTES = 256_000_000  # of a whole replay
FRAMES_AT_ONCE = 4096  # when a checkpoint's are unpacked


class PlainFrameStore(FrameStore):
    """Batches come from a plain ring. Checkpoints still hold the compressed frames."""

    is_compressed = False

    def __init__(self, capacity: int, shape: tuple[int, ...], dtype: str = "uint8") -> None:
        super().__init__(capacity, shape, dtype)
        self._ring = np.zeros((capacity + 1, *shape), dtype)  # the last frame stays blank

    def add(self, frame: Array) -> None:
        self._ring[self.count % self.capacity] = frame
        super().add(frame)

    def pack(self, numbers: Ints) -> tuple[Array, int, Ints]:
        in_ring = np.where(numbers == BLANK, self.capacity, numbers % self.capacity)
        frames = self._ring.take(in_ring.ravel(), axis=0)
        return frames, numbers.size, np.arange(numbers.size).reshape(numbers.shape)

    def restore(self, state: StateDict) -> None:
        super().restore(state)
        for start in range(max(self.count - self.capacity, 0), self.count, FRAMES_AT_ONCE):
            numbers = np.arange(start, min(start + FRAMES_AT_ONCE, self.count))
            self._ring[numbers % self.capacity] = self.read(numbers)


def frame_store(capacity: int, shape: tuple[int, ...], dtype: str) -> FrameStore:
    is_small = capacity * math.prod(shape) * np.dtype(dtype).itemsize <= MOST_PLAIN_BYTES
    return (PlainFrameStore if is_small else FrameStore)(capacity, shape, dtype)
