"""Paths and helpers that many test files share."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from nature_dqn.settings import Settings
from nature_dqn.settings.declaration import unmet_need
from nature_dqn.settings.resolve import DECLARED, checked_values, chosen_values

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "nature_dqn"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or fork")
windows_only = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def signal_named(name):
    """Return the signal, or skip the test if this system cannot send it to another process."""
    if os.name != "posix" and name != "SIGKILL":
        pytest.skip(f"Windows cannot send {name}")
    return getattr(signal, name, signal.SIGTERM)  # on Windows, SIGTERM kills


def file_size_limit(size):
    """Return a `preexec_fn` that makes the disk seem full."""
    import resource

    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def run_command(*words, **options):
    """Run `nature-dqn` in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, encoding="utf-8", timeout=600, **options
    )


# A run that passes through every phase in a second or two. The nature network still fits 36x36.
SMALL = {
    "backend": "filter",
    "height": 36,
    "width": 36,
    "steps": 600,
    "learn_start": 100,
    "epsilon_start": 0.5,
    "batch_size": 8,
    "draw_size": 64,
    "validation_size": 20,
    "replay_size": 250,
    "target_every": 90,
    "eval_every": 250,
    "eval_steps": 300,
    "log_every": 50,
    "layers_every": 150,
    "save_every": 200,
}


def small(**changes):
    """Return SMALL with these changes, less those of its settings that they leave without effect."""
    settings = Settings(**chosen_values([SMALL, checked_values(changes)]))
    return {name: SMALL[name] for name in SMALL if not unmet_need(DECLARED[name], settings)} | changes


def slow_but(values, *quick):
    """Return the values as parameters, of which only `quick` run in the usual tier."""
    return [pytest.param(value, marks=() if value in quick else pytest.mark.slow) for value in values]


def flags(settings):
    return [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def outcome(folder):
    """Return what two equal runs share: their networks, and their logs without the times."""
    result = {path.name: path.read_bytes() for path in folder.glob("*.h5")}
    for path in folder.glob("*.csv"):
        rows = list(csv.DictReader(path.read_text().splitlines()))
        assert path.read_text().endswith("\n")
        result[path.name] = [{key: row[key] for key in row if key != "seconds"} for row in rows]
    assert "weights.h5" in result
    return result


def wait_for(condition, process=None, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.002)
