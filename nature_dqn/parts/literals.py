"""Plain values, and arguments written as text: `0.1, size=(3, 3), name='small'`. No text is ever run."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

# JSON, TOML and shells spell these otherwise than Python does.
_WORDS = {"true": True, "false": False, "null": None, "none": None, "inf": float("inf")}
_UNREADABLE = SyntaxError, ValueError, TypeError, RecursionError, MemoryError


def plain(value: Any) -> Any:
    """Return `value` in Python's own numbers, text, lists, tuples and dictionaries, or raise a ValueError."""
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    if type(value) is dict:
        return {plain(key): plain(item) for key, item in value.items()}
    is_nan = type(value) is float and value != value
    if type(value) in (bool, int, float, str, type(None)) and not is_nan:
        return value
    raise ValueError(f"a {type(value).__name__} is not a plain value")


def is_plain(value: Any) -> bool:
    with suppress(ValueError, RecursionError):
        plain(value)
        return True
    return False


def write_arguments(positional: Sequence[Any], keywords: Mapping[str, Any]) -> str:
    words = [repr(plain(value)) for value in positional]
    words += [f"{name}={plain(keywords[name])!r}" for name in sorted(keywords)]
    return ", ".join(words)


def read_arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    """Return the positional and the keyword arguments, or raise a ValueError."""
    try:
        call = ast.parse(f"f({text})", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError
        keywords = {keyword.arg or "": _value(keyword.value) for keyword in call.keywords}
        if "" in keywords or len(keywords) < len(call.keywords):
            raise ValueError
        return [_value(argument) for argument in call.args], keywords
    except _UNREADABLE as error:
        raise ValueError(f"{text!r} is not a list of plain arguments") from error


def read_keywords(text: str) -> dict[str, Any]:
    """Read keywords as people type them: as Python's, as JSON, or as `map_name=8x8,is_slippery=false`."""
    text = text.strip()
    if text.startswith("{"):
        (keywords,), _ = read_arguments(text)
        return dict(keywords)
    with suppress(ValueError):
        positional, keywords = read_arguments(text)
        if not positional:
            return keywords
    pairs = [pair.partition("=") for pair in re.split(r"[,\s]\s*(?=\w+\s*=)", text)]
    keywords = {name.strip(): _value_or_word(value.strip(" ,")) for name, _, value in pairs}
    if len(keywords) < len(pairs) or not all(equals for _, equals, _ in pairs):
        raise ValueError(f"{text!r} does not give each name one value")
    return keywords


def _value_or_word(text: str) -> Any:
    with suppress(*_UNREADABLE):
        return _value(ast.parse(text, mode="eval").body)
    if not text or text[0] in "[({'\"" or "," in text:
        raise ValueError(f"cannot read the value {text!r}")
    return text


def _value(node: ast.expr) -> Any:
    return plain(ast.literal_eval(_BareWords().visit(node)))


class _BareWords(ast.NodeTransformer):
    """A shell eats quotes, so a bare word is text."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))
