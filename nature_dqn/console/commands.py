"""Commands that we print for the user to copy, quoted for the shells of their system."""

import os
import re
import shlex

ON_WINDOWS = os.name == "nt"

_PLAIN = re.compile(r"[\w.:/\\+-]+")
# What each of Windows' shells still reads between double quotes.
_READ_BY_CMD = re.compile("%.*%")
_READ_BY_POWERSHELL = re.compile("[$`“”„]")
_SINGLE_QUOTES = re.compile("['‘’‚‛]")  # to PowerShell


def command(*words: object) -> str:
    """Return `nature-dqn` with these words. On Windows they hold no double quote, as no path can."""
    texts = ["nature-dqn", *map(str, words)]
    if not ON_WINDOWS:
        return shlex.join(texts)
    for_both = " ".join(map(_double_quoted, texts))
    for_powershell = " ".join(map(_single_quoted, texts))
    if _READ_BY_CMD.search(for_both):
        return f"{for_powershell} in PowerShell"
    if _READ_BY_POWERSHELL.search(for_both):
        return f"{for_both} in cmd.exe, or {for_powershell} in PowerShell"
    return for_both


def _double_quoted(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    last_backslashes = word[len(word.rstrip("\\")) :]  # unless doubled, they would escape the quote
    return f'"{word}{last_backslashes}"'


def _single_quoted(word: str) -> str:
    if _PLAIN.fullmatch(word):
        return word
    return "'" + _SINGLE_QUOTES.sub(r"\g<0>\g<0>", word) + "'"
