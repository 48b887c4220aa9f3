"""Errors that commands show as a short message, without a traceback."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A flag, setting or file is wrong. Commands exit with status 2."""


class RunError(RuntimeError):
    """Work that began with good input cannot go on. Commands exit with status 1."""


def say(line: str) -> None:
    """Tell the user something that is no part of a result."""
    print(line, file=sys.stderr)


def printable(text: object) -> str:
    """Escape the control characters in text from a file, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" for the closest known word, or nothing."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
