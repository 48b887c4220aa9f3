"""Curves from the runs' logs. Each has a bounded number of points, however many games were played."""

import math
from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from nature_dqn.published.original import smoothed
from nature_dqn.published.scores import baseline_of
from nature_dqn.runs.record import Record
from nature_dqn.storage.names import EPISODES, EVALUATIONS, LAYERS

from .aggregates import estimate, interquartile_mean

TRAINING_POINTS, LAYER_POINTS, AGGREGATE_POINTS = 25, 200, 40
BAND_RESAMPLES = 1_000  # for each point of a band
Curve = dict[int, float]  # by frames


class Point(NamedTuple):
    x: float
    value: float
    low: float | None = None
    high: float | None = None


def over_seeds(curves: list[Curve]) -> list[Point]:
    by_frames = defaultdict(list)
    for curve in curves:
        for frames, value in curve.items():
            by_frames[frames].append(value)
    return [
        Point(frames, fmean(seeds), min(seeds), max(seeds)) for frames, seeds in sorted(by_frames.items())
    ]


def over_games(runs: list[Record], curves: list[Curve]) -> tuple[list[Point], int]:
    """Return the interquartile mean of normalised scores where all curves have one, and the games' number."""
    games = defaultdict(list)
    for run, curve in zip(runs, curves, strict=True):
        if curve and (baseline := baseline_of(run.settings.task, run.settings.protocol)):
            games[run.settings.task].append({frames: baseline.normalised(curve[frames]) for frames in curve})
    reached = [set(curve) for seeds in games.values() for curve in seeds]
    shared = sorted(set.intersection(*reached), reverse=True) if reached else []
    points = []
    for frames in reversed(shared[:: math.ceil(len(shared) / AGGREGATE_POINTS) or 1]):
        scores = [[curve[frames] for curve in seeds] for seeds in games.values()]
        points.append(Point(frames, *estimate(interquartile_mean, scores, BAND_RESAMPLES)))
    return points, len(games)


def evaluations(runs: list[Record], column: str = "score") -> list[Curve]:
    return [_by_frames(run, run.curve(EVALUATIONS, column)) for run in runs]


def smoothed_evaluations(runs: list[Record]) -> list[Curve]:
    return [_by_frames(run, smoothed(run.curve(EVALUATIONS, "score"))) for run in runs]


def training_scores(runs: list[Record]) -> list[Curve]:
    """Average the games that end in each of equal windows, the same for all runs."""
    width = math.ceil(max([1, *(step for run in runs for step, _ in run.last_games(1))]) / TRAINING_POINTS)

    def windows(run: Record) -> Curve:
        totals, counts = defaultdict[int, float](float), Counter[int]()
        for step, score in run.column(EPISODES, "score"):
            end = math.ceil(step / width) * width
            totals[end] += score
            counts[end] += 1
        return _by_frames(run, {end: totals[end] / counts[end] for end in totals})

    return [windows(run) for run in runs]


def layer_figures(runs: list[Record], column: str) -> list[Curve]:
    """Return a column of the layers' log. Of a long one, every so many rows will do."""
    curves = [_by_frames(run, run.curve(LAYERS, column)) for run in runs if column in run.columns(LAYERS)]
    logged = sorted({frames for curve in curves for frames in curve}, reverse=True)
    kept = logged[:: math.ceil(len(logged) / LAYER_POINTS) or 1]
    return [{frames: curve[frames] for frames in kept if frames in curve} for curve in curves]


def _by_frames(run: Record, by_step: dict[int, float]) -> Curve:
    return {step * run.settings.action_repeat: value for step, value in by_step.items()}
