"""Settings come from a preset, then TOML files, then flags or keywords. Each of these is a layer."""

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import tomli_w

from nature_dqn.errors import InputError, suggestion
from nature_dqn.storage.paths import StrPath, user_path

from .declaration import Declared, checked, unmet_need
from .groups import GYMNASIUM_GAME, GYMNASIUM_RUN, HEAD_LOSSES, Settings
from .presets import PRESETS
from .protocols import PROTOCOLS

Layer = dict[str, Any]
Configs = StrPath | Sequence[StrPath] | None

DECLARED = {declared.name: declared for declared in fields(Settings)}
LARGEST_TOML = 1 << 20


def resolve(config: Configs = None, **overrides: Any) -> Settings:
    """Return the settings that the preset, the TOML files `config` and `overrides` give, in that order."""
    layers = user_layers(config, overrides)
    settings = Settings(**chosen_values(layers))
    refuse_ineffective(layers, settings)
    return settings


def user_layers(config: Configs, overrides: Mapping[str, Any]) -> list[Layer]:
    paths = [config] if isinstance(config, str | os.PathLike) else config or []
    return [*(read_config(user_path(path)) for path in paths if path), checked_values(overrides)]


def is_record(layer: Layer) -> bool:
    """A layer that names most settings is the record of a run, not a list of choices."""
    return len(layer) > len(DECLARED) / 2


def chosen_values(layers: Sequence[Layer], under: Layer | None = None, over: Layer | None = None) -> Layer:
    """Return only what the preset or the layers set. A command may add defaults under and over the preset."""
    preset = next((layer["preset"] for layer in reversed(layers) if "preset" in layer), "nature")
    layers = [_for_preset(layer, preset) if is_record(layer) else layer for layer in layers]
    return layered(under or {}, PRESETS[preset].values, over or {}, *layers)


def conventions(env: str, features: int | None) -> Layer:
    """Return the defaults for a Gymnasium environment, which gives pictures or vectors of `features`."""
    vectors = {"height": 1, "width": features, "history": 1} if features else {}
    return GYMNASIUM_GAME | GYMNASIUM_RUN | vectors if env else {}


def _for_preset(record: Layer, preset: str) -> Layer:
    """Under another preset, a record keeps only what its run had changed in its own."""
    own = record.get("preset", preset)
    if own == preset:
        return PRESETS[preset].former | record  # a setting that is newer than the record was not in force
    usual = asdict(Settings(**chosen_values([{"preset": own}])))
    former = usual | PRESETS[own].former
    return {name: value for name, value in record.items() if value not in (usual[name], former[name])}


def layered(*layers: Layer) -> Layer:
    """Lay each set of choices, with what they entail, over those before it."""
    values: Layer = {}
    for layer in layers:
        values |= layer if is_record(layer) else _implied(layer, values) | layer
    return values


def _implied(layer: Layer, earlier: Layer) -> Layer:
    """Return what a layer's choices entail, unless the layer itself says otherwise."""
    implied = dict(PROTOCOLS[layer["protocol"]].training) if "protocol" in layer else {}
    for head, loss in HEAD_LOSSES.items():
        if layer.get(head):
            implied |= {other: DECLARED[other].default for other in HEAD_LOSSES} | {"loss": loss}
        elif head in layer and earlier.get(head):
            implied.setdefault("loss", "huber")
    if "learning_rate_end" in layer:
        implied["learning_rate_policy"] = "linear"
    if layer.get("target_tau", 1) < 1:
        implied["target_every"] = (earlier | layer).get("update_every", DECLARED["update_every"].default)
    if layer.get("target_rule"):
        implied["double"] = False
    if layer.get("game"):
        implied["env"] = ""
    return implied


def refuse_ineffective(layers: Sequence[Layer], settings: Declared) -> None:
    """Refuse a choice that has no effect, unless that is because a later layer turned its switch off."""
    for place, layer in enumerate(layers):
        later = {name for other in layers[place + 1 :] for name in other}
        for name in () if is_record(layer) else layer:
            switches = DECLARED[name].metadata["needs"].keys()
            if (reason := unmet_need(DECLARED[name], settings)) and not switches & later:
                raise InputError(reason)


def checked_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` under the settings' own names and types. A key may be spelled like its flag."""
    result = {}
    for key, value in values.items():
        name = key.replace("-", "_")
        if name not in DECLARED:
            raise InputError(f"{key} is not a setting.{suggestion(name, DECLARED)}")
        if name in result:
            raise InputError(f"{name} is set twice")
        if name in ("action_set", "network", "protocol"):  # 2015 and [0, 3, 4] are natural without quotes
            value = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        result[name] = checked(DECLARED[name], value)
    return result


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


def read_config(
    path: Path, check: Callable[[dict[str, Any]], dict[str, Any]] = checked_values
) -> dict[str, Any]:
    values = _read_toml(path)
    try:
        return check(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def to_toml(settings: Settings) -> str:
    return tomli_w.dumps(asdict(settings))
