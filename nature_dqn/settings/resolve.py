"""Settings come from a preset, then TOML files, then flags or keywords. Each of these is a layer."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from nature_dqn.errors import InputError, suggestion
from nature_dqn.parts import names_code
from nature_dqn.parts.trust import Origin

from .declaration import Declared, checked, unmet_need
from .groups import HEAD_LOSSES, KERAS_PARTS, Settings
from .presets import PRESETS
from .protocols import PROTOCOLS

Layer = dict[str, Any]

DECLARED = {declared.name: declared for declared in fields(Settings)}
DEFAULTS: Layer = {name: declared.default for name, declared in DECLARED.items()}
# The settings that can name the user's code.
PART_SETTINGS = [
    name for name in DECLARED if DECLARED[name].metadata["kind"] in ("part", "name or part", "environment")
]


class FromRun(Layer):
    """Values from a run's settings.toml. Code that they name is imported only if that run is trusted."""

    def __init__(self, values: Layer, origin: Origin | None) -> None:
        super().__init__(values)
        self.origin = origin


class EarlierChoices(FromRun):
    """What that run's user chose. A choice that has no effect in the new run is dropped."""


class EarlierDefaults(FromRun):
    """The values that the run had without their being chosen. They entail nothing."""


def preset_of(layers: Sequence[Layer]) -> str:
    return str(next((layer["preset"] for layer in reversed(layers) if "preset" in layer), "nature"))


def choices_in(layers: Sequence[Layer]) -> Layer:
    """Return what the user chose, without what that entails."""
    choosing = [layer for layer in layers if not isinstance(layer, EarlierDefaults)]
    return {name: value for layer in choosing for name, value in layer.items()}


def chosen_values(layers: Sequence[Layer], under: Layer | None = None, over: Layer | None = None) -> Layer:
    """Return only what the preset or the layers set. A command may add defaults under and over the preset."""
    values = layered(under or {}, PRESETS[preset_of(layers)].values, over or {}, *layers)
    choices = choices_in(layers)
    if choices.get("target_tau", 1) < 1 and "target_every" not in choices:
        values["target_every"] = values.get("update_every", DEFAULTS["update_every"])
    if names_code(values.get("loss", "")):  # it finds its own targets
        values["double"] = False
    if any(names_code(values.get(name, "")) for name in KERAS_PARTS):
        values["backend"] = choices.get("backend", "keras")
    return values


def layered(*layers: Layer) -> Layer:
    """Lay each set of choices, with what they entail, over those before it."""
    values: Layer = {}
    for layer in layers:
        if not isinstance(layer, EarlierDefaults):
            values |= entailed(layer) | _displaced(layer, values)
        values |= layer
    return values


def entailed(layer: Layer) -> Layer:
    """Return the values that go with a layer's choices, unless the layer itself says otherwise."""
    values = dict(PROTOCOLS[layer["protocol"]].training) if "protocol" in layer else {}
    if "learning_rate_end" in layer:
        values["learning_rate_policy"] = "linear"
    return values


def _displaced(layer: Layer, earlier: Layer) -> Layer:
    """Return what must give way to a layer's choices, as there is room for only one of them."""
    values: Layer = {}
    for head, loss in HEAD_LOSSES.items():
        if layer.get(head):
            values |= {other: DEFAULTS[other] for other in HEAD_LOSSES}
            values["loss"] = loss
        elif head in layer and earlier.get(head):
            values.setdefault("loss", "huber")
    if names_code(earlier.get("loss", "")):  # the user's own loss serves any head
        values.pop("loss", None)
    if names_code(layer.get("loss", "")):
        values["target_rule"] = ""
    if layer.get("target_rule"):
        values["double"] = False
    if layer.get("sampler"):
        values["prioritized"] = False
    if layer.get("game"):
        values["env"] = ""
    if earlier.get("env") and (values | layer).get("env", earlier["env"]) != earlier["env"]:
        values["env_kwargs"] = ""
    return values


def refuse_ineffective(layers: Sequence[Layer], settings: Declared) -> None:
    """Refuse a choice that has no effect, unless that is because a later layer turned its switch off."""
    for place, layer in enumerate(layers):
        if isinstance(layer, EarlierChoices | EarlierDefaults):
            continue
        later = {name for other in layers[place + 1 :] for name in other}
        for name in layer:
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
            value = _as_text(value)
        result[name] = checked(DECLARED[name], value)
    return result


def _as_text(value: object) -> object:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value) if isinstance(value, int) else value
