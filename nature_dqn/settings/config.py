"""Settings files: a list of choices that someone wrote, or the settings.toml of a run."""

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from nature_dqn.errors import InputError
from nature_dqn.parts.trust import Origin
from nature_dqn.storage.names import PROGRESS, SETTINGS, STATE, WEIGHTS
from nature_dqn.storage.paths import StrPath, user_path

from . import released
from .groups import Settings
from .record import KEY, Record, checksum
from .resolve import (
    EarlierChoices,
    EarlierDefaults,
    FromRun,
    Layer,
    checked_values,
    chosen_values,
    entailed,
    refuse_ineffective,
)

Configs = StrPath | Sequence[StrPath] | None

LARGEST_TOML = 1 << 20
# If one of these changes, so may the defaults.
_DECIDE_THE_DEFAULTS = "preset", "env", "env_kwargs", "observation", "channel_axis"


class RunConfig(NamedTuple):
    """A run's settings, perhaps edited since."""

    unedited: Layer
    edits: Layer
    record: Record
    origin: Origin | None


Config = Layer | RunConfig


def resolve(config: Configs = None, **overrides: Any) -> Settings:
    """Return the settings that the preset, the TOML files `config` and `overrides` give, in that order."""
    layers = user_layers(config, overrides)
    settings = Settings(**chosen_values(layers))
    refuse_ineffective(layers, settings)
    return settings


def user_layers(config: Configs, overrides: Mapping[str, Any]) -> list[Layer]:
    return layers_of([*map(read_config, config_paths(config)), checked_values(overrides)])


def config_paths(config: Configs) -> list[Path]:
    paths = [config] if isinstance(config, str | os.PathLike) else config or []
    return [user_path(path) for path in paths if path]


def layers_of(configs: Sequence[Config]) -> list[Layer]:
    layers: list[Layer] = []
    for config in reversed(configs):  # what a run's settings give depends on what is laid over them
        own = _layers_of_run(config, layers) if isinstance(config, RunConfig) else [config]
        layers = [*own, *layers]
    return layers


def _layers_of_run(config: RunConfig, later: list[Layer]) -> list[Layer]:
    """The run's choices, then its defaults, then the edits, which so do what flags would."""
    unedited, edits, record, origin = config
    choices = {name: value for name, value in unedited.items() if name in record.chosen}
    # Among the values of one file, as among the flags of one command, a choice wins over what is entailed.
    edits = edits | {name: choices[name] for name in entailed(edits) if name in choices}
    if "env" in edits and edits["env"] == "":
        choices.pop("env_kwargs", None)
    changes = {name: value for layer in (edits, *later) for name, value in layer.items()}
    if changes.get("game"):
        changes["env"] = ""
    if any(name in changes and changes[name] != unedited.get(name) for name in _DECIDE_THE_DEFAULTS):
        defaults = {}
    else:
        defaults = {name: unedited[name] for name in unedited.keys() - {*record.chosen, *record.derived}}
    return [EarlierChoices(choices, origin), EarlierDefaults(defaults, origin), FromRun(edits, origin)]


def read_config(path: Path, check: Callable[[Layer], Layer] = checked_values) -> Config:
    """`check` takes the values that someone typed."""
    values = _read_toml(path)
    try:
        if KEY in values:
            return _with_edits(path, values, check)
        if released.is_whole_release(values):
            return _from_release(path, values, check)
        if path.name == SETTINGS and any(
            (path.parent / name).exists() for name in (WEIGHTS, STATE, PROGRESS)
        ):
            return FromRun(check(values), _origin(path, Record()))
        return check(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_stored(path: Path) -> tuple[Settings, Record | None]:
    """Return a run's settings as they stand, and its record if it has one. Nothing is imported."""
    values = _read_toml(path)
    try:
        record = Record.from_stored(values.pop(KEY)) if KEY in values else None
        if record or released.is_whole_release(values):
            return released.completed({"preset": "nature"} | checked_values(values)), record
        return Settings(**chosen_values([checked_values(values)])), None
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_values(path: Path) -> Layer:
    """Return the settings that a file names, and no others."""
    values = _read_toml(path)
    values.pop(KEY, None)
    try:
        return checked_values(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _with_edits(path: Path, values: Layer, check: Callable[[Layer], Layer]) -> RunConfig:
    stored = values.pop(KEY)
    record = Record.from_stored(stored)
    if not isinstance(stored.get("checksums"), str):
        raise InputError(f"its {KEY} is damaged: it has no checksums")
    written = set(stored["checksums"].split())
    single, lists = _apart_from_axes(values)
    unedited = {name: value for name, value in single.items() if checksum(name, value) in written}
    edits = {name: value for name, value in single.items() if name not in unedited}
    return RunConfig(unedited, edits | check(lists), record, _origin(path, record))


def _from_release(path: Path, values: Layer, check: Callable[[Layer], Layer]) -> RunConfig:
    single, lists = _apart_from_axes(values)
    settings = released.completed({"preset": "nature"} | single)
    released.refuse_contradiction(settings)
    record = released.inferred_record(settings)
    return RunConfig(asdict(settings), check(lists), record, _origin(path, record))


def _apart_from_axes(values: Layer) -> tuple[Layer, Layer]:
    """Return the settings that have one value, checked, and all that only a sweep's grid can read."""
    single: Layer = {}
    others: Layer = {}
    for key, value in values.items():
        try:
            if isinstance(value, list) and key != "callbacks":
                raise InputError("a list")
            one = checked_values({key: value})
        except InputError:
            others[key] = value
            continue
        if twice := one.keys() & single.keys():
            raise InputError(f"{twice.pop()} is set twice")
        single |= one
    return single, others


def _origin(path: Path, record: Record) -> Origin:
    """A run's folder and its settings.toml are trusted together."""
    return record.origin(path.parent if path.name == SETTINGS else path)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_TOML + 1)
        if len(content) > LARGEST_TOML:
            raise InputError(f"{path} is over 1 MiB, too large to be settings")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML must be: save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        advice = (
            "A path with backslashes needs single quotes: 'C:\\runs\\pong'."
            if b"\\" in content
            else 'Text and numbers with a suffix need quotes: "pong", "250k".'
        )
        raise InputError(f"{path} is not valid TOML: {error}. {advice}") from error
