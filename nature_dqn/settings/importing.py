"""Turns the names of parts into the parts, once it is known that their code may run."""

import copy
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any

from nature_dqn.parts import Part
from nature_dqn.parts.importing import import_part, remember, remember_network, remembered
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
        parts[setting] = (*parts.get(setting, ()), part) if setting == "callbacks" else part
    return parts


def _part(setting: str, text: str) -> Part:
    if isinstance(text, Part):
        part = text
    elif setting == "env" and text.startswith("<") and (known := remembered(text)):
        part = known
    else:
        if setting in KERAS_PARTS:  # the user's module imports Keras, which must start with our settings
            import_module("nature_dqn_backends.keras")
        part = import_part(setting, text)
    if setting == "env":
        remember(part)
    if setting == "network":
        remember_network(part)
    return part
