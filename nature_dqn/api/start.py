"""From what the user asked for to a new run's settings and first network."""

from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from nature_dqn.agent.backend import find_backend, quickest_backend
from nature_dqn.environments.atari.names import canonical, unused_actions
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Architecture
from nature_dqn.network.catalogue import FROM_INIT, build_architecture, network_settings
from nature_dqn.parts import load_part
from nature_dqn.settings import GameSettings, Settings
from nature_dqn.settings.changes import NO_EFFECT_ON_SCORES, changed_settings
from nature_dqn.settings.presets import PRESETS
from nature_dqn.settings.resolve import (
    Layer,
    chosen_values,
    conventions,
    is_record,
    layered,
    refuse_ineffective,
)

if TYPE_CHECKING:
    from nature_dqn.network.model import Model

VECTOR_NETWORK = "64,64"  # the default where the nature network has no picture to convolve


class Start(NamedTuple):
    settings: Settings
    loaded: "Model | None" = None  # from `settings.init`


def plan_start(
    layers: list[Layer],
    hints: dict[str, Any],
    say: Callable[[str], None],
    defaults: Layer | None = None,
    network: "Model | None" = None,
) -> Start:
    """Check everything that can be checked before any work.

    A `network` in memory takes the place of `init`.
    """
    choices = _for_task(layers)
    chosen, model = chosen_values(choices, over=defaults), None
    if network or chosen.get("init"):
        from nature_dqn.loading import open_model

        game_choices = {name: value for name, value in chosen.items() if name in GameSettings.names()}
        model = open_model(network or chosen["init"], game_choices, hints, say=say)
    elif hints:
        raise InputError(f"{', '.join(hints)}: only a legacy weights file takes this, and none was given")
    if env := (model.game_settings if model else chosen).get("env"):
        from nature_dqn.environments.from_gymnasium import features_of

        features = features_of(env)
        under = {"network": VECTOR_NETWORK} if features and not model else {}
        chosen = chosen_values(choices, under, conventions(env, features) | (defaults or {})) | {"game": ""}
    settings, model = _with_network(chosen, model) if model else (Settings(**chosen), None)
    settings = settings if settings.env else canonical(settings)
    if not (settings.env or model) and (warning := unused_actions(settings.game, settings.action_set)):
        say(warning)
    if model and settings.backend == "filter" and not any("backend" in layer for layer in layers):
        settings = replace(settings, backend=quickest_backend(model.architecture))  # only a preset named it
    refuse_ineffective(layers, settings)
    find_backend(settings.backend)
    if settings.target_rule:
        load_part("target_rule", settings.target_rule)
    if not model:
        build_architecture(settings, 1)
    return Start(settings, model)


def own_changes(settings: Settings, ignored: Collection[str] = ()) -> Layer:
    """Return how a run departs from its preset, apart from what its kind of task entails."""
    changes = changed_settings(settings, settings.preset, ignored)
    is_usual = settings.network == VECTOR_NETWORK and "network" not in PRESETS[settings.preset].values
    if settings.vectors and is_usual:
        del changes["network"]
    return changes


def _for_task(layers: list[Layer]) -> list[Layer]:
    """In another environment, a run's record gives what that run chose, and not its input's shape."""

    def choices_in(record: Layer) -> Layer:
        unscored = {name: value for name, value in record.items() if name in NO_EFFECT_ON_SCORES}
        return unscored | own_changes(Settings(**chosen_values([record])))

    env = layered(*layers).get("env", "")
    return [choices_in(each) if is_record(each) and each.get("env", "") != env else each for each in layers]


def _with_network(chosen: Layer, model: "Model") -> tuple[Settings, "Model"]:
    """The file gives the network, and whatever the user left unsaid about the game."""
    architecture = replace(model.architecture, head=replace(model.architecture.head, policy=False))
    variant, source = _variant_of(architecture), chosen["init"]
    settings = Settings(**layered(chosen, variant) | model.game_settings)
    described = variant | network_settings(architecture, settings)
    if described["network"] == FROM_INIT and chosen.get("network", FROM_INIT) != FROM_INIT:
        raise InputError(f"network is {settings.network}, but {source} has other layers")
    for name, value in described.items():
        if name in chosen and asdict(Settings(**chosen))[name] != value:
            raise InputError(f"{name} is {chosen[name]} in the settings, but {value} in {source}")
    return replace(settings, **described), replace(model, architecture=architecture)


def _variant_of(architecture: Architecture) -> Layer:
    head = architecture.head
    is_categorical = head.atoms > 1 and not head.quantiles
    variant: Layer = {"dueling": bool(head.dueling), "noisy": architecture.noisy}
    variant |= {"distributional": is_categorical, "quantiles": head.atoms * head.quantiles}
    support = {"atoms": head.atoms, "v_min": head.support[0], "v_max": head.support[1]}
    return variant | (support if is_categorical else {})
