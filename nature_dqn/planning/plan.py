"""All that defines a run of `uct`, checked and with its networks opened."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from nature_dqn.agent.backend import find_backend
from nature_dqn.environments.atari.names import explicit
from nature_dqn.loading import open_model
from nature_dqn.network.model import Model
from nature_dqn.settings import GameSettings
from nature_dqn.settings.declaration import flag_of, require

from .settings import PlaySettings, SearchSettings

_EACH_NETWORKS_OWN = "history", "history_start"
_NOT_INHERITED = "frame_cap", "random_starts", "life_terminal"


@dataclass(frozen=True)
class Plan:
    game: GameSettings
    search: SearchSettings
    play: PlaySettings
    rollout_model: Model | None = None
    behaviour_model: Model | None = None


def make_plan(
    game_settings: dict[str, Any],
    search: SearchSettings,
    play: PlaySettings,
    hints: dict[str, Any],
    say: Callable[[str], None],
) -> Plan:
    """A game setting that is not in `game_settings` comes from the networks, if there are any."""
    if play.backend:
        find_backend(play.backend)
    rollout = None if search.rollout == "random" else search.rollout
    behaviour = None if play.behaviour in ("uct", "random") else play.behaviour
    if hints:
        require(bool(rollout or behaviour), "a hint needs weights as --rollout or --behaviour")
    paths = dict.fromkeys(path for path in (rollout, behaviour) if path is not None)
    models: dict[str | None, Model] = {
        path: open_model(path, game_settings, hints, play.backend, say) for path in paths
    }
    inherited: dict[str, Any] = {}
    for model in models.values():
        require(not model.game_settings.get("env"), "uct searches Atari games, and this network plays an env")
        own = explicit(GameSettings(**model.game_settings))
        for name in (field.name for field in fields(own) if field.name not in _NOT_INHERITED):
            value = getattr(own, name)
            first = inherited.setdefault(name, value)
            require(
                first == value or name in _EACH_NETWORKS_OWN,
                f"the rollout network has {name} {first}, but the behaviour network {value}: "
                f"give {flag_of(name)} to choose one for both",
            )
    game = explicit(GameSettings(**inherited | game_settings))
    return Plan(game, search, play, models.get(rollout), models.get(behaviour))
