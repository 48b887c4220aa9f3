"""Single measurements of whole programs, each in a process of its own."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nature_dqn.environments.atari.game import Game
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.storage.names import PROGRESS

from . import peers

WARM_UP = 2_000


def output(*words: object) -> str:
    result = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{result.stderr[-2000:]}")
    return result.stdout


def command(name: str, *paths: object, **settings: object) -> str:
    flags = [_flag(key.replace("_", "-"), value) for key, value in settings.items()]
    return output("-m", "nature_dqn", name, *paths, "--json", *flags)


def _flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={value}"


def _logged_rate(run: Path, after: int) -> float:
    seconds = LoggedRun(run).curve(PROGRESS, "seconds")
    first, last = min(step for step in seconds if step >= after), max(seconds)
    return (last - first) / (seconds[last] - seconds[first])


def peer_rate(peer: str, game: str, steps: int) -> float:
    return float(output(peers.__file__, peer, game, WARM_UP, steps).split()[-1])


def train_rate(steps: int, **settings: object) -> float:
    """Steps/s of `train` while it learns, from its log. Only the warm-up and ε differ from a real run's."""
    start = WARM_UP + peers.SETTLING
    schedule = {"learn_start": WARM_UP, "epsilon_start": 0.1, "epsilon_end": 0.1, "log_every": 100}
    schedule |= {"eval_every": 0}
    with TemporaryDirectory() as out:
        command("train", steps=start + max(steps, 100), out=out, **schedule, **settings)
        return _logged_rate(Path(out), start)


def resumed_rate(run: Path, steps: int) -> float:
    start = LoggedRun(run).steps + peers.SETTLING
    with TemporaryDirectory() as out:
        copy = shutil.copytree(run, Path(out, "run"))
        command("resume", copy, steps=start + steps, threads=0, log_every=100, eval_every=0)
        return _logged_rate(copy, start)


def two_runs_rate(steps: int, **settings: object) -> float:
    """Steps/s of two runs side by side, with one thread each: the most that two cores could give one run."""
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(lambda _: train_rate(steps, threads=1, **settings), range(2)))


def uct_rate(game: str, steps: int, workers: int) -> float:
    """Frames/s with the default search."""
    result = json.loads(command("uct", game=game, max_steps=steps, episodes=workers, workers=workers))
    return float(result["frames"] / result["seconds"])


def bare_emulator_rate(game: str, frames: int) -> float:
    played = Game(game)
    ale = played.emulator.ale
    actions = np.random.default_rng(0).choice(played.actions, 100).repeat(4).tolist()
    start, started = ale.cloneState(), time.perf_counter()
    for _ in range(frames // len(actions)):  # the same stretch of the game that a search sees
        ale.restoreState(start)
        for action in actions:
            ale.act(action)
    return frames // len(actions) * len(actions) / (time.perf_counter() - started)
