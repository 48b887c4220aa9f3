"""Opening a network: a weights file of ours, a run folder, or a legacy file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nature_dqn.errors import say
from nature_dqn.formats.hints import Hints
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import read_model
from nature_dqn.settings import GameSettings
from nature_dqn.settings.importing import parts_of
from nature_dqn.settings.resolve import checked_values

from .code import with_env_imported, with_network_imported
from .legacy import open_legacy
from .matching import fitted_to_task, warn_of_unused_actions
from .sources import Source, is_ours, path_of, source_name

Say = Callable[[str], None]


def open_model(
    source: Source,
    game_settings: dict[str, Any],
    hints: dict[str, Any],
    backend: str = "",
    say: Say = say,
    needs_game: bool = True,
    trust: bool = False,
    network: Any = "",
    needs_code: bool = True,
) -> Model:
    """Return the model, with complete `game_settings` if the game is known: the file's, then those given.

    With a game, what a legacy file leaves open is settled by playing it on `backend`. Code that a file names
    is imported only if it is needed, and trusted. `network` is the function of a model with the user's own
    layers. A caller that will not run the model does not need that, and passes `needs_code=False`.
    """
    given = checked_values(game_settings)
    given |= parts_of(given, None, trust)
    checked_hints = Hints.of(hints)
    name = source_name(source)
    if path_of(source) and not is_ours(Path(name)):
        model = open_legacy(Path(name), given, checked_hints, backend, say, needs_game)
    else:
        model = _open_ours(source, name, given, checked_hints, say, needs_game, trust)
    if needs_code:
        function = checked_values({"network": network or ""})["network"]
        model = with_network_imported(model, name, function, trust, say)
    warn_of_unused_actions(model.game_settings, given, say)
    if model.architecture.head.policy:
        say(f"{name} is not a Q-network: its outputs are a policy's logits, and the largest is played.")
    return model


def _open_ours(
    source: Source, name: str, given: dict[str, Any], hints: Hints, say: Say, needs_game: bool, trust: bool
) -> Model:
    path = path_of(source)
    if isinstance(source, str | os.PathLike):
        model = read_model(name)
    else:
        model = source if isinstance(source, Model) else source.model()
    if path and path.is_dir():
        say(f"Using {name}, from step {model.provenance.get('step', 0):,}.")
    if hints != Hints():
        say(f"{name} describes itself, so the hints for legacy files are not used.")
    knows_task = model.game_settings.get("env") or model.game_settings.get("game")
    trained_on = GameSettings(**model.game_settings).task if knows_task else None
    if needs_game and not (given.get("env") or given.get("game")):
        model = with_env_imported(model, name, path, trust)
    model = fitted_to_task(model, name, given, needs_game)
    if trained_on and trained_on != (task := GameSettings(**model.game_settings).task):
        say(f"{name} was trained on {trained_on}, and now plays {task}.")
    return model
