"""Errors that commands show as a short message, without a traceback."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache

from nature_dqn.console.synonyms import SYNONYMS


class InputError(ValueError):
    """A flag, setting or file is wrong. Commands exit with status 2."""


class RunError(RuntimeError):
    """Work that began with good input cannot go on. Commands exit with status 1."""


def say(line: str) -> None:
    """Tell the user something that is no part of a result."""
    print(line, file=sys.stderr)


say_once = cache(say)


def printable(text: object) -> str:
    """Escape the control characters in text from a file, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" for the known word that others call so, or else the closest, or nothing."""
    spellings = {name.lstrip("-").replace("-", "_"): name for name in known}
    name = word.lstrip("-").replace("-", "_")
    # A word of the field is no slip of the finger: where gamma has no meaning, it does not mean game.
    synonyms = [ours for other, ours in SYNONYMS if other == name.lower()]
    meant = synonyms or get_close_matches(name, spellings, n=1, cutoff=0.7)
    close = [spellings[match] for match in meant if match in spellings]
    return f" Did you mean {close[0]}?" if close else ""
