"""Curves from the runs' logs. Each has a bounded number of points, however many games were played."""

import math
from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from nature_dqn.published.original import smoothed
from nature_dqn.published.scores import baseline_of
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.storage.names import CUSTOM, EPISODES, EVALUATIONS, LAYERS

from .aggregates import estimate, interquartile_mean

TRAINING_POINTS = 25
LAYER_POINTS = 200
CUSTOM_POINTS = 200
AGGREGATE_POINTS = 40
BAND_RESAMPLES = 1_000  # for each point of a band
Curve = dict[int, float]  # by an Atari game's frames, or by another environment's steps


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


def over_games(runs: list[LoggedRun], curves: list[Curve]) -> tuple[list[Point], int]:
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


def evaluations(runs: list[LoggedRun], column: str = "score") -> list[Curve]:
    return [_by_frames(run, _when_due(run, run.curve(EVALUATIONS, column))) for run in runs]


def _when_due(run: LoggedRun, by_step: dict[int, float]) -> dict[int, float]:
    """An environment that exists only once is evaluated at an episode's end, which differs by seed."""
    every = run.settings.eval_every
    if not run.settings.env or not every:
        return by_step
    when_due = {step - step % every: value for step, value in by_step.items()}
    return when_due if len(when_due) == len(by_step) and 0 not in when_due else by_step


def smoothed_evaluations(runs: list[LoggedRun]) -> list[Curve]:
    return [_by_frames(run, smoothed(run.curve(EVALUATIONS, "score"))) for run in runs]


def training_scores(runs: list[LoggedRun]) -> list[Curve]:
    """Average the games that end in each of equal windows, the same for all runs."""
    width = math.ceil(max([1, *(step for run in runs for step, _ in run.last_games(1))]) / TRAINING_POINTS)
    return [_by_frames(run, _mean_scores(run, width)) for run in runs]


def whole_windows(run: LoggedRun, frames: int) -> Curve:
    """Average the games that end in each window of so many frames, up to the last that the run completed."""
    means = _mean_scores(run, frames, run.settings.action_repeat)
    return {end: mean for end, mean in means.items() if end <= run.steps * run.settings.action_repeat}


def _mean_scores(run: LoggedRun, width: int, per_step: int = 1) -> dict[int, float]:
    """Return the mean score by the window's end. Both are counted in steps, times `per_step`."""
    totals = defaultdict[int, float](float)
    counts = Counter[int]()
    for step, score in run.column(EPISODES, "score"):
        end = math.ceil(step * per_step / width) * width
        totals[end] += score
        counts[end] += 1
    return {end: totals[end] / counts[end] for end in totals}


def layer_figures(runs: list[LoggedRun], column: str) -> list[Curve]:
    """Return a column of the layers' log. Of a long one, every so many rows will do."""
    curves = [_by_frames(run, run.curve(LAYERS, column)) for run in runs if column in run.columns(LAYERS)]
    logged = sorted({frames for curve in curves for frames in curve}, reverse=True)
    kept = logged[:: math.ceil(len(logged) / LAYER_POINTS) or 1]
    return [{frames: curve[frames] for frames in kept if frames in curve} for curve in curves]


def custom_figures(run: LoggedRun) -> dict[str, Curve]:
    """Return each figure of custom.csv by name, averaged in equal windows."""
    width = math.ceil(run.settings.steps / CUSTOM_POINTS)
    totals: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    counts = Counter[tuple[str, int]]()
    for step, value, name in run.labelled_column(CUSTOM, "value", "name"):
        end = math.ceil(step / width) * width
        totals[name][end] += value
        counts[name, end] += 1
    return {
        name: _by_frames(run, {end: total / counts[name, end] for end, total in windows.items()})
        for name, windows in totals.items()
    }


def what_is_counted(run: LoggedRun) -> str:
    return "steps" if run.settings.env else "frames"


def _by_frames(run: LoggedRun, by_step: dict[int, float]) -> Curve:
    frames_per_step = 1 if run.settings.env else run.settings.action_repeat
    return {step * frames_per_step: value for step, value in by_step.items()}
