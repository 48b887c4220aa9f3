"""A setting is declared once. Its flag, help, TOML key and validation come from that declaration."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, Self, TypeVar

from nature_dqn.errors import InputError, suggestion
from nature_dqn.parts import Part
from nature_dqn.storage.paths import user_path

T = TypeVar("T")

_NUMBER = re.compile(r"([+-]?(?:(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?|inf))([kKM]?)")
_SUFFIXES = {"": 1, "k": 1_000, "K": 1_000, "M": 1_000_000}
_TRUTHS = {"true": True, "false": False}
LARGEST_INTEGER = 2**62


def setting(
    default: T,
    help: str,
    *,
    choices: Sequence[str] = (),
    low: float = 0,
    high: float = LARGEST_INTEGER,
    positive: bool = False,
    kind: Literal["text", "path", "function"] = "text",
    needs: Mapping[str, bool | Sequence[str]] | None = None,
) -> T:
    """Declare a dataclass field. A number lies in `low`..`high`; if `positive`, it is not 0 either.

    `needs` says when the setting has an effect: for each other setting, on, off, or the values that will do.
    """
    metadata = {"help": help, "choices": choices, "low": low, "high": high, "positive": positive}
    metadata |= {"kind": kind, "needs": needs or {}}
    return field(default=default, metadata=metadata)


def threads_setting() -> int:
    """Declare `threads`, which every command that runs a network has."""
    return setting(0, "CPU threads. 0: one for each core.", high=4096)


def optional(
    help: str,
    example: str = "",
    parse: Callable[[Any], Any] = str,
    choices: Sequence[str] = (),
    flag: str = "",
) -> Any:
    """Declare a field that is None unless it is given.

    `parse` raises a ValueError for what is unlike `example`.
    `flag` names the flag where the field's own name would give another setting's.
    """
    metadata = {
        "help": help,
        "example": example,
        "parse": parse,
        "choices": choices,
        "flag": flag,
        "needs": {},
    }
    return field(default=None, metadata=metadata)


def flag_name(declared: Field[Any]) -> str:
    return str(declared.metadata.get("flag") or declared.name)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_number(name: str, value: object) -> Decimal:
    """Read a number, or text such as `1e6`, `1_000_000`, `250k` or `50M`."""
    is_number_or_text = isinstance(value, Real | str) and not isinstance(value, bool)
    match = _NUMBER.fullmatch(str(value).strip()) if is_number_or_text else None
    if match is None:
        raise InputError(f"{name} must be a number such as 0.5, 1e6, 1_000_000, 250k or 50M, not {value!r}")
    return Decimal(match[1]) * _SUFFIXES[match[2]]


def checked(declared: Field[Any], value: object) -> Any:
    """Return `value` as the declared type, or say what is wrong with it."""
    if declared.default is None:
        return None if value is None else _parsed(declared, value)
    if isinstance(declared.default, bool):
        return _truth(declared.name, value)
    if isinstance(declared.default, str):
        return _text(declared, value)
    return _bounded(declared, value)


def _parsed(declared: Field[Any], value: object) -> Any:
    choices = declared.metadata["choices"]
    with suppress(ValueError, TypeError, ArithmeticError):
        if not choices or value in choices:
            return declared.metadata["parse"](value)
    wanted = " or ".join(choices) or f"like {declared.metadata['example']}"
    raise InputError(f"{declared.name} ({flag_of(flag_name(declared))}) must be {wanted}, not {value!r}")


def _truth(name: str, value: object) -> bool:
    truth = _TRUTHS.get(str(value).strip().lower())
    if truth is None:
        raise InputError(f"{name} must be true or false, not {value!r}")
    return truth


def _text(declared: Field[Any], value: object) -> str:
    name, choices = declared.name, declared.metadata["choices"]
    if declared.metadata["kind"] == "function" and (callable(value) or isinstance(value, Part)):
        return value if isinstance(value, Part) else Part(value)
    if not isinstance(value, str | os.PathLike):
        kinds = "text or a function" if declared.metadata["kind"] == "function" else "text"
        raise InputError(f"{name} must be {kinds}, not {value!r}")
    text = os.fspath(value)
    if not choices:
        return str(user_path(text)) if declared.metadata["kind"] == "path" and text[:1] == "~" else text
    choice = text.strip().lower()
    if choice not in choices:
        raise InputError(
            f"{name} must be one of {', '.join(choices)}, not {text!r}.{suggestion(choice, choices)}"
        )
    return choice


def _bounded(declared: Field[Any], value: object) -> float:
    name, low, high = declared.name, declared.metadata["low"], declared.metadata["high"]
    number = parse_number(name, value)
    if declared.metadata["positive"] and float(number) <= 0:
        raise InputError(f"{name} must be above 0, not {value}")
    if float(number) < low:
        raise InputError(f"{name} must be at least {low:g}, not {value}")
    if float(number) > high:
        raise InputError(f"{name} must be at most {high:g}, not {value}")
    if isinstance(declared.default, float):
        return float(number)
    if number != math.floor(number):
        raise InputError(f"{name} must be a whole number, not {value}")
    return int(number)


def unmet_need(declared: Field[Any], settings: "Declared") -> str | None:
    """Say why a setting has no effect among these settings, if it has none."""
    for name, wanted in declared.metadata["needs"].items():
        value = getattr(settings, name, wanted)
        if isinstance(wanted, bool) and bool(value) != wanted:
            return f"{declared.name} has no effect {'without' if wanted else 'with'} {name}"
        if not isinstance(wanted, bool) and value is not wanted and value not in wanted:
            return f"{declared.name} has no effect unless {name} is {' or '.join(wanted)}"
    return None


@dataclass(frozen=True, kw_only=True)
class Declared:
    """Frozen settings that convert and check their values when they are made."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            object.__setattr__(self, declared.name, checked(declared, getattr(self, declared.name)))

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Make the settings from a user's choices, each of which must be known and take effect."""
        declarations = {declared.name: declared for declared in fields(cls)}
        for name in given.keys() - declarations.keys():
            raise InputError(f"{name} is not a setting here.{suggestion(name, declarations)}")
        settings = cls(**given)
        for name in given:
            if reason := unmet_need(declarations[name], settings):
                raise InputError(reason)
        return settings

    @classmethod
    def names(cls) -> list[str]:
        return [declared.name for declared in fields(cls)]

    def part(self, group: type["Declared"]) -> dict[str, Any]:
        """Return the values of one group of these settings."""
        return {declared.name: getattr(self, declared.name) for declared in fields(group)}


def require(holds: bool, message: str) -> None:
    """Refuse an impossible combination of settings."""
    if not holds:
        raise InputError(message)
