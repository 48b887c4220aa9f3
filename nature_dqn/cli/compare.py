"""`nature-dqn compare`."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nature_dqn.errors import InputError, say
from nature_dqn.settings import Settings
from nature_dqn.settings.config import user_layers
from nature_dqn.settings.declaration import Declared, setting
from nature_dqn.storage.atomic import replacing
from nature_dqn.storage.paths import user_path

from .flags import add_flags, add_training_flags, given
from .hints import add_hint_flags, given_hints

if TYPE_CHECKING:
    from nature_dqn.comparison.verdict import Result

PLOT_FORMATS = (".png", ".pdf", ".svg")


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Declared):
    """The comparison."""

    updates: int = setting(50, "Updates to compare.", low=1)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [--original] [--game GAME] [--backend NAME] [--against KEY=VALUE] [options]"
    parser.epilog = (
        "--backend (here filter by default) is checked against keras. Unless they are given, learn_start is\n"
        "1000 and target_every 100. With --original it is checked against the 2015 program's log, to\n"
        "step 70,000 on Breakout and Pong and 60,000 elsewhere, or to --steps.\n"
        "The exit status is 0 if the two agree, and 1 if not."
    )
    parser.add_argument("--original", action="store_true", help="Repeat a logged run of the 2015 program.")
    parser.add_argument(
        "--log", type=user_path, metavar="CSV", help="Another such log, with the columns of ours."
    )
    parser.add_argument("--weights", metavar="FILE", help="Start from trained weights, ours or legacy.")
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="Change a setting on the keras side, or with --original in our run.",
    )
    parser.add_argument(
        "--plot", type=user_path, metavar="FILE", help="[compare-drift.png or compare-original.png]"
    )
    add_flags(parser, CompareSettings)
    add_training_flags(parser)
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> int:
    plot = args.plot or Path("compare-original.png" if args.original else "compare-drift.png")
    if plot.suffix.lower() not in PLOT_FORMATS or not plot.parent.is_dir():
        raise InputError(f"--plot must be a {', '.join(PLOT_FORMATS)} file in an existing folder, not {plot}")
    result = _against_the_log(args) if args.original else _against_keras(args)
    print(json.dumps(result.as_json() | {"plot": str(plot)}) if args.json else result.text())
    _save_plot(result, plot)
    say(f"The plot is {plot}")
    return 1 if result.failure else 0


def _save_plot(result: "Result", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    result.draw(figure)
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower())


def _against_the_log(args: argparse.Namespace) -> "Result":
    from nature_dqn.comparison.original import repeat_original
    from nature_dqn.comparison.plan import changes_in

    if args.weights or given(args, CompareSettings) or given_hints(args):
        raise InputError(
            "--original starts from the seed and goes to --steps: it takes no weights or --updates"
        )
    layers = user_layers(args.config, given(args, Settings))
    return repeat_original([*layers, changes_in(args.against)], args.log, args.trust)


def _against_keras(args: argparse.Namespace) -> "Result":
    from nature_dqn.comparison.plan import plan_sides

    if args.log:
        raise InputError("--log needs --original")
    updates = CompareSettings(**given(args, CompareSettings)).updates
    flags = given(args, Settings)
    if args.weights:
        flags["init"] = args.weights
    sides = plan_sides(user_layers(args.config, flags), args.against, given_hints(args), say, args.trust)

    from nature_dqn.comparison.compare import compare
    from nature_dqn.console.progress import Progress

    with Progress(updates, "updates") as progress:
        return compare(sides, updates, progress.update)
