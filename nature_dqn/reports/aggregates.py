"""Scores over all games, with stratified bootstrap intervals (Agarwal et al. 2021).

Games weigh equally, however many seeds each has.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.randomness import stream

RESAMPLES = 10_000
FEWEST_SEEDS = 3  # of every game; with fewer, resampling hides most of the doubt
Statistic = Callable[[list[Floats]], Floats]  # for each game (..., seeds), to (...)


class Estimate(NamedTuple):
    value: float
    low: float | None  # of the 95% interval, if the seeds support one
    high: float | None


def mean(games: list[Floats]) -> Floats:
    return np.asarray(np.mean([seeds.mean(axis=-1) for seeds in games], axis=0))


def median(games: list[Floats]) -> Floats:
    """The median of the games' means."""
    return np.asarray(np.median([seeds.mean(axis=-1) for seeds in games], axis=0))


def interquartile_mean(games: list[Floats]) -> Floats:
    """The mean of the middle half of the runs. A run that straddles a quartile counts in part."""
    runs = np.concatenate(games, axis=-1)
    weights = np.concatenate([np.full(seeds.shape[-1], 1 / seeds.shape[-1] / len(games)) for seeds in games])
    ends = weights[runs.argsort()].cumsum(axis=-1).clip(0.25, 0.75)
    return np.asarray((np.sort(runs) * np.diff(ends, prepend=0.25)).sum(axis=-1) / 0.5)


def share_above(threshold: float) -> Statistic:
    """Return one point of a performance profile: the share of the runs that score above `threshold`."""
    return lambda games: np.mean([(seeds > threshold).mean(axis=-1) for seeds in games], axis=0)


STATISTICS = {"median": median, "interquartile mean": interquartile_mean}


def estimate(statistic: Statistic, scores: Sequence[Sequence[float]], resamples: int = RESAMPLES) -> Estimate:
    """The seeds are resampled within each game."""
    games = [np.array(seeds, float) for seeds in scores]
    value = float(statistic(games))
    if min(map(len, games)) < FEWEST_SEEDS:
        return Estimate(value, None, None)
    rng = stream(0, "bootstrap")
    resampled = statistic([rng.choice(seeds, (resamples, len(seeds))) for seeds in games])
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(value, float(low), float(high))
