"""Opening a network: a weights file of ours, a run folder, or a legacy file."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nature_dqn.errors import InputError, say
from nature_dqn.formats.hints import Hints
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import read_model
from nature_dqn.settings import GameSettings
from nature_dqn.settings.resolve import checked_values
from nature_dqn.storage.names import SETTINGS

from .legacy import open_legacy
from .matching import fitted_to_task, warn_of_unused_actions
from .sources import Source, is_ours, path_of, source_name

if TYPE_CHECKING:
    from nature_dqn.agent.network import Network

Say = Callable[[str], None]
_log = logging.getLogger("nature_dqn")


def load_network(path: Source, backend: str = "", threads: int = 0, **hints: Any) -> "Network":
    """Return a network whose `q_values(states)` are those that its own framework gave.

    Without a `backend` it is filter, or keras if the network needs that. The other keywords are `Hints`.
    What had to be assumed is logged; what cannot be raises a ValueError.
    """
    from nature_dqn.agent.network import Network

    return Network.for_play(open_model(path, {}, hints, say=_log.warning, needs_game=False), backend, threads)


def open_model(
    source: Source,
    game_settings: dict[str, Any],
    hints: dict[str, Any],
    backend: str = "",
    say: Say = say,
    needs_game: bool = True,
) -> Model:
    """Return the model, with complete `game_settings` if the game is known: the file's, then those given.

    With a game, what a legacy file leaves open is settled by playing it on `backend`.
    """
    given, checked_hints, name = checked_values(game_settings), Hints.of(hints), source_name(source)
    if path_of(source) and not is_ours(Path(name)):
        model = open_legacy(Path(name), given, checked_hints, backend, say, needs_game)
    else:
        model = _open_ours(source, given, checked_hints, say, needs_game)
    warn_of_unused_actions(model.game_settings, given, say)
    if model.architecture.head.policy:
        say(f"{name} is not a Q-network: its outputs are a policy's logits, and the largest is played.")
    return model


def _open_ours(source: Source, given: dict[str, Any], hints: Hints, say: Say, needs_game: bool) -> Model:
    name, path = source_name(source), path_of(source)
    if isinstance(source, str | os.PathLike):
        model = read_model(name)
    else:
        model = source if isinstance(source, Model) else source.model()
    if path and path.is_dir():
        say(f"Using {name}, from step {model.provenance.get('step', 0):,}.")
    if hints != Hints():
        say(f"{name} describes itself, so the hints for legacy files are not used.")
    own = model.game_settings.get("env") or model.game_settings.get("game")
    is_run = path and (path / SETTINGS).is_file()
    if needs_game and ":" in (own or "") and not given.get("env") and not is_run:
        raise InputError(
            f"{name} plays {own}. A weights file never imports code: if you trust it, pass it as --env."
        )
    model = fitted_to_task(model, name, given, needs_game)
    if own and own != (task := GameSettings(**model.game_settings).task):
        say(f"{name} was trained on {own}, and now plays {task}.")
    return model
