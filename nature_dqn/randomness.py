"""Random numbers: the 2015 program's one stream for training, and independent streams for all else."""

import math
from typing import overload

import numpy as np

from .arrays import Floats, Ints, StateDict


class TorchRandom:
    """Torch7's generator: a 32-bit Mersenne Twister that spends one output on each number.

    Initial weights, sampling, actions and no-ops share one, in the 2015 program's order. That is what
    makes a seed repeat that program's run. The methods are named as those of NumPy's `Generator`.
    """

    def __init__(self, seed: int) -> None:
        self._bits = np.random.MT19937()
        words = seed if seed < 2**32 else divmod(seed, 2**32)
        self._bits.state = np.random.RandomState(words).get_state(legacy=False)  # type: ignore[assignment]
        self._bits.random_raw()  # the 2015 program threw its first number away

    @overload
    def random(self) -> float: ...
    @overload
    def random(self, size: int | tuple[int, ...]) -> Floats: ...
    def random(self, size: int | tuple[int, ...] | None = None) -> float | Floats:
        return self._bits.random_raw(size) / 2**32

    @overload
    def integers(self, high: int) -> int: ...
    @overload
    def integers(self, high: int, *, size: int) -> Ints: ...
    def integers(self, high: int, *, size: int | None = None) -> int | Ints:
        if size is None:
            return self._bits.random_raw() % high
        return self._bits.random_raw(size).astype(np.int64) % high

    def normal(self, deviation: float, size: tuple[int, ...]) -> Floats:
        from .machine.portable import gaussians  # it imports Numba, for which --help should not wait

        return deviation * gaussians(np.random.Generator(self._bits), math.prod(size)).reshape(size)

    def state(self) -> StateDict:
        return dict(self._bits.state)

    def restore(self, state: StateDict) -> None:
        self._bits.state = state  # type: ignore[assignment]


Random = TorchRandom | np.random.Generator


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """Return the generator for one purpose, so that draws for one never shift those for another."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), *counters)))
