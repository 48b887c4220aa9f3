"""`init`: a run that starts from a stored network, which then gives the layers and what they see."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Architecture
from nature_dqn.network.catalogue import FROM_INIT, network_settings
from nature_dqn.network.own import OwnArchitecture
from nature_dqn.parts import Part, names_code
from nature_dqn.settings import GameSettings, Settings
from nature_dqn.settings.resolve import EarlierDefaults, Layer, choices_in, layered
from nature_dqn.settings.tasks import MEASURES, TaskDefaults, task_defaults

if TYPE_CHECKING:
    from nature_dqn.network.model import Model


def open_initial_network(
    values: Layer, in_memory: "Model | None", hints: dict[str, Any], say: Callable[[str], None], trust: bool
) -> "Model | None":
    if not in_memory and not values.get("init"):
        if hints:
            raise InputError(f"{', '.join(hints)}: only a legacy weights file takes this, and none was given")
        return None
    from nature_dqn.loading import open_model

    game_choices = {name: value for name, value in values.items() if name in GameSettings.names()}
    network = values["network"] if names_code(values.get("network", "")) else ""
    return open_model(in_memory or values["init"], game_choices, hints, say=say, trust=trust, network=network)


def code_of_network(model: "Model") -> Part | None:
    """Return the part that a model with the user's own layers needs. The new run records it as its own."""
    own = model.architecture
    if isinstance(own, OwnArchitecture) and own.function:
        return Part.as_recorded(own.function, own.builder, own.fingerprint)
    return None


def in_own_model(loaded: "Model", settings: Settings) -> "Model":
    """Put the loaded weights into the model that `settings.network` makes now, which the run records."""
    from nature_dqn.runs.assembly import own_model

    architecture = own_model(settings, loaded.architecture.head).architecture
    if architecture.parameters != loaded.architecture.parameters:
        raise InputError(f"network is {settings.network}, but {settings.init} has other layers")
    return replace(loaded, architecture=architecture)


def defaults_of_network(model: "Model") -> TaskDefaults:
    seen = model.game_settings
    observations = {name: seen[name] for name in ("observation", *MEASURES)}
    over_preset = task_defaults(bool(seen["env"]), observations).over_preset
    over_preset.pop("network", None)
    return TaskDefaults({}, over_preset)


def with_network(values: Layer, layers: list[Layer], model: "Model") -> tuple[Settings, "Model"]:
    """The file gives the network, and whatever the user left unsaid about the game."""
    architecture = replace(model.architecture, head=replace(model.architecture.head, policy=False))
    variant = _variant_of(architecture)
    source = values["init"]
    asked = dict(values)
    choices = choices_in(layers)
    is_own = isinstance(architecture, OwnArchitecture)
    if (is_own or model.game_settings["observation"] == "grid") and "network" not in choices:
        asked.pop("network", None)  # a preset's network yields to a Keras model, and none is for grids
    for layer in layers:
        if isinstance(layer, EarlierDefaults):  # nobody asked for those
            asked = {name: asked[name] for name in asked if name not in layer or name in choices}

    settings = Settings(**layered(values, variant) | model.game_settings)
    described: Layer = variant | {"network": settings.network}
    if not names_code(settings.network):  # otherwise `in_own_model` checks the layers
        described |= network_settings(architecture, settings)
    if described["network"] == FROM_INIT and asked.get("network", FROM_INIT) != FROM_INIT:
        raise InputError(f"network is {settings.network}, but {source} has other layers")
    for name, value in described.items():
        if name in asked and asdict(Settings(**values))[name] != value:
            raise InputError(f"{name} is {asked[name]} in the settings, but {value} in {source}")
    return replace(settings, **described), replace(model, architecture=architecture)


def _variant_of(architecture: Architecture) -> Layer:
    head = architecture.head
    is_categorical = head.atoms > 1 and not head.quantiles
    variant: Layer = {
        "dueling": bool(head.dueling),
        "noisy": architecture.noisy,
        "distributional": is_categorical,
        "quantiles": head.atoms if head.quantiles else 0,
    }
    if is_categorical:
        variant |= {"atoms": head.atoms, "v_min": head.support[0], "v_max": head.support[1]}
    return variant
