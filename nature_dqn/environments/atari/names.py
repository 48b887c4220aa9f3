"""The names of games and action sets. Quick to import: nothing here starts an emulator."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import roms_setup
from nature_dqn.errors import InputError, say_once, suggestion
from nature_dqn.settings import GameSettings
from nature_dqn.storage.csv_files import read_rows

G = TypeVar("G", bound=GameSettings)

FRAMES_PER_SECOND = 60
NOOP = 0
FIRE = 1
_DIRECTIONS = ("UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT")
ACTION_MEANINGS = ("NOOP", "FIRE", *_DIRECTIONS, *(f"{direction}FIRE" for direction in _DIRECTIONS))


def _read_action_sets() -> dict[str, dict[str, list[int]]]:
    action_sets = {}
    for row in read_rows(Path(__file__).with_name("action_sets.csv")):
        game = row.cells.pop("game")
        action_sets[game] = {name: list(map(int, cell.split())) for name, cell in row.cells.items() if cell}
    return action_sets


# For each game, its minimal sets as far as they are known: "2015", "ale" and "atari-py".
ACTION_SETS = _read_action_sets()
GAMES = tuple(ACTION_SETS)
NATURE_GAMES = tuple(game for game, sets in ACTION_SETS.items() if "2015" in sets)

_GYM_DECORATION = re.compile(r"^(ale_py:)?ale/|(noframeskip|deterministic)?-v\d$|\.bin$")
_SPELLINGS = {game.replace("_", ""): game for game in GAMES} | {
    "montezumasrevenge": "montezuma_revenge",
    "upanddown": "up_n_down",
}


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", _GYM_DECORATION.sub("", name.strip().lower()))


def is_game_name(name: str) -> bool:
    """Whether `game_name` knows it. ./pong and pong/ are paths, though ALE/Pong-v5 is a name."""
    return _letters(name) in _SPELLINGS and "/" not in name.strip().lower().removeprefix("ale/")


def game_name(name: str) -> str:
    """Return ale-py's name for Breakout, BreakoutNoFrameskip-v4, ALE/Breakout-v5, Ms. Pac-Man, ..."""
    letters = _letters(name)
    if letters not in _SPELLINGS:
        raise InputError(
            f"game {name!r} is unknown.{suggestion(letters, GAMES)} `nature-dqn roms list` names them all."
        )
    if flags := _gym_rules(name.strip().lower()):
        say_once(f"Only the game is taken from {name}. For that version's rules too, add {' '.join(flags)}.")
    return _SPELLINGS[letters]


def _gym_rules(name: str) -> list[str]:
    """Return the flags for what a Gym name's version changes."""
    flags = []
    if name.endswith(("-v0", "-v5")):
        flags.append("--sticky-actions 0.25")
    if name.endswith(("-v0", "-v4")) and not re.search("noframeskip|deterministic", name):
        flags.append("--random-repeat")
    return flags


def action_numbers(game: str, action_set: str) -> list[int]:
    """Return the ALE actions that `action_set` names in `game`."""
    known = ACTION_SETS[game_name(game)]
    named = {"2015": known["ale"], "full": list(range(len(ACTION_MEANINGS)))} | known
    name = action_set.strip().lower()
    if name in named:
        return list(named[name])
    if name == "atari-py":
        raise InputError(f"action_set atari-py is not known for {game}: give ale, or ALE action numbers")
    numbers = listed_actions(name, dict(enumerate(ACTION_MEANINGS)))
    if not numbers:
        raise InputError(
            "action_set must be 2015, ale, atari-py, full, buttons such as FIRE,RIGHT,LEFT, or "
            f"numbers from 0 to 17 such as 0,3,4, not {action_set!r}.{suggestion(name, [*named, 'atari-py'])}"
        )
    return numbers


def listed_actions(text: str, buttons: dict[int, str]) -> list[int]:
    """Return the actions that `text` lists by button or by number. If one is unknown, return []."""
    known = {word: number for number, button in buttons.items() for word in (str(number), button)}
    words = text.upper().strip("[]").replace(",", " ").split()
    if not all(word in known for word in words):
        return []
    numbers = [known[word] for word in words]
    if len(set(numbers)) < len(numbers):
        raise InputError(f"action_set names an action twice: {text}")
    return numbers


def buttons_of(numbers: Iterable[int]) -> list[str]:
    return [ACTION_MEANINGS[number] for number in numbers]


def action_set_name(game: str, numbers: list[int]) -> str:
    """Return the first name of this set, or else its numbers."""
    names = (name for name in (*ACTION_SETS[game], "full") if action_numbers(game, name) == numbers)
    return next(names, ",".join(map(str, numbers)))


def unused_actions(game: str, action_set: str) -> str | None:
    """Return a warning if a list holds actions that the game does not use, as Gym's indices may."""
    sets = ACTION_SETS[game_name(game)]
    numbers = action_numbers(game, action_set)
    unused = [number for number in numbers if not any(number in known for known in sets.values())]
    if not unused or len(numbers) == len(ACTION_MEANINGS):
        return None
    usual = sets["ale"]
    warning = (
        f"Action set {action_set} is {','.join(buttons_of(numbers))}, but {game} does not use "
        f"{','.join(buttons_of(unused))}. Its buttons are {','.join(buttons_of(usual))}, which ALE "
        f"numbers {usual}."
    )
    if max(numbers) < len(usual) and re.search(r"\d", action_set):
        meant = ",".join(buttons_of(usual[index] for index in numbers))
        warning += f" If you meant Gym's indices, pass --action-set {meant}."
    return warning


def find_rom(game: str) -> roms_setup.Rom:
    try:
        return roms_setup.find(game)
    except roms_setup.RomError as error:
        raise InputError(f"{error}. `nature-dqn roms import FOLDER` installs a good copy.") from error


def canonical(settings: G) -> G:
    """Check the game, its ROM and the action set, and return the settings with ale-py's name for the game."""
    game = game_name(settings.game)
    action_numbers(game, settings.action_set)
    find_rom(game)
    return replace(settings, game=game)


def explicit(settings: GameSettings) -> GameSettings:
    """Return the canonical game settings alone, with the action set as numbers."""
    numbers = ",".join(map(str, action_numbers(settings.game, settings.action_set)))
    return canonical(replace(GameSettings(**settings.part(GameSettings)), action_set=numbers))
