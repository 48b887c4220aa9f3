"""From what the user asked for to a new run's settings, record and initial network."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from nature_dqn.agent.backend import find_backend, quickest_backend
from nature_dqn.environments.atari.names import canonical, unused_actions
from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.network.architecture import Architecture
from nature_dqn.network.catalogue import build_architecture
from nature_dqn.parts import names_code
from nature_dqn.parts.registered import registered_fingerprint
from nature_dqn.settings import Settings
from nature_dqn.settings.declaration import unmet_need
from nature_dqn.settings.importing import with_parts_imported
from nature_dqn.settings.record import Record, fingerprints_of, objects_of, signatures_of
from nature_dqn.settings.resolve import (
    DECLARED,
    DEFAULTS,
    EarlierChoices,
    EarlierDefaults,
    Layer,
    choices_in,
    chosen_values,
    layered,
    preset_of,
    refuse_ineffective,
)
from nature_dqn.settings.support import with_support
from nature_dqn.settings.tasks import TaskDefaults

from .initial_network import code_of_network, defaults_of_network, open_initial_network, with_network
from .task import describe_task

if TYPE_CHECKING:
    from nature_dqn.network.model import Model


class Start(NamedTuple):
    settings: Settings
    record: Record
    loaded: "Model | None" = None  # from `settings.init`


def plan_start(
    layers: list[Layer],
    hints: dict[str, Any],
    say: Callable[[str], None],
    defaults: Layer | None = None,
    network: "Model | None" = None,
    trust: bool = False,
) -> Start:
    """Check everything that can be checked before any work.

    A command's `defaults` lie over the preset. A `network` in memory takes the place of `init`.
    """
    layers = with_parts_imported(layers, trust)
    with keeping_open():
        model = open_initial_network(chosen_values(layers, over=defaults), network, hints, say, trust)
        task, fixed = (defaults_of_network(model), {}) if model else describe_task(layers, say)
    if model and "network" not in choices_in(layers) and (code := code_of_network(model)):
        layers = [*layers, {"network": code}]
    task = task._replace(over_preset=task.over_preset | (defaults or {}))

    settings, fitted = _resolved(layers, task, fixed, model)
    if _drop_what_has_no_effect(layers, settings):
        settings, fitted = _resolved(layers, task, fixed, model)
    refuse_ineffective(layers, settings)
    if not (settings.env or model) and (warning := unused_actions(settings.game, settings.action_set)):
        say(warning)
    find_backend(settings.backend)
    if fitted:
        settings = with_able_backend(settings, layers, fitted.architecture)
    elif not names_code(settings.network):
        settings = with_able_backend(settings, layers, build_architecture(settings, 1))
    record = _record(layers, task, settings)
    if model:  # the file under that name may change
        record.fingerprints["init"] = [model.checksum()[:8]]
    return Start(settings, record, fitted)


def with_able_backend(settings: Settings, layers: list[Layer], architecture: Architecture) -> Settings:
    """The filter backend gives way to Keras if it cannot run the network, unless the user named it."""
    if settings.backend != "filter" or "backend" in choices_in(layers):
        return settings
    return replace(settings, backend=quickest_backend(architecture))


def _resolved(
    layers: list[Layer], task: TaskDefaults, fixed: Layer, model: "Model | None"
) -> tuple[Settings, "Model | None"]:
    values = chosen_values(layers, *task) | fixed
    if values.get("env"):
        values["game"] = ""
    if model:
        settings, model = with_network(values, layers, model)
    else:
        settings = Settings(**with_support(values, choices_in(layers)))
    return settings if settings.env else canonical(settings), model


def _drop_what_has_no_effect(layers: list[Layer], settings: Settings) -> bool:
    """An earlier run's choice may have none under another preset or task. Return whether any was dropped."""
    dropped = False
    for layer in layers:
        if isinstance(layer, EarlierChoices):
            for name in [name for name in layer if unmet_need(DECLARED[name], settings)]:
                del layer[name]
                dropped = True
    return dropped


def _record(layers: list[Layer], task: TaskDefaults, settings: Settings) -> Record:
    choices = choices_in(layers)
    after_later_choices = layered(*layers)
    chosen = [
        name
        for name in DECLARED
        if name in choices
        and after_later_choices[name] == choices[name]
        and not unmet_need(DECLARED[name], settings)
    ]
    earlier = [layer for layer in layers if isinstance(layer, EarlierDefaults)]
    unchosen = DEFAULTS | chosen_values([{"preset": preset_of(layers)}, *earlier], *task)
    # What an `init` file gave stays with the run, as a default does.
    values = DEFAULTS | chosen_values(layers, *task) if settings.init else asdict(settings)
    values["backend"] = settings.backend  # it follows from the network, wherever that came from
    derived = [name for name in DECLARED if name not in chosen and values[name] != unchosen[name]]
    fingerprints = {setting: [checksum] for setting, checksum in fingerprints_of(settings).items()}
    if settings.env and "env" not in fingerprints and (checksum := registered_fingerprint(settings.env)):
        fingerprints["env"] = [checksum]
    return Record(tuple(chosen), tuple(derived), fingerprints, signatures_of(settings), objects_of(settings))
