"""Turns the names of parts into the parts, once it is known that their code may run."""

import copy
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.parts import Part
from nature_dqn.parts.importing import import_part
from nature_dqn.parts.memory import as_handed_in, is_unchanged, remember, remembered
from nature_dqn.parts.rebuilding import require_as_described
from nature_dqn.parts.trust import Origin

from .groups import KERAS_PARTS
from .record import named_code
from .resolve import PART_SETTINGS, FromRun, Layer, layered


def with_parts_imported(
    layers: Sequence[Layer], trust: bool, only: Collection[str] = tuple(PART_SETTINGS)
) -> list[Layer]:
    """Return the layers with parts for names. A name that a later layer replaces is not imported."""
    final = layered(*layers)
    imported = [copy.copy(layer) for layer in layers]
    for place, layer in enumerate(imported):
        later = {name for other in layers[place + 1 :] for name in other}
        in_force = {
            name: value
            for name, value in layer.items()
            if name in only and name not in later and final[name] == value
        }
        layer.update(parts_of(in_force, layer.origin if isinstance(layer, FromRun) else None, trust))
    return imported


def parts_of(values: Layer, origin: Origin | None, trust: bool) -> Layer:
    """Return those of the values that name code, imported. Without an `origin`, the user has named it."""
    named = list(named_code(values))
    if origin:
        # A name in angle brackets is never imported, so it needs no trust.
        importable = [pair for pair in named if not isinstance(pair[1], Part) and not pair[1].startswith("<")]
        origin.require_trust(importable, trust)
    parts: dict[str, Any] = {}
    for setting, text in named:
        part = _part(setting, text)
        if origin and part.is_from_text:
            require_as_described(setting, part, origin.objects)
        parts[setting] = (*parts.get(setting, ()), part) if setting == "callbacks" else part
    return parts


def _part(setting: str, text: str) -> Part:
    if isinstance(text, Part):
        part = as_handed_in(text) if setting == "env" else text
    elif setting == "env" and text.startswith("<") and (known := remembered(text)):
        if not is_unchanged(known):
            raise InputError(
                f"env {text} has changed since the run, or a value that it reads has: pass it as env=..."
            )
        part = known
    else:
        if setting in KERAS_PARTS:  # the user's module imports Keras, which must start with our settings
            import_module("nature_dqn_backends.keras")
        part = import_part(setting, text)
    if setting in ("env", "network"):
        remember(part)
    return part
