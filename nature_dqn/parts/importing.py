"""From a part's text to the part. This is the only place where the user's code is imported."""

import inspect
import pkgutil
import sys
from functools import partial
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from nature_dqn.errors import InputError

from .literals import read_arguments
from .part import IMPORTABLE, Part, arguments_text

# The environments that were handed in, by their text. A network can be played with them, and no import.
_in_this_process: dict[str, Part] = {}
# So can a model with the user's own layers. A notebook may give one name to several classes in turn, so these
# go by their text and their fingerprint.
_networks: dict[tuple[str, str], Part] = {}


def remember(part: Part, text: str = "") -> None:
    _in_this_process[text or str(part)] = part


def remembered(text: str) -> Part | None:
    return text if isinstance(text, Part) else _in_this_process.get(text)


def remember_network(part: Part) -> None:
    _networks[str(part), part.fingerprint] = part


def remembered_network(text: str, fingerprint: str) -> Part | None:
    return _networks.get((text, fingerprint))


def import_part(setting: str, text: str) -> Part:
    """Return the part that `text` names. The caller has made sure that the user trusts it."""
    advice = f"pass it from Python, as {setting}=..."
    if text.startswith("<"):
        raise InputError(f"{setting} {text} is a function that cannot be imported: {advice}")
    # As with `python -m`, the current folder is searched too.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    invalidate_caches()
    match = IMPORTABLE.fullmatch(text.strip())
    try:
        if setting == "env" and not match:  # module:ID, which importing the module registers
            import_module(text.partition(":")[0])
            return Part(text.partition(":")[2], text)
        if not match:
            raise ValueError("that is not how a part is named")
        positional, keywords = read_arguments(match["arguments"] or "")
        definition = pkgutil.resolve_name(match["name"])
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import {setting} {text} ({error}). Give module:function, or {advice}"
        ) from error
    if not callable(definition):
        raise InputError(f"{setting} {text} is not a function")
    function = _built(setting, text, definition, positional, keywords)
    # One spelling of the arguments, so that the command line and Python record the same.
    is_bound = function is not definition and not Part(function).startswith("<")
    return Part(function, match["name"] + arguments_text(function) if is_bound else text.strip())


def _built(setting: str, text: str, definition: Any, positional: list[Any], keywords: dict[str, Any]) -> Any:
    """A class gives an object. An environment's or a Keras model's is itself the function that makes one."""
    is_model = hasattr(definition, "trainable_weights")
    makes_object = inspect.isclass(definition) and setting != "env" and not is_model
    if not (makes_object or positional or keywords):
        return definition
    signature = inspect.signature(definition)
    try:
        (signature.bind if makes_object else signature.bind_partial)(*positional, **keywords)
    except TypeError as error:
        raise InputError(f"{setting} {text} has the wrong arguments: {error}") from error
    if makes_object:
        return definition(*positional, **keywords)
    return partial(definition, *positional, **keywords)
