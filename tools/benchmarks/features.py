"""Seconds that each feature takes, small and large, through the command and through Python."""

import shutil
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

import nature_dqn as dqn

from .rates import command

Measures = dict[str, Callable[[], float]]
_NUMBERS = count()


def seconds(work: Callable[..., object], *arguments: object, **keywords: object) -> Callable[[], float]:
    """Return a measure of one call. A function among the keywords is called for a fresh value each time."""

    def measure() -> float:
        values = {name: value() if callable(value) else value for name, value in keywords.items()}
        started = time.perf_counter()
        work(*arguments, **values)
        return time.perf_counter() - started

    return measure


def evaluation(game: str, scratch: Path) -> dict[str, Measures]:
    """Each row is measured on one thread and on two."""
    run = dqn.train(scratch / game, game=game, backend="filter", steps=1, quiet=True)
    periodic = {
        "game": game,
        "backend": "filter",
        "steps": 1,
        "learn_start": 0,
        "eval_every": 1,
        "eval_steps": 25_000,
    }
    rows = {
        "eval, 10 games": partial(seconds, command, "eval", run.folder, episodes=10),
        "evaluate, 2 games": partial(seconds, dqn.evaluate, run, episodes=2),
        "periodic, 25,000 steps": partial(
            seconds, command, "train", out=partial(_fresh, scratch), **periodic
        ),
    }
    return {name: {f"{n} thread": row(threads=n) for n in (1, 2)} for name, row in rows.items()}


def q_values(game: str, backend: str) -> Measures:
    """Milliseconds a call, on states of random play."""
    env, rng = dqn.make_env(game), np.random.default_rng(0)
    actions, states = len(env.game.actions), [env.reset(seed=1)[0]]
    while len(states) < 4096:
        state, _, terminated, *_ = env.step(int(rng.integers(actions)))
        states.append(env.reset()[0] if terminated else state)
    network, shuffled = dqn.create_learner(actions, backend=backend), rng.permutation(states)

    def measure(size: int) -> float:
        network.q_values(shuffled[:size])
        batches = [shuffled[start : start + size] for start in range(0, 4096, size)][:100]
        return 1000 * seconds(lambda: [network.q_values(batch) for batch in batches])() / len(batches)

    return {f"batch {size:,}, ms": partial(measure, size) for size in (1, 32, 1024)}


def others(game: str, scratch: Path) -> Measures:
    run = dqn.train(
        scratch / "runs" / "0", game=game, backend="filter", steps=3000, log_every=100, quiet=True
    ).folder
    for seed in range(2, 50):
        copy = shutil.copytree(run, run.with_name(str(seed)), ignore=shutil.ignore_patterns("checkpoint"))
        (copy / "settings.toml").write_text(
            (run / "settings.toml").read_text().replace("seed = 1", f"seed = {seed}")
        )
    fresh, caffe, data = partial(_fresh, scratch), scratch / "net.caffemodel.h5", scratch / "data"
    command("convert", run, caffe)
    search = {"game": game, "simulations": 10, "horizon": 10}
    command("uct", game=game, simulations=1, horizon=0, max_steps=500, episodes=4, out=data)
    one_update = {"game": game, "steps": 13, "learn_start": 8, "out": fresh}
    return {
        "train, to one update, filter": seconds(command, "train", backend="filter", **one_update),
        "train, to one update, keras": seconds(command, "train", backend="keras", **one_update),
        "load_network, ours": seconds(dqn.load_network, run / "weights.h5"),
        "load_network, Caffe's": seconds(dqn.load_network, caffe),
        "inspect, Caffe's": seconds(command, "inspect", caffe),
        "convert to Caffe's": seconds(lambda: command("convert", run, f"{fresh()}.caffemodel.h5")),
        "convert to .keras": seconds(lambda: command("convert", run, f"{fresh()}.keras")),
        "load_replay, 3,000 transitions": seconds(lambda: list(dqn.load_replay(run))),
        "uct, 50 moves, random rollouts": seconds(command, "uct", max_steps=50, **search),
        "uct, 50 moves, a network's": seconds(command, "uct", max_steps=50, rollout=run, **search),
        "imitate, 2 epochs of 2,000 steps": seconds(
            command, "imitate", data, epochs=2, out=lambda: f"{fresh()}.h5"
        ),
        "explain": seconds(command, "explain", run, out=fresh),
        "report, 1 run": seconds(command, "report", run, out=fresh),
        "report, 49 runs": seconds(command, "report", run.parent, out=fresh),
    }


def _fresh(scratch: Path) -> Path:
    return scratch / f"out-{next(_NUMBERS)}"
