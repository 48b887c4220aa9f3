"""The user's own functions in a run: how they are recorded as text, and found again."""

import inspect
import pkgutil
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from nature_dqn.errors import InputError

Function = Callable[..., Any]


class Part(str):
    """A function's name, which carries the function for as long as this process lasts.

    The name is `module:function` if importing that gives this very function, and else in angle brackets.
    """

    function: Function

    def __new__(cls, function: Function) -> Self:
        named = _definition(function)
        name = f"{named.__module__ or 'builtins'}:{named.__qualname__}"
        found: object = sys.modules.get(named.__module__)
        for attribute in named.__qualname__.split("."):
            found = getattr(found, attribute, None)
        part = super().__new__(cls, name if found is function else f"<{name}>")
        part.function = function
        return part

    def renamed(self, name: str) -> Self:
        part = str.__new__(type(self), name)
        part.function = self.function
        return part

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def is_function_name(text: str) -> bool:
    return text.startswith("<") or bool(re.fullmatch(r"[\w.]+:[\w.]+", text))


def load_part(setting: str, text: str) -> Function:
    """Return the function that a setting names. As with `python -m`, the current folder is searched too."""
    if isinstance(text, Part):
        return text.function
    advice = f"pass it from Python, as {setting}=..."
    if text.startswith("<"):
        raise InputError(f"{setting} {text} is a function that cannot be imported: {advice}")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function: Function = pkgutil.resolve_name(text)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import {setting} {text} ({error}). Give module:function, or {advice}"
        ) from error
    if not callable(function):
        raise InputError(f"{setting} {text} is not a function")
    return function


def fingerprint(function: Function) -> str:
    """Return a checksum of the function's source, and of the plain values that are bound to it."""
    bound = [*function.args, *function.keywords.values()] if isinstance(function, partial) else []
    source = ""
    with suppress(OSError, TypeError):  # a function that was typed at a prompt has no source
        source = inspect.getsource(_definition(function))
    plain = [value for value in bound if isinstance(value, int | float | str)]
    return f"{zlib.crc32(f'{source}{plain}'.encode()):08x}"


def _definition(function: Function) -> Any:
    if isinstance(function, partial):
        return _definition(function.func)
    return function if hasattr(function, "__qualname__") else type(function)
