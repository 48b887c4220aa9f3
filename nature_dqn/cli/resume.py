"""`nature-dqn resume RUN`."""

import argparse
from dataclasses import fields

from nature_dqn.api.training import CHANGEABLE, resume
from nature_dqn.settings import Settings
from nature_dqn.storage.paths import user_path

from .flags import add_flags, given
from .train import show_outcome


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=user_path, metavar="RUN", help="The run folder.")
    fixed = [field.name for field in fields(Settings) if field.name not in CHANGEABLE]
    add_flags(
        parser,
        Settings,
        without=fixed,
        title="What may change. Left out, it stays as it is; --steps is the total",
    )


def run(args: argparse.Namespace) -> None:
    show_outcome(args, resume(args.run, **given(args, Settings)))
