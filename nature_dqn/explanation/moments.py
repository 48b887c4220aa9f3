"""Chooses the few steps of a game that are worth a picture."""

import numpy as np

from nature_dqn.arrays import Floats

APART = 0.07  # of the game's length, so that no two pictures show the same event


def peaks(curve: Floats, count: int) -> list[int]:
    """Return the places of the highest local maxima that lie well apart, in order of time."""
    around = np.pad(curve, 1, mode="edge")
    candidates = np.flatnonzero((curve >= around[:-2]) & (curve >= around[2:]))
    chosen: list[int] = []
    for place in candidates[np.argsort(-curve[candidates], kind="stable")].tolist():
        if len(chosen) < count and all(abs(place - other) > APART * len(curve) for other in chosen):
            chosen.append(place)
    return sorted(chosen)
