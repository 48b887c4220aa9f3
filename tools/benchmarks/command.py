"""Runs one suite of benchmarks, and prints its medians as a Markdown table."""

import argparse
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from nature_dqn.environments.atari.names import NATURE_GAMES, game_name
from nature_dqn.errors import InputError

from .suites import OURS, SUITES, Rows

GAMES = "pong,breakout,qbert,seaquest,ms_pacman,space_invaders,enduro,beam_rider"
PEERS = {"jax": "jax", "sb3": "stable_baselines3", "sbx": "sbx"}
# What holds Numba, XLA, oneDNN and PyTorch to the vectors that most laptops have.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}


def table(rows: Rows) -> str:
    def cell(repeats: list[float]) -> str:
        digits = ",.0f" if repeats and median(repeats) >= 20 else ".2f"
        spread = f" ({min(repeats):{digits}}–{max(repeats):{digits}})" if len(repeats) > 1 else ""
        return f"{median(repeats):{digits}}{spread}" if repeats else ""

    columns = list(next(iter(rows.values())))
    lines = [["", *columns], ["---"] * (1 + len(columns))]
    lines += [[name, *(cell(row.get(column, [])) for column in columns)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def main() -> None:
    listing = "\n".join(f"  {name:12} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"suites:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", nargs="?", default="train", choices=SUITES)
    parser.add_argument("--games", type=_words, default=GAMES, help="A list, or all. [%(default)s]")
    parser.add_argument("--backends", type=_words, default="filter,keras", help=f"Of {', '.join(OURS)}.")
    parser.add_argument("--presets", type=_words, default=[], help="For presets, cores, predict and profile.")
    installed = [peer for peer, module in PEERS.items() if find_spec(module)]
    parser.add_argument(
        "--peers", type=_words, default=installed, help="Of jax, sb3, and for control sbx. [those installed]"
    )
    parser.add_argument("--run", type=Path, nargs="+", default=[], help="Run folders, for the late suite.")
    parser.add_argument("--repeats", type=int, default=3, help="[%(default)s]")
    parser.add_argument(
        "--steps", type=int, default=1000, help="Timed steps of the slower programs. [%(default)s]"
    )
    parser.add_argument(
        "--untrained", action="store_true", help="Do not start from a shipped agent's weights."
    )
    parser.add_argument("--avx2", action="store_true", help="Hold every program that is started to AVX2.")
    parser.add_argument("--json", action="store_true", help="Print every measurement as JSON.")
    options = parser.parse_args()
    if unknown := {*options.backends} - {*OURS} | {*options.peers} - {*installed}:
        parser.error(f"{', '.join(unknown)}: unknown, or not installed (pip install '.[bench]')")
    if min(options.repeats, options.steps, len(options.games)) < 1:
        parser.error("--repeats, --steps and --games need at least one")
    if (options.suite == "late") != bool(options.run):
        parser.error("--run and the late suite go together")
    if options.suite == "train" and len(installed) < len(PEERS):
        print("Not all peers are installed: pip install '.[bench]'", file=sys.stderr)
    os.environ.update(AVX2 if options.avx2 else {})
    try:
        options.games = list(NATURE_GAMES if options.games == ["all"] else map(game_name, options.games))
        rows = SUITES[options.suite](options)
    except InputError as error:
        parser.error(str(error))
    print(json.dumps(rows) if options.json else table(rows))
