"""Each suite measures its contenders in turn, several times over, and returns every measurement."""

import argparse
import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from nature_dqn.loading import shipped_agent
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.settings.presets import PRESETS

from . import features as timed
from . import memory, parts, rates

Row = dict[str, list[float]]  # each column's repeats
Rows = dict[str, Row]
Options = argparse.Namespace

# With the factor on --steps that makes each take about as long.
OURS: dict[str, tuple[int, dict[str, object]]] = {
    "filter": (4, {"backend": "filter"}),
    "filter-1-thread": (2, {"backend": "filter", "threads": 1}),
    "keras": (1, {"backend": "keras"}),
}


def interleaved(title: str, measures: Mapping[str, Callable[[], float]], repeats: int) -> Row:
    row: Row = {name: [] for name in measures}
    for repeat in range(repeats):
        for name in list(measures)[:: -1 if repeat % 2 else 1]:
            row[name].append(measures[name]())
            print(f"{title}, {name}: {row[name][-1]:,.1f}", file=sys.stderr)
    return row


def with_ratios(row: Row, rivals: list[str]) -> Row:
    """Within each repeat, divide by the fastest rival."""
    best = [max(repeat) for repeat in zip(*(row[rival] for rival in rivals), strict=True)]
    ours = [name for name in row if name not in rivals and rivals]
    return row | {
        f"{name} ×": [own / rival for own, rival in zip(row[name], best, strict=True)] for name in ours
    }


def _peers(game: str, options: Options) -> dict[str, Callable[[], float]]:
    return {peer: partial(rates.peer_rate, peer, game, options.steps) for peer in options.peers}


def _ratio(row: Row, top: str, bottom: str) -> list[float]:
    return [above / below for above, below in zip(row[top], row[bottom], strict=True)]


def _start(game: str, options: Options) -> dict[str, object]:
    """A trained network plays a more varied game, which is what a real run spends its time on."""
    trained = None if options.untrained else shipped_agent(game)
    return {"game": game} | ({"init": trained} if trained else {})


def train(options: Options) -> Rows:
    """Steps/s of the train command while it learns, and ratios to the faster peer."""
    rows = {}
    for game in options.games:
        ours = {
            name: partial(
                rates.train_rate, OURS[name][0] * options.steps, **OURS[name][1], **_start(game, options)
            )
            for name in options.backends
        }
        rows[game] = with_ratios(
            interleaved(game, _peers(game, options) | ours, options.repeats), options.peers
        )
    ratios = [name for name in rows[options.games[0]] if name.endswith("×")]
    means = {name: [geometric_mean(median(row[name]) for row in rows.values())] for name in ratios}
    return rows | ({"geometric mean": means} if means and len(rows) > 1 else {})


def cores(options: Options) -> Rows:
    """What a second core adds to one run, beside what it adds by running another."""
    rows = {}
    for game in options.games:
        settings = {"backend": "filter"} | _start(game, options)
        measures = {
            f"{n} thread": partial(rates.train_rate, 2 * n * options.steps, threads=n, **settings)
            for n in (1, 2)
        }
        measures["2 runs"] = partial(rates.two_runs_rate, 2 * options.steps, **settings)
        row = interleaved(game, measures, options.repeats)
        rows[game] = row | {f"{name} / 1": _ratio(row, name, "1 thread") for name in ("2 thread", "2 runs")}
    return rows


def presets(options: Options) -> Rows:
    """Steps/s of each Atari preset on the first game, with the filter backend."""
    measures = {
        preset: partial(
            rates.train_rate, options.steps, game=options.games[0], preset=preset, backend="filter"
        )
        for preset in ("nature", *(options.presets or PRESETS))
        if preset != "control"
    }
    row = interleaved("filter", measures, options.repeats)
    return {preset: {"steps/s": row[preset], "of nature's": _ratio(row, preset, "nature")} for preset in row}


def control(options: Options) -> Rows:
    """Steps/s of the control preset, beside Stable-Baselines3 with the same settings."""
    rows, steps = {}, 6 * options.steps
    for env in ("CartPole-v1", "Acrobot-v1"):
        peers = {"sb3": partial(rates.peer_rate, "sb3-control", env, steps)} if "sb3" in options.peers else {}
        ours = {"filter": partial(rates.train_rate, 2 * steps, env=env, preset="control")}
        rows[env] = with_ratios(interleaved(env, peers | ours, options.repeats), list(peers))
    return rows


def evaluation(options: Options) -> Rows:
    """Seconds of evaluation on the first game, on one thread and two."""
    with TemporaryDirectory() as scratch:
        tasks = timed.evaluation(options.games[0], Path(scratch))
        rows = {name: interleaved(name, measures, options.repeats) for name, measures in tasks.items()}
    return {name: row | {"gain": _ratio(row, "1 thread", "2 thread")} for name, row in rows.items()}


def q_values(options: Options) -> Rows:
    """Milliseconds of `q_values` on the first game's states."""
    return {
        name: interleaved(name, timed.q_values(options.games[0], name), options.repeats)
        for name in ("filter", "keras")
    }


def features(options: Options) -> Rows:
    """Seconds of starting, loading, converting, planning and reporting, on the first game."""
    with TemporaryDirectory() as scratch:
        row = interleaved("features", timed.others(options.games[0], Path(scratch)), options.repeats)
    return {name: {"seconds": repeats} for name, repeats in row.items()}


def late(options: Options) -> Rows:
    """Steps/s on resuming each --run, and what its checkpoint costs."""
    rows = {}
    for run in options.run:
        measures = _peers(LoggedRun(run).settings.game, options)
        measures["resumed"] = partial(rates.resumed_rate, run, 4 * options.steps)
        rows[run.name] = with_ratios(interleaved(run.name, measures, options.repeats), options.peers)
        rows[run.name] |= {name: [cost] for name, cost in memory.checkpoint_costs(run).items()}
    return rows


def profile(options: Options) -> Rows:
    """Milliseconds in each part of an update and its steps, on one thread of the filter backend."""
    rows = {}
    for game, preset in product(options.games, options.presets or ["nature"]):
        times = parts.time_in_each(game, preset, 2 * options.steps)
        rows[f"{game}, {preset}"] = {part: [time] for part, time in times.items()}
    return rows


def prioritized(options: Options) -> Rows:
    """The share of the time that priorities take, with a full replay."""
    measure = partial(parts.prioritized_share, options.games[0], 2 * options.steps)
    return {options.games[0]: interleaved("prioritized", {"% of the time": measure}, options.repeats)}


def replay(options: Options) -> Rows:
    """The size of a full replay under random play."""
    return {game: {"MB": [memory.megabytes_per_million(game, options.steps)]} for game in options.games}


def uct(options: Options) -> Rows:
    """Frames/s of the search, beside those of a bare emulator."""
    rows = {}
    for game in options.games:
        measures = {
            "bare": partial(rates.bare_emulator_rate, game, 40_000),
            "1 worker": partial(rates.uct_rate, game, 2, 1),
            "2 workers": partial(rates.uct_rate, game, 2, 2),
        }
        row = interleaved(game, measures, options.repeats)
        pairs = {"1 worker / bare": ("1 worker", "bare"), "2 workers / 1": ("2 workers", "1 worker")}
        rows[game] = row | {name: _ratio(row, *pair) for name, pair in pairs.items()}
    return rows


_TRAINING = train, late, cores, presets, control, profile, prioritized, replay
SUITES = {suite.__name__: suite for suite in (*_TRAINING, evaluation, q_values, features, uct)}
