"""`nature-dqn roms list|verify|import`."""

import argparse
import json

import roms_setup
from nature_dqn.environments.atari.names import ACTION_MEANINGS, ACTION_SETS, GAMES, game_name
from nature_dqn.errors import InputError
from nature_dqn.storage.paths import user_path

_SETS = "2015", "ale", "atari-py"


def configure(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(required=True, metavar="list|verify|import")
    for name, task, summary in (
        ("list", _list, "Show each game's action sets."),
        ("verify", _verify, "Check each ROM against its known checksum."),
        ("import", _import, "Copy the known ROMs out of a folder or zip archive."),
    ):
        subparser = tasks.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(task=task)
        if name == "import":
            subparser.add_argument("source", type=user_path, metavar="FOLDER_OR_ZIP")
        else:
            subparser.add_argument("games", nargs="*", metavar="GAME", help="[all]")


def run(args: argparse.Namespace) -> None:
    args.task(args)


def _games(args: argparse.Namespace) -> list[str]:
    return list(dict.fromkeys(map(game_name, args.games or GAMES)))


def _list(args: argparse.Namespace) -> None:
    sets = {game: {name: ACTION_SETS[game].get(name) for name in _SETS} for game in _games(args)}
    if args.json:
        rows = [
            {"game": game, "rom": str(roms_setup.locate(game)), "action_sets": sets[game]} for game in sets
        ]
        print(json.dumps(rows))
        return
    from rich.console import Console
    from rich.table import Table

    table = Table("game", *_SETS, box=None, pad_edge=False)
    for game, known in sets.items():
        table.add_row(game, *map(_cell, known.values()))
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 110  # a line for each game
    console.print(table)
    print("\n-: not known. A game without a 2015 set is not among the paper's 49, and plays ale's.")
    console.print(", ".join(f"{number}={meaning}" for number, meaning in enumerate(ACTION_MEANINGS)))


def _cell(actions: list[int] | None) -> str:
    if actions is None:
        return "-"
    return "full" if len(actions) == len(ACTION_MEANINGS) else " ".join(map(str, actions))


def _verify(args: argparse.Namespace) -> None:
    games, faults = _games(args), {}
    for game in games:
        try:
            roms_setup.find(game)
        except roms_setup.RomError as error:
            faults[game] = str(error)
    if args.json:
        print(json.dumps({"good": [game for game in games if game not in faults], "bad": faults}))
    else:
        print(f"{len(games) - len(faults)} of {len(games)} ROMs are good.")
    if faults:
        raise InputError(
            "\n".join([*faults.values(), "`nature-dqn roms import FOLDER` installs good copies."])
        )


def _import(args: argparse.Namespace) -> None:
    try:
        imported = roms_setup.import_roms(args.source)
    except roms_setup.RomError as error:
        raise InputError(str(error)) from error
    if args.json:
        print(json.dumps(imported._asdict(), default=str))
        return
    # repr, because the names in an archive may hold terminal escapes
    for game, source in imported.sources.items():
        print(f"{game:18} {source!r}")
    for fault in imported.unreadable:
        print(f"could not read {fault!r}")
    print(f"Imported {len(imported.sources)} into {imported.folder}; {imported.unknown} files were unknown.")
