"""φ: the last few observations, which make a state."""

import numpy as np

from nature_dqn.arrays import Array


class History:
    def __init__(self, length: int, start: str = "zeros") -> None:
        """`start` says what stands before an episode's first observation: zeros, or copies of it."""
        self._length = length
        self._starts_with_copies = start == "copies"
        self.frames: Array = np.zeros(0)  # the state: (channels, rows, columns), oldest observation first
        self.is_empty = True

    def clear(self) -> None:
        self.is_empty = True

    def push(self, observation: Array) -> Array:
        """Add an observation, and return the state. Later calls leave that array alone."""
        stack = np.empty((self._length, *observation.shape), observation.dtype)
        if self.is_empty:
            stack[:-1] = observation if self._starts_with_copies else 0
        else:
            stack[:-1] = self.frames.reshape(stack.shape)[1:]
        stack[-1] = observation
        self.frames = stack.reshape(-1, *observation.shape[-2:])
        self.is_empty = False
        return self.frames
