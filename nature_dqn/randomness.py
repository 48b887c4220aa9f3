"""Independent random streams from one seed."""

import numpy as np


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    """Return the generator for one purpose, so that draws for one never shift those for another."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), *counters)))
