"""What the replay costs in memory and in a checkpoint."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np
import psutil

from nature_dqn.agent.replay.frames import FrameStore
from nature_dqn.agent.replay.slots import SLOT
from nature_dqn.arrays import Bytes
from nature_dqn.environments.atari.game import Game
from nature_dqn.runs.checkpoint import Checkpoint
from nature_dqn.runs.folder import RunFolder
from nature_dqn.runs.run import Run
from nature_dqn.runs.training import Training
from nature_dqn.settings import Settings
from nature_dqn.settings.record import Record


def random_play(name: str) -> Iterator[Bytes]:
    game, rng = Game(name), np.random.default_rng(0)
    while True:
        step = game.step(int(rng.integers(len(game.actions))))
        yield step.observation
        if step.terminal:
            yield game.restart().observation


def megabytes_per_million(game: str, steps: int) -> float:
    store = FrameStore(steps, (84, 84))
    for observation in islice(random_play(game), steps):
        store.add(observation)
    return store.nbytes / steps + SLOT.itemsize


def checkpoint_costs(run: Path) -> dict[str, float]:
    """Load a run, and save it elsewhere: first all of it, then again with no new frames."""
    started, checkpoint = time.perf_counter(), Checkpoint(RunFolder(run))
    state = checkpoint.read_state()
    training = Training(Settings(**state["settings"]), checkpoint.read_network())
    loaded = Run(training, Record.from_stored(state["record"]))
    loaded.restore(checkpoint, state)
    frames, process = loaded.training.agent.replay.memory.frames, psutil.Process()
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
