"""Finds the runs that a report is about."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nature_dqn.environments.atari.names import game_name
from nature_dqn.errors import InputError
from nature_dqn.parts import names_code
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.settings.resolve import PART_SETTINGS, checked_values
from nature_dqn.storage.names import SETTINGS

_WITH_COMMAS = (
    "network",
    "action_set",
    "init",
    "name",
    "env_kwargs",
    *set(PART_SETTINGS) - {"env", "loss"},
)  # a comma in these is part of one value


def find_runs(paths: Sequence[Path], only: Sequence[str] = ()) -> list[LoggedRun]:
    """Return the runs in or under `paths` that meet every condition, such as `game=pong,breakout`."""
    wanted, folders = _wanted_values(only), dict[Path, Path]()
    for path in paths:
        found = sorted(file.parent for file in path.rglob(SETTINGS)) if path.is_dir() else []
        if not found:
            raise InputError(f"{path} is neither a run nor a sweep: there is no {SETTINGS} in or under it")
        folders |= {folder.resolve(): folder for folder in found}
    runs = [
        run
        for run in map(LoggedRun, folders.values())
        if all(getattr(run.settings, name) in values for name, values in wanted.items())
    ]
    if not runs:
        raise InputError(f"none of the {len(folders)} runs has {' and '.join(only)}")
    return runs


def _wanted_values(conditions: Sequence[str]) -> dict[str, list[Any]]:
    wanted = defaultdict(list)
    for condition in conditions:
        key, equals, text = map(str.strip, condition.partition("="))
        if not equals:
            raise InputError(f"--only takes SETTING=VALUE, such as game=pong, not {condition!r}")
        is_one_value = key.replace("-", "_") in _WITH_COMMAS or (key == "loss" and names_code(text))
        for word in [text] if is_one_value else text.split(","):
            [(name, value)] = checked_values({key: word.strip()}).items()
            wanted[name].append(game_name(value) if name == "game" else value)
    return wanted
