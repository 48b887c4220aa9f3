"""`nature-dqn inspect FILE`."""

import argparse
import json

from nature_dqn.settings import GameSettings
from nature_dqn.storage.paths import user_path

from .flags import add_flags, given
from .hints import add_hint_flags, given_hints


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=user_path, metavar="FILE", help="Our weights, a legacy file or a run folder."
    )
    others = [name for name in GameSettings.names() if name not in ("game", "action_set", "colour")]
    add_flags(parser, GameSettings, without=others, title="The game, to name each output's button")
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> None:
    hints = given_hints(args)

    from nature_dqn.loading.inspection import as_text, inspected

    facts = inspected(args.file, hints, given(args, GameSettings))
    print(json.dumps(facts) if args.json else as_text(facts))
