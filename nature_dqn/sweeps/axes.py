"""Reads a sweep's settings, in which a list is an axis of the grid."""

from collections.abc import Mapping
from typing import Any

from nature_dqn.environments.atari.names import NATURE_GAMES, game_name
from nature_dqn.errors import InputError
from nature_dqn.published import rows_of
from nature_dqn.settings.resolve import Layer, checked_values

GAME_SETS = {
    "all": NATURE_GAMES,
    "atari57": [row["game"] for row in rows_of("atari57_scores.csv")],
    "atari100k": [row["game"] for row in rows_of("atari57_scores.csv") if row["in_atari100k"] == "1"],
}
VARIANTS = "variants"
_PLURALS = {"games": "game", "envs": "env", "seeds": "seed", "presets": "preset"}


def checked_grid(values: Mapping[str, Any]) -> Layer:
    """Return the settings under their own names. Only an axis is a list."""
    result: Layer = {}
    for key, value in values.items():
        name = _PLURALS.get(key, key.replace("-", "_"))
        if name in result:
            raise InputError(f"{name} is set twice")
        if key in _PLURALS and isinstance(value, str):
            value = [word.strip() for word in value.split(",") if word.strip()]
        if name == VARIANTS:
            result[name] = _variants(value)
        elif isinstance(value, list) and not _is_one_value(name, value):
            result[name] = _axis(name, value)
        else:
            result |= checked_values({name: value})
    return result


def _is_one_value(name: str, listed: list[Any]) -> bool:
    if name == "callbacks":
        return not any(isinstance(item, list | tuple) for item in listed)
    if name == "replay_from":  # demonstrations, unless they are paths
        return not all(isinstance(item, str) or hasattr(item, "__fspath__") for item in listed)
    return name in ("action_set", "network") and set(map(type, listed)) == {int}


def _axis(name: str, listed: list[Any]) -> list[Any]:
    values = [checked_values({name: value})[name] for value in listed]
    if not values:
        raise InputError(f"the list for {name} is empty")
    if name == "game":
        values = [game for word in values for game in GAME_SETS.get(word.lower()) or [game_name(word)]]
    return list(dict.fromkeys(values))


def _variants(given: Any) -> dict[str, Layer]:
    is_table = isinstance(given, Mapping) and all(isinstance(each, Mapping) for each in given.values())
    if not is_table or not given or not all(isinstance(name, str) and name for name in given):
        raise InputError(
            'variants must give each name its settings, as in {"plain": {}, "deep": {"n_step": 5}}'
        )
    variants = {name: checked_grid(settings) for name, settings in given.items()}
    for name, settings in variants.items():
        if taken := settings.keys() & {VARIANTS, "name"}:
            raise InputError(f"variant {name} cannot set {taken.pop()}")
    return variants
