"""`nature-dqn explain WEIGHTS_OR_RUN`."""

import argparse
import json

from nature_dqn.evaluation.options import NOT_FOR_EVALUATION
from nature_dqn.evaluation.protocol import Protocol
from nature_dqn.explanation.options import ExplainOptions
from nature_dqn.settings import GameSettings
from nature_dqn.storage.paths import user_path

from .flags import add_flags, add_trust_flag, given
from .hints import add_hint_flags, given_hints


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "weights", type=user_path, metavar="WEIGHTS_OR_RUN", help="Whatever `eval` takes, such as pong."
    )
    add_trust_flag(parser)
    add_flags(parser, ExplainOptions)
    add_flags(parser, Protocol, without=["episodes"])
    add_flags(parser, GameSettings, without=NOT_FOR_EVALUATION)
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> None:
    options = ExplainOptions.of(given(args, ExplainOptions))
    playing = given(args, Protocol) | given(args, GameSettings) | given_hints(args)

    from nature_dqn.explanation.explain import write_explanation

    page, *files = map(str, write_explanation(args.weights, options, playing, args.trust))
    print(json.dumps({"page": page, "files": files}) if args.json else page)
