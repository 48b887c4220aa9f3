"""Fitting a network to a game: its outputs to an action set, and its input to the observations."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from nature_dqn.environments.atari.names import (
    ACTION_SETS,
    action_numbers,
    action_set_name,
    buttons_of,
    explicit,
    game_name,
    unused_actions,
)
from nature_dqn.errors import InputError
from nature_dqn.network.model import Model
from nature_dqn.settings import GameSettings
from nature_dqn.settings.groups import RAM_BYTES
from nature_dqn.settings.tasks import GYMNASIUM_GAME
from nature_dqn.storage.paths import StrPath

if TYPE_CHECKING:
    from nature_dqn.environments.gymnasium.observations import ObservationSpec


def fitted_to_task(model: Model, file: StrPath, given: dict[str, Any], needs_game: bool) -> Model:
    if needs_game and not {"game", "env"} & (model.game_settings | given).keys():
        raise InputError(f"{file} does not say which game it plays: pass --game or --env")
    return replace(model, game_settings=matched_settings(model, given))


def features_of_task(given: dict[str, Any]) -> int | None:
    """Return how many numbers an observation has as a vector."""
    if not given.get("env"):
        return RAM_BYTES if given.get("game") else None
    return observations_of(given, "vector").shape[2]


def observations_of(settings: dict[str, Any], kind: str = "") -> "ObservationSpec":
    from nature_dqn.environments.gymnasium.observations import ObservationSpec
    from nature_dqn.environments.gymnasium.opening import borrowed

    with borrowed(settings["env"], settings.get("env_kwargs", "")) as env:
        return ObservationSpec(env, settings["env"], kind, settings.get("channel_axis", ""))


def _carried_over(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return those of a network's game settings that hold for the task that is given."""
    if stored.get("env"):
        stored = asdict(GameSettings(**stored))  # a setting that is newer than the file was not in force
    changes_kind = (given.get("env") and not stored.get("env")) or (given.get("game") and stored.get("env"))
    if changes_kind:
        # An Atari game's settings do not carry over to an env, nor the reverse. A library's preprocessing
        # does.
        kept = ["colour"]
        if not {"game", "env"} & stored.keys():
            kept += ["grey", "resize", "history_start", "observation", "channels"]
        return {name: stored[name] for name in kept if name in stored}
    if given.get("env", stored.get("env")) != stored.get("env"):
        return stored | {"env_kwargs": ""}
    return stored


def _how_it_sees_an_env(model: Model, settings: dict[str, Any]) -> dict[str, Any]:
    """For a network that was not trained here, or not on an env. Any image can be made to fit as a screen."""
    if model.architecture.takes_vectors and "observation" not in settings:
        return {"observation": "vector"}
    spec = observations_of(settings, settings.get("observation", ""))
    if "observation" not in settings and spec.kind == "grid" and spec.can_be("screen"):
        spec = observations_of(settings, "screen")
    return {name: value for name, value in spec.as_settings().items() if name not in ("height", "width")}


def _measures(model: Model, settings: dict[str, Any], given: dict[str, Any]) -> dict[str, int]:
    channels, height, width = model.architecture.input_shape
    each = 3 if settings.get("colour") else settings.get("channels", 1)
    if channels % each:
        raise InputError(f"the network takes {channels} channels, but an observation has {each}")
    measures = {"history": channels // each, "height": height, "width": width}
    for name, measure in measures.items():
        if given.get(name, measure) != measure:
            raise InputError(f"{name} is {given[name]}, but the network was made for {measure}")
    return measures


def matched_settings(model: Model, given: dict[str, Any]) -> dict[str, Any]:
    """Return the model's game settings under those `given`: all of them, if the game is known."""
    stored = _carried_over(model.game_settings, given)
    settings: dict[str, Any] = stored | given
    if settings.get("env") and not stored.get("env"):
        settings = _how_it_sees_an_env(model, settings) | settings
    measures = _measures(model, settings, given)
    settings |= measures
    if settings.get("env"):
        return asdict(replace(GameSettings(**GYMNASIUM_GAME | settings), game=""))
    if "game" not in settings:
        return settings
    game = game_name(settings["game"])
    outputs = model.architecture.head.actions
    if model.architecture.takes_vectors and measures["width"] != RAM_BYTES and not stored.get("game"):
        raise InputError(
            f"the network takes vectors of {measures['width']}, which are neither an Atari's screen nor its "
            f"{RAM_BYTES} bytes of RAM: pass its environment as --env"
        )
    is_own_game = "game" in stored and game_name(stored["game"]) == game
    if "action_set" not in given and not (is_own_game and "action_set" in stored):
        settings["action_set"] = _action_set_with(
            outputs, game, None if "game" in stored else stored.get("action_set")
        )
    elif (actions := len(action_numbers(game, settings["action_set"]))) != outputs:
        raise InputError(
            f"the network has {outputs} outputs, but action set {settings['action_set']} of {game} "
            f"has {actions} actions"
        )
    return asdict(explicit(GameSettings(**settings)))


def _action_set_with(outputs: int, game: str, preferred: str | None) -> str:
    counts = {name: len(action_numbers(game, name)) for name in (*ACTION_SETS[game], "full")}
    for name in (preferred, *counts):
        if name and counts.get(name) == outputs:
            return name
    listing = ", ".join(f"{count} ({name})" for name, count in counts.items())
    example = ",".join(buttons_of(ACTION_SETS[game]["ale"][-outputs:]))
    raise InputError(
        f"the network has {outputs} outputs, but the action sets of {game} have {listing}. "
        f"If it is the right game, name each output's button, as in --action-set {example}."
    )


def warn_of_unused_actions(
    settings: dict[str, Any], given: dict[str, Any], say: Callable[[str], None]
) -> None:
    """Only an action set that the user gave is doubted."""
    game = settings.get("game")
    if game and "action_set" in given and (warning := unused_actions(game, given["action_set"])):
        say(warning)


def outputs_of(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the `buttons` of a network's outputs and their `action_set`, if its game is known."""
    if not settings.get("game"):
        return {}
    numbers = action_numbers(settings["game"], settings.get("action_set", GameSettings.action_set))
    return {
        "action_set": action_set_name(game_name(settings["game"]), numbers),
        "buttons": buttons_of(numbers),
    }


def outputs_text(action_set: str, buttons: list[str]) -> str:
    listing = ", ".join(f"{index} {button}" for index, button in enumerate(buttons))
    return f"{listing} (action set {action_set})"
