"""`nature-dqn sweep`."""

import argparse
import json
import sys

from nature_dqn.settings import Settings
from nature_dqn.storage.paths import user_path
from nature_dqn.sweeps.options import SweepOptions

from .flags import add_flags, add_training_flags, given
from .hints import add_hint_flags, given_hints


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --games pong,breakout|all --seeds 1,2,3 --out DIR [--grid TOML] [options]"
    parser.epilog = "Run the same command again to go on: it skips finished runs, and resumes the others."
    parser.add_argument(
        "--games", default=argparse.SUPPRESS, help="A list; or all (the paper's 49), atari57 or atari100k."
    )
    parser.add_argument("--envs", default=argparse.SUPPRESS, help="Instead, a list of Gymnasium IDs.")
    parser.add_argument("--seeds", default=argparse.SUPPRESS, help="A list.")
    parser.add_argument("--out", type=user_path, metavar="DIR", help="The folder of the runs.")
    parser.add_argument(
        "--grid",
        dest="config",
        action="append",
        type=user_path,
        metavar="TOML",
        help="As --config: a list in it is an axis of the grid.",
    )
    parser.add_argument("--dry-run", action="store_true", help="List the runs and their state, and stop.")
    add_flags(parser, SweepOptions)
    add_training_flags(parser)
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> int:
    from nature_dqn.api.sweeping import sweep

    keywords = {name: getattr(args, name) for name in ("games", "envs", "seeds") if name in args}
    keywords |= given(args, Settings) | given(args, SweepOptions)
    try:
        statuses = sweep(
            args.out, args.config, hints=given_hints(args), dry_run=args.dry_run, trust=args.trust, **keywords
        )
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the checkpoints.", file=sys.stderr)
        raise
    print(json.dumps({"runs": [status._asdict() for status in statuses]}) if args.json else statuses)
    is_done = args.dry_run or all(status.state == "finished" for status in statuses)
    return 0 if is_done else 1
