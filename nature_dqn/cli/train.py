"""`nature-dqn train`."""

import argparse
import json
import textwrap
from typing import TYPE_CHECKING, Any

from nature_dqn.errors import say
from nature_dqn.settings import Settings
from nature_dqn.settings.config import Configs, user_layers
from nature_dqn.settings.presets import PRESETS
from nature_dqn.settings.record import to_toml
from nature_dqn.storage.paths import user_path

from .flags import add_training_flags, given
from .hints import add_hint_flags, given_hints

if TYPE_CHECKING:
    from nature_dqn.api.trained import Trained


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [--game GAME | --env ID] [--backend keras|filter] [--preset NAME] [--out DIR] [options]"
    )
    add_run_flags(parser)
    add_training_flags(parser)
    add_hint_flags(parser)
    presets = (f"{name:12} {preset.source}. {preset.differences}" for name, preset in PRESETS.items())
    listing = (textwrap.fill(line, 100, initial_indent="  ", subsequent_indent=" " * 15) for line in presets)
    parser.epilog = "presets (--dry-run shows their values):\n" + "\n".join(listing)


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=user_path, metavar="DIR", help="The run folder. [a new one in runs/]")
    parser.add_argument("--dry-run", action="store_true", help="Print the settings as TOML, and stop.")


def run(args: argparse.Namespace) -> None:
    train_or_show(args, args.config, given(args, Settings), given_hints(args))


def train_or_show(
    args: argparse.Namespace, config: Configs, flags: dict[str, Any], hints: dict[str, Any]
) -> None:
    from nature_dqn.api.start import plan_start
    from nature_dqn.api.training import train

    trust = getattr(args, "trust", False)  # the 2015 command line names no code
    if args.dry_run:
        settings, record, _ = plan_start(user_layers(config, flags), hints, say, trust=trust)
        print(json.dumps(settings.part(Settings)) if args.json else to_toml(settings, record).rstrip())
    else:
        show_outcome(args, train(args.out, config, hints, trust=trust, **flags))


def show_outcome(args: argparse.Namespace, outcome: "Trained") -> None:
    if args.json:
        print(json.dumps(outcome._asdict(), default=str))
