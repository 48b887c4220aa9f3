"""Telling whether a Stable-Baselines3 agent was trained on observations that VecNormalize standardized.

Its zip does not say so, and the statistics are in another file. But it keeps `_last_obs`, which the network
saw, and `_last_original_obs`. Under VecNormalize the second is the same observation before it was
standardized. Otherwise it is the observation of the step before.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.pickled import arguments_of, first_array, first_dtype
from nature_dqn.formats.structure.standardization import read_statistics
from nature_dqn.formats.structure.stored import Finding

CLIP = 10  # VecNormalize's usual bound on a standardized value
FAR_BOUND = 30  # velocities that have no true bound often get a large one
LEAST_JUMP = 0.4  # of a feature, beyond which two observations are not consecutive
LEAST_STANDARDIZED = 0.25  # of the largest feature; the first observation of an episode is often near zero
TOLERANCE = 0.02  # a checkpoint's statistics are one step newer than its last observation
MOST_NEIGHBOURS = 200


def bounds(space: dict[str, Any], side: str) -> list[float]:
    """Return the numbers in the readable copy of a Box's `low` or `high`. A long one lacks its middle."""
    return [float(number) for number in re.findall(r"-?(?:inf|\d+\.?\d*(?:e[-+]\d+)?)", str(space[side]))]


def input_statistics(agent: dict[str, Any], folder: Path) -> Finding | None:
    """Find the file of statistics, or say that there must be one. Return None if there cannot be."""
    seen = _array(agent.get("_last_obs"))
    original = _array(agent.get("_last_original_obs"))
    if seen is None or original is None or seen.shape != original.shape or seen.dtype.kind != "f":
        return None
    space = agent["observation_space"]
    features = np.prod(space.get("_shape") or space["shape"])
    seen = seen.reshape(-1, features)
    original = original.reshape(-1, features)
    for path in _neighbours(folder):
        with suppress(InputError):
            scale, shift = read_statistics(path)
            if len(scale) == features and np.allclose(original * scale + shift, seen, rtol=0, atol=TOLERANCE):
                return Finding(str(path), "inferred", "they give the last observation that it saw")
    if sign := _sign(seen, original, np.array(bounds(space, "low")), np.array(bounds(space, "high"))):
        return Finding("none", "unknown", f"{sign}, as under VecNormalize")
    return Finding("none", "assumed", "nothing shows VecNormalize, but the zip does not record it")


def _neighbours(folder: Path) -> Iterator[Path]:
    """RL Zoo keeps the statistics in a subfolder."""
    return islice(chain(folder.glob("*.pkl"), folder.glob("*/vecnormalize.pkl")), MOST_NEIGHBOURS)


def _sign(seen: Array, original: Array, low: Array, high: Array) -> str | None:
    """Say what shows that `seen` is standardized, if anything does."""
    if seen.dtype != original.dtype:
        return "its last observation was changed before the network saw it"
    has_all_bounds = len(low) == len(high) == seen.shape[1]
    if has_all_bounds and _lies_within(original, low, high) and not _lies_within(seen, low, high):
        return "the last observation that it saw lies outside its observation space"
    # Tasks with near bounds, such as Acrobot and LunarLander, have features that jump in any step.
    has_far_bounds = max(*np.abs(low), *np.abs(high)) > FAR_BOUND
    looks_standardized = LEAST_STANDARDIZED < np.abs(seen).max() <= CLIP
    if has_far_bounds and looks_standardized and np.median(np.abs(seen - original).max(axis=1)) > LEAST_JUMP:
        return "the last observation that it saw is far from the original one"
    return None


def _lies_within(observations: Array, low: Array, high: Array) -> bool:
    rounding = 1e-4  # the bounds are read from text
    return bool(np.all((low - rounding <= observations) & (observations <= high + rounding)))


def _array(stored: Any) -> Array | None:
    if not isinstance(stored, dict) or "ndarray" not in stored.get(":type:", ""):
        return None
    arguments = arguments_of(base64.b64decode(stored[":serialized:"]))
    dtype = first_dtype(arguments)
    return first_array(arguments, dtype) if dtype else None
