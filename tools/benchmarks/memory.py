"""What the replay costs: in memory, in a checkpoint and in prioritized sampling."""

import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

from nature_dqn.agent.learner import create_learner
from nature_dqn.arrays import Bytes
from nature_dqn.atari.game import Game
from nature_dqn.replay.frames import FrameStore
from nature_dqn.replay.memory import SLOT, End
from nature_dqn.replay.prioritized import PrioritizedSampler
from nature_dqn.runs.checkpoint import Checkpoint
from nature_dqn.runs.folder import RunFolder
from nature_dqn.runs.run import Run
from nature_dqn.runs.training import Training
from nature_dqn.settings import Settings


def _random_play(name: str) -> Iterator[Bytes]:
    game, rng = Game(name), np.random.default_rng(0)
    while True:
        step = game.step(int(rng.integers(len(game.actions))))
        yield step.observation
        if step.terminal:
            yield game.restart().observation


def megabytes_per_million(game: str, steps: int) -> float:
    store = FrameStore(steps, (84, 84))
    for observation in islice(_random_play(game), steps):
        store.add(observation)
    return store.nbytes / steps + SLOT.itemsize


def checkpoint_costs(run: Path) -> dict[str, float]:
    """Load a run, and save it elsewhere: first all of it, then again with no new frames."""
    started, checkpoint = time.perf_counter(), Checkpoint(RunFolder(run))
    state = checkpoint.read_state()
    loaded = Run(RunFolder(run), Settings(**state["settings"]), checkpoint.read_network(), checkpoint)
    loaded.restore(state, print)
    frames, process = loaded.training.agent.memory.frames, psutil.Process()
    costs = {"replay, MB": frames.nbytes / 1e6, "load, s": time.perf_counter() - started}
    del state
    sizes, done = [process.memory_info().rss], Event()

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    with TemporaryDirectory() as out:
        copy = Checkpoint(RunFolder(Path(out)))
        copy.begin(loaded.training.model())
        Thread(target=watch, daemon=True).start()
        for name in ("save all, s", "save again, s"):
            started = time.perf_counter()
            copy.save({"training": loaded.training.state()}, frames.sealed)
            costs[name] = time.perf_counter() - started
        done.set()
    return costs | {"process, MB": sizes[0] / 1e6, "more while saving, MB": (max(sizes) - sizes[0]) / 1e6}


def prioritized_share(game: str, steps: int) -> float:
    """Return the percentage of training time that goes into the priorities, with a full replay."""
    settings: dict[str, Any] = {"game": game, "learn_start": 0, "epsilon_start": 0.1, "validation_size": 0}
    played = Game(game)
    training = Training(
        played, create_learner(len(played.actions), backend="filter", prioritized=True, **settings)
    )
    for observation in islice(cycle(islice(_random_play(game), 5_000)), training.settings.replay_size):
        training.agent.memory.add(observation, 0, 0, End.NO)
    for _ in range(200):
        training.step()
    spent: list[float] = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started, result = time.perf_counter(), method(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return call

    methods = {name: timed(getattr(PrioritizedSampler, name)) for name in ("next_batches", "learned")}
    with patch.multiple(PrioritizedSampler, **methods):  # type: ignore[call-overload]
        started = time.perf_counter()
        for _ in range(steps):
            training.step()
        return 100 * sum(spent) / (time.perf_counter() - started)
