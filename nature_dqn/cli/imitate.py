"""`nature-dqn imitate DIR...`."""

import argparse
import json
import sys

from nature_dqn.planning.settings import ImitationSettings
from nature_dqn.storage.paths import user_path

from .flags import add_flags, given


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=user_path, metavar="DIR", help="Data sets from `uct --out`."
    )
    add_flags(parser, ImitationSettings)


def run(args: argparse.Namespace) -> None:
    settings = ImitationSettings(**given(args, ImitationSettings))
    from nature_dqn.console.progress import Progress
    from nature_dqn.planning.imitation import Imitation

    def say(line: str) -> None:
        print(line, file=sys.stderr if args.json else sys.stdout, flush=True)

    imitation = Imitation(args.folders, settings)
    epochs = []
    sizes = {
        name: {"games": len({entry.game_seed for entry in part}), "steps": sum(entry.steps for entry in part)}
        for name, part in (("training", imitation.training), ("held_out", imitation.held_out))
    }
    for name, size in sizes.items():
        say(f"{name.replace('_', ' ')}: {size['steps']:,} steps of {size['games']} games")
    if imitation.baseline is not None:
        say(f"Always guessing UCT's commonest action would be right in {imitation.baseline:.1%} of those.")
    elif settings.holdout:
        say("With only one game, none can be held out, so there is no accuracy.")
    with Progress(settings.epochs * imitation.states_per_epoch, unit="states") as progress:
        for epoch in imitation.epochs(progress.update):
            epochs.append(epoch._asdict())
            accuracy = "" if epoch.accuracy is None else f"  held-out accuracy {epoch.accuracy:.1%}"
            say(f"epoch {epoch.epoch:3}  loss {epoch.loss:.4f}{accuracy}")
    result = {"weights": settings.out, "accuracy": epoch.accuracy, "baseline": imitation.baseline}
    print(json.dumps(result | sizes | {"epochs": epochs}) if args.json else f"Wrote {settings.out}.")
