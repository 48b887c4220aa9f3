"""A setting is declared once. Its flag, help, TOML key and validation come from that declaration."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, Self, TypeVar

from nature_dqn.errors import InputError, suggestion
from nature_dqn.parts import Part, names_code
from nature_dqn.parts.literals import read_keywords, write_arguments
from nature_dqn.storage.paths import user_path

T = TypeVar("T")

_NUMBER = re.compile(r"([+-]?(?:(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?|inf))([kKM]?)")
_SUFFIXES = {"": 1, "k": 1_000, "K": 1_000, "M": 1_000_000}
_TRUTHS = {"true": True, "false": False}
LARGEST_INTEGER = 2**62
DEMONSTRATIONS = "<demonstrations>"  # what a run records of episodes that were handed in
# Among the values that a setting needs, these stand for any name of ours, and for any function of the user's.
BUILT_IN = "built in"
OWN = "your own"


def setting(
    default: T,
    help: str,
    *,
    choices: Sequence[str] = (),
    low: float = 0,
    high: float = LARGEST_INTEGER,
    positive: bool = False,
    kind: Literal["text", "path", "part", "name or part", "environment", "episodes", "keywords"] = "text",
    needs: Mapping[str, bool | Sequence[str]] | None = None,
) -> T:
    """Declare a dataclass field. A number lies in `low`..`high`; if `positive`, it is not 0 either.

    `needs` says when the setting has an effect: for each other setting, on, off, or the values that will do.
    """
    metadata = {
        "help": help,
        "choices": choices,
        "low": low,
        "high": high,
        "positive": positive,
        "kind": kind,
        "needs": needs or {},
    }
    return field(default=default, metadata=metadata)


def threads_setting() -> int:
    """Declare `threads`, which every command that runs a network has."""
    return setting(0, "CPU threads. 0: one for each core.", high=4096)


def network_code_setting() -> str:
    """Declare `network` for a command that opens a stored one."""
    return setting(
        "", "The module:function of a Keras model with your own layers, if it must be given.", kind="part"
    )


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
    if isinstance(declared.default, tuple):
        return _parts(declared, value)
    if isinstance(declared.default, str):
        return _READERS[declared.metadata["kind"]](declared, value)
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
    name = declared.name
    choices = declared.metadata["choices"]
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be text, not {value!r}")
    text = os.fspath(value)
    if not choices or text == declared.default:
        return str(text)
    choice = text.strip().lower()
    if choice not in choices:
        raise InputError(
            f"{name} must be one of {', '.join(choices)}, not {text!r}.{suggestion(choice, choices)}"
        )
    return str(choice)


def _path(declared: Field[Any], value: object) -> str:
    text = _text(declared, value)
    return str(user_path(text)) if text.startswith("~") else text


def _part(declared: Field[Any], value: object) -> str:
    """A part, or its name."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if not callable(value):
        raise InputError(f"{declared.name} must be text or a function, not {value!r}")
    return Part(value)


def _name_or_part(declared: Field[Any], value: object) -> str:
    """The name of something built in, or else a part."""
    if hasattr(value, "trainable_weights") and not isinstance(value, type):
        raise InputError(
            f"{declared.name} must be a function that makes the model, not the model itself: "
            "the target network needs a second one."
        )
    if callable(value) or (isinstance(value, str) and names_code(value)):
        return _part(declared, value)
    return _text(declared, value)


def _parts(declared: Field[Any], value: object) -> tuple[str, ...]:
    parts = [value] if isinstance(value, str) else value or []
    if not isinstance(parts, list | tuple) or not all(isinstance(p, str) or callable(p) for p in parts):
        raise InputError(f"{declared.name} must be a list of functions")
    return tuple(_part(declared, part) for part in parts if part != "")


def _environment(declared: Field[Any], value: object) -> str:
    """An ID, a function that makes the environment, or the environment itself."""
    is_instance = hasattr(value, "step") and hasattr(value, "reset") and not isinstance(value, type)
    return Part(value) if is_instance else _part(declared, value)


def _episodes(declared: Field[Any], value: object) -> str:
    """A run's folder, or demonstrations."""
    if isinstance(value, Part):
        return value
    if isinstance(value, str | os.PathLike):
        return _path(declared, value)
    if not isinstance(value, Iterable) or isinstance(value, Mapping):
        raise InputError(f"{declared.name} must be a run or a list of episodes, not a {type(value).__name__}")
    return Part.as_recorded(value, DEMONSTRATIONS, "")


def _keywords(declared: Field[Any], value: object) -> str:
    """A dictionary, held as text in one spelling."""
    try:
        words = " ".join(value) if isinstance(value, list) else value
        keywords = read_keywords(words) if isinstance(words, str) else words or {}
        if not isinstance(keywords, Mapping) or not all(name.isidentifier() for name in keywords):
            raise ValueError("it does not name each value")
        return write_arguments([], keywords)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{declared.name} must be plain values by name, such as map_name=8x8,is_slippery=false: {error}. "
            "For other values, pass a function that makes the environment."
        ) from error


_READERS = {
    "text": _text,
    "path": _path,
    "part": _part,
    "name or part": _name_or_part,
    "environment": _environment,
    "episodes": _episodes,
    "keywords": _keywords,
}


def _bounded(declared: Field[Any], value: object) -> float:
    name = declared.name
    low, high = declared.metadata["low"], declared.metadata["high"]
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
        if not hasattr(settings, name):  # it belongs to another group
            continue
        value = getattr(settings, name)
        if isinstance(wanted, bool):
            if bool(value) != wanted:
                return f"{declared.name} has no effect {'without' if wanted else 'with'} {name}"
        elif value not in wanted and (OWN if names_code(value) else BUILT_IN) not in wanted:
            return f"{declared.name} has no effect unless {name} is {' or '.join(wanted)}, and it is {value}"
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
