"""`nature-dqn resume RUN`."""

import argparse

from nature_dqn.settings import Settings
from nature_dqn.settings.changes import CHANGEABLE
from nature_dqn.settings.resolve import DECLARED, PART_SETTINGS
from nature_dqn.storage.paths import user_path

from .flags import add_flags, add_trust_flag, given
from .train import show_outcome


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=user_path, metavar="RUN", help="The run folder.")
    add_trust_flag(parser)
    title = "What may change. Left out, it stays as it is; --steps is the total"
    add_flags(parser, Settings, without=DECLARED.keys() - set(CHANGEABLE), title=title)
    title = "The run's own parts, if they have moved or are not trusted"
    add_flags(parser, Settings, without=DECLARED.keys() - set(PART_SETTINGS), title=title)


def run(args: argparse.Namespace) -> None:
    from nature_dqn.api.resuming import resume

    show_outcome(args, resume(args.run, trust=args.trust, **given(args, Settings)))
