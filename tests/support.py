"""Paths and helpers that many test files share."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "nature_dqn"]


def run_command(*words, **options):
    """Run `nature-dqn` in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=600, **options
    )
