"""From a part's text to the part. This is the only place where the user's code is imported."""

import inspect
import pkgutil
import sys
from functools import partial
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from nature_dqn.errors import InputError

from .fingerprint import fingerprint
from .literals import read_arguments, write_arguments
from .part import IMPORTABLE, Part, arguments_text
from .registered import registered_fingerprint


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
        module, _, name = text.partition(":")
        if not all(word.isidentifier() for word in module.strip().split(".")):
            raise ValueError("it must begin with a module's name, such as my_file for my_file.py")
        if setting == "env" and (not match or _is_registered_by(module, name)):
            import_module(module)  # that registers the ID
            return Part.as_recorded(name, text, registered_fingerprint(name) or fingerprint(name))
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
    part = Part(function, text.strip())
    if function is not definition and not Part(function).startswith("<"):
        # One spelling of the arguments, so that the command line and Python record the same.
        arguments = arguments_text(function)
        if inspect.isclass(definition) and not isinstance(function, partial):
            bound = inspect.signature(definition).bind(*positional, **keywords)
            bound.apply_defaults()
            if not _spells(arguments, bound.arguments):  # its constructor changes them
                arguments = f"({write_arguments(positional, keywords)})"
        part = Part.as_recorded(function, match["name"] + arguments, part.fingerprint)
    part.is_from_text = True
    return part


def _spells(arguments: str, values: dict[str, Any]) -> bool:
    return read_arguments(arguments[1:-1])[1] == values


def _is_registered_by(module: str, name: str) -> bool:
    """An ID without a version looks like a function's name."""
    import gymnasium

    if hasattr(import_module(module), name):
        return False
    return any(spec.name == name for spec in gymnasium.registry.values())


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
