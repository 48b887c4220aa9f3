"""`nature-dqn sweep`."""

import argparse
import json
import sys
from pathlib import Path

from nature_dqn.errors import InputError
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
    from nature_dqn.sweeps.grid import plan_runs
    from nature_dqn.sweeps.status import as_begun, status_of, status_table

    options = SweepOptions.of(given(args, SweepOptions))
    flags = {name: getattr(args, name) for name in ("games", "envs", "seeds") if name in args} | given(
        args, Settings
    )
    if not args.out and not args.dry_run:
        raise InputError("--out is missing: name the folder of the runs")
    runs = plan_runs(args.out or Path(), args.config or [], flags, given_hints(args), options.final_episodes)
    if options.index >= len(runs):
        raise InputError(f"index must be from 0 to {len(runs) - 1}, not {options.index}")
    if options.index >= 0:
        runs = [runs[options.index]]
    runs = [as_begun(run) for run in runs] if args.out else runs
    if args.dry_run:
        statuses = [status_of(run) for run in runs]
    else:
        from nature_dqn.sweeps.sweep import sweep

        try:
            statuses = sweep(runs, options)
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from the checkpoints.", file=sys.stderr)
            raise
    rows = [status._asdict() for status in statuses]
    print(json.dumps({"runs": rows}) if args.json else status_table(statuses, max(options.index, 0)))
    return int(not args.dry_run and any(status.state != "finished" for status in statuses))
