"""A part as a setting's value: the text that a run records, which carries the part itself in this process."""

import inspect
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

from nature_dqn.errors import InputError

from .fingerprint import fingerprint
from .literals import is_plain, write_arguments

Function = Callable[..., Any]

IMPORTABLE = re.compile(r"(?P<name>[\w.]+:[\w.]+)\s*(?:\((?P<arguments>.*)\))?", re.DOTALL)
LONGEST_ARGUMENTS = 1_000  # characters; longer ones are data, and only the fingerprint covers them


class Part(str):
    """The text is `module:name(plain arguments)` if that builds the part again.

    Otherwise it is in angle brackets and ends in the fingerprint, as in `<__main__:<lambda> 1a2b3c4d>`.
    """

    function: Any
    fingerprint: str  # of its code and values when it was handed in
    is_from_text = False  # whether we built it from its text

    def __new__(cls, function: Any, text: str = "") -> Self:
        checksum = fingerprint(function)
        part = super().__new__(cls, text or _text(function, checksum))
        part.function = function
        part.fingerprint = checksum
        return part

    @classmethod
    def as_recorded(cls, function: Any, text: str, checksum: str, is_from_text: bool = False) -> Self:
        """Return a part whose text and fingerprint are known already."""
        part = super().__new__(cls, text)
        part.function = function
        part.fingerprint = checksum
        part.is_from_text = is_from_text
        return part

    @property
    def saves_state(self) -> bool:
        return saves_state(self.function)

    def unsaved_fingerprint(self) -> str:
        """Return the fingerprint, as it is now, of all that a checkpoint does not hold."""
        if not self.saves_state:
            return fingerprint(self.function)
        return fingerprint(_taken_apart(self.function).definition, re.sub(r" \w{8}>$", "", self))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def names_code(text: str) -> bool:
    """Whether a setting's text stands for the user's code. So does an environment's `module:ID`."""
    return text.startswith("<") or ":" in text


def short_name(text: str) -> str:
    """Return `rule(alpha=0.1)` for `module:rule(alpha=0.1)`."""
    if text.startswith("<"):
        text = re.sub(r"( \w{8})?>$", "", text)  # version 0.2 wrote no fingerprint there
    return re.sub(r"^<?[\w.]+:(?:[\w.<>]*<locals>\.)?", "", text)


def bare_name(text: str) -> str:
    """Return `rule` for `module:rule(alpha=0.1)`."""
    return short_name(text).partition("(")[0]


def function_of(setting: str, text: str) -> Any:
    """Return the part itself. Nothing is imported here, so text from a file can run no code by mistake."""
    if not isinstance(text, Part):
        raise InputError(f"{setting} {text} has not been imported: pass it as {setting}=...")
    return text.function


def method_of(function: Any, name: str) -> Function | None:
    """Return a part's further method, such as `state`, also through a `partial` or a bound method."""
    while isinstance(function, partial):
        function = function.func
    method = getattr(getattr(function, "__self__", function), name, None)
    return method if callable(method) else None


def saves_state(function: Any) -> bool:
    return all(method_of(function, name) for name in ("state", "restore"))


class _Pieces(NamedTuple):
    definition: Any  # a function or a class
    positional: list[Any]
    keywords: dict[str, Any]
    is_whole: bool  # calling or binding the definition with these arguments gives the part


def _taken_apart(function: Any) -> _Pieces:
    if isinstance(function, partial):
        inner = _taken_apart(function.func)
        is_whole = inner.definition is function.func
        return _Pieces(inner.definition, list(function.args), inner.keywords | function.keywords, is_whole)
    if hasattr(function, "__qualname__"):
        return _Pieces(function, [], {}, True)
    return _of_instance(function)


def _of_instance(instance: Any) -> _Pieces:
    """An object's arguments are the attributes that are named like its constructor's parameters."""
    if hasattr(type(instance), "unwrapped"):  # an environment goes by the one within its wrappers
        instance = instance.unwrapped
    try:
        parameters = list(inspect.signature(type(instance)).parameters)
    except ValueError:  # a class of compiled code
        return _Pieces(type(instance), [], {}, False)
    keywords = {}
    for name in parameters:
        for attribute in (f"_{name}", name):
            if hasattr(instance, attribute):
                keywords[name] = getattr(instance, attribute)
    return _Pieces(type(instance), [], keywords, callable(instance) and len(keywords) == len(parameters))


def arguments_text(function: Any) -> str:
    """Return those of a part's arguments that are plain, in brackets, or nothing if there are none."""
    _, positional, keywords, _ = _taken_apart(function)
    text = write_arguments(
        list(filter(_is_short, positional)),
        {name: value for name, value in keywords.items() if _is_short(value)},
    )
    return f"({text})" if text else ""


def _is_short(value: Any) -> bool:
    return is_plain(value) and len(repr(value)) <= LONGEST_ARGUMENTS


def _text(function: Any, checksum: str) -> str:
    definition, positional, keywords, is_whole = _taken_apart(function)
    module = getattr(definition, "__module__", None) or "builtins"
    text = f"{module}:{definition.__qualname__}{arguments_text(function)}"
    found: object = sys.modules.get(module)
    for attribute in definition.__qualname__.split("."):
        found = getattr(found, attribute, None)
    if found is definition and is_whole and all(map(_is_short, [*positional, *keywords.values()])):
        return text
    return f"<{text} {checksum}>"
