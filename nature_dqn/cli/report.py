"""`nature-dqn report RUN_OR_SWEEP...`."""

import argparse
import json

from nature_dqn.published.others import SOURCES
from nature_dqn.storage.paths import user_path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", type=user_path, nargs="+", metavar="RUN_OR_SWEEP", help="They may still be running."
    )
    parser.add_argument("--out", type=user_path, default="report", metavar="DIR", help="[%(default)s]")
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="SETTING=VALUES",
        help="Keep the runs with one of these values, as in game=pong,breakout. May be repeated.",
    )
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        nargs=2,
        metavar=("GROUP", "NAME"),
        help="Give a group another name. May be repeated.",
    )
    parser.add_argument(
        "--published",
        action="append",
        default=[],
        choices=[*SOURCES, "all"],
        metavar="SOURCE",
        help="Add another agent's curves to the 2015 program's: %(choices)s. May be repeated.",
    )


def run(args: argparse.Namespace) -> None:
    from nature_dqn.reports.report import write_report

    page, *files = map(str, write_report(args.paths, args.out, args.only, dict(args.label), args.published))
    print(json.dumps({"page": page, "files": files}) if args.json else page)
