"""Each suite measures its contenders in turn, several times over, and returns every measurement."""

import argparse
import math
import os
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
from . import memory, parts, rates, scaling

Row = dict[str, list[float]]  # each column's repeats
Rows = dict[str, Row]
Options = argparse.Namespace

EXAMPLES = Path(__file__).parents[2] / "examples"

# With the factor on --steps that makes each take about as long.
OURS: dict[str, tuple[int, dict[str, object]]] = {
    "filter": (4, {"backend": "filter"}),
    "filter-1-thread": (2, {"backend": "filter", "threads": 1}),
    "keras": (1, {"backend": "keras"}),
    # Run it from the repository's root, with --untrained: a shipped agent is not a Keras model.
    "keras-own-model": (1, {"network": "tools.benchmarks.own_model:nature"}),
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
    return {
        peer: partial(rates.peer_rate, peer, game, options.steps) for peer in options.peers if peer != "sbx"
    }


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
            interleaved(game, _peers(game, options) | ours, options.repeats), list(_peers(game, options))
        )
    ratios = [name for name in rows[options.games[0]] if name.endswith("×")]
    means = {name: [geometric_mean(median(row[name]) for row in rows.values())] for name in ratios}
    return rows | ({"geometric mean": means} if means and len(rows) > 1 else {})


def cores(options: Options) -> Rows:
    """What a second core adds to one run, beside what it adds by running another."""
    rows = {}
    for game, preset in product(options.games, options.presets or ["nature"]):
        settings = _start(game, options) if preset == "nature" else {"game": game, "preset": preset}
        settings["backend"] = "filter"
        measures = {
            f"{n} thread": partial(rates.train_rate, 2 * n * options.steps, threads=n, **settings)
            for n in (1, 2)
        }
        measures["2 runs"] = partial(rates.two_runs_rate, 2 * options.steps, **settings)
        row = interleaved(game, measures, options.repeats)
        ratios = {f"{name} / 1": _ratio(row, name, "1 thread") for name in ("2 thread", "2 runs")}
        rows[f"{game}, {preset}"] = row | ratios
    return rows


def predict(options: Options) -> Rows:
    """An update's work and its longest serial chain on one thread, and what more cores could give."""
    rows = {}
    for game, preset in product(options.games, options.presets or ["nature"]):
        cycle = scaling.measure_cycle(game, preset, 2 * options.steps)
        row = {"work, ms": [cycle.work], "chain, %": [100 * cycle.chain(math.inf) / cycle.work]}
        rows[f"{game}, {preset}"] = row | {f"{count} cores": [cycle.gain(count)] for count in (2, 4, 8)}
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
    """Steps/s of the control preset, beside Stable-Baselines3 and SBX with the same settings."""
    rows = {}
    steps = 6 * options.steps
    for env in ("CartPole-v1", "Acrobot-v1"):
        libraries = [peer for peer in options.peers if peer != "jax"]
        peers = {peer: partial(rates.peer_rate, f"{peer}-control", env, steps) for peer in libraries}
        ours = {"filter": partial(rates.train_rate, 3 * steps, env=env, preset="control")}
        rows[env] = with_ratios(interleaved(env, peers | ours, options.repeats), list(peers))
    return rows


def ideas(options: Options) -> Rows:
    """Steps/s with each part, with masks, on grids and with layer normalization, beside the plain run's."""
    os.environ["PYTHONPATH"] = str(EXAMPLES)
    atari: dict[str, object] = {"game": options.games[0], "backend": "filter"}
    taxi: dict[str, object] = {"env": "Taxi-v4", "preset": "control"}
    # The run, the change to it, and the factor on --steps.
    cases: dict[str, tuple[dict[str, object], dict[str, object], int]] = {
        "policy": (atari, {"policy": "boltzmann:boltzmann"}, 2),
        "reward_rule": (atari, {"reward_rule": "count_bonus:CountBonus"}, 2),
        "transform": (atari, {"transform": "random_shift:random_shift"}, 2),
        "target_rule": (atari, {"target_rule": "munchausen:munchausen"}, 2),
        "callbacks": (atari, {"callbacks": "shrink_and_perturb:ShrinkAndPerturb"}, 2),
        "ln": (atari, {"network": "32x8/4p1ln,64x4/2ln,64x3ln,512ln"}, 2),
        "Taxi's mask": (taxi | {"action_mask": False}, {"action_mask": True}, 10),
        "MinAtar, on two threads": ({"config": EXAMPLES / "minatar.toml", "threads": 1}, {"threads": 2}, 5),
    }
    rows = {}
    for name, (plain, change, factor) in cases.items():
        measures = {
            "without": partial(rates.train_rate, factor * options.steps, **plain),
            "with": partial(rates.train_rate, factor * options.steps, **plain | change),
        }
        row = interleaved(name, measures, options.repeats)
        rows[name] = row | {"ratio": _ratio(row, "with", "without")}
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
        rows[run.name] = with_ratios(interleaved(run.name, measures, options.repeats), list(measures)[:-1])
        rows[run.name] |= {name: [cost] for name, cost in memory.checkpoint_costs(run).items()}
    return rows


def profile(options: Options) -> Rows:
    """Milliseconds in each part of an update and its steps, on one thread of the filter backend."""
    rows = {}
    for game, preset in product(options.games, options.presets or ["nature"]):
        training = parts.training_of(game, preset=preset, threads=1, learn_start=2_000)
        times = parts.time_in_each(training, 2 * options.steps)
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


_TRAINING = train, late, cores, predict, presets, control, ideas, profile, prioritized, replay
SUITES = {suite.__name__: suite for suite in (*_TRAINING, evaluation, q_values, features, uct)}
