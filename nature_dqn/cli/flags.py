"""Flags made from declared settings."""

import argparse
import re
from collections.abc import Collection
from dataclasses import Field, fields
from typing import Any

from nature_dqn.settings.declaration import Declared, flag_name, flag_of
from nature_dqn.settings.groups import GROUPS
from nature_dqn.storage.paths import user_path


def add_flags(
    parser: argparse.ArgumentParser, group: type[Declared], without: Collection[str] = (), title: str = ""
) -> None:
    """Add a flag for each setting of `group`. Flags that the user leaves out stay out of the namespace.

    Under a `title` of its own the group is used in another way, so the help shows no defaults.
    """
    # Left alone, argparse takes -1e3 and -inf for flags.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")
    section = parser.add_argument_group(title or (group.__doc__ or "").rstrip("."))
    for declared in fields(group):
        if declared.name in without:
            continue
        text = declared.metadata["help"]
        if not title and declared.default not in ("", (), None):
            text += f" [{_as_typed(declared.default)}]"
        section.add_argument(
            flag_of(flag_name(declared)), default=argparse.SUPPRESS, help=text, **_form(declared)
        )


def _as_typed(value: object) -> object:
    if isinstance(value, bool):
        return "on" if value else "off"
    return value


def _form(declared: Field[Any]) -> dict[str, Any]:
    """Return how a flag takes its value."""
    if isinstance(declared.default, bool):
        return {"action": argparse.BooleanOptionalAction}
    if isinstance(declared.default, int | float):
        return {"metavar": "N"}
    if isinstance(declared.default, tuple):
        return {"metavar": "TEXT", "action": "append"}
    if declared.metadata.get("kind") == "keywords":
        return {"metavar": "NAME=VALUE,...", "action": _Joined}
    return {"metavar": "|".join(declared.metadata["choices"]) or declared.metadata.get("example", "TEXT")}


class _Joined(argparse.Action):
    """A flag that is given again adds to its earlier values."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, value: Any, flag: object = None
    ) -> None:
        earlier = getattr(namespace, self.dest, "")
        setattr(namespace, self.dest, f"{earlier}, {value}" if earlier else value)


def add_trust_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="store_true",
        help="Import the code that someone else's run names. It is remembered.",
    )


def given(args: argparse.Namespace, group: type[Declared]) -> dict[str, Any]:
    """Return the settings of `group` that the user typed."""
    flags = {declared.name: flag_name(declared) for declared in fields(group)}
    return {name: getattr(args, flag) for name, flag in flags.items() if flag in args}


def add_training_flags(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    parser.add_argument(
        "--config",
        type=user_path,
        action="append",
        metavar="TOML",
        help="Settings between the preset and the flags. Of several files, the later wins.",
    )
    add_trust_flag(parser)
    for group in GROUPS:
        add_flags(parser, group, without)
