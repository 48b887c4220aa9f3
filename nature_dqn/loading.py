"""Opening a network: a weights file of ours, a run folder, or a legacy file."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError, say
from .legacy import report
from .legacy.formats import read_legacy
from .legacy.hints import Hints
from .legacy.matching import matched_settings
from .network.model import Model
from .network.weights_file import read_model
from .settings import GameSettings
from .settings.resolve import checked_values
from .storage import seal
from .storage.names import BEST, WEIGHTS

if TYPE_CHECKING:
    from .agent.learner import Learner

Say = Callable[[str], None]
_log = logging.getLogger("nature_dqn")


def load_network(
    path: str | os.PathLike[str], backend: str = "filter", threads: int = 0, **hints: Any
) -> "Learner":
    """Return a network whose `q_values(states)` are those that its own framework gave.

    The keywords are `Hints`. What had to be assumed is logged; what cannot be raises a ValueError.
    """
    from .agent.learner import Learner

    model = open_model(path, {}, hints, say=_log.warning, needs_game=False)
    return Learner.for_model(model, backend=backend, threads=threads)


def open_model(
    path: str | os.PathLike[str],
    game_settings: dict[str, Any],
    hints: dict[str, Any],
    backend: str = "filter",
    say: Say = say,
    needs_game: bool = True,
) -> Model:
    """Return the model, with complete `game_settings` if the game is known: the file's, then those given.

    With a game, what a legacy file leaves open is settled by playing it on `backend`.
    """
    given, checked_hints, file = checked_values(game_settings), Hints.of(hints), weights_path(Path(path))
    if file != Path(path):
        say(f"Using {file}.")
    if is_ours(file):
        model = read_model(file)
        if checked_hints != Hints():
            say(f"{file} describes itself, so the hints for legacy files are not used.")
        model = _for_game(model, file, given, needs_game)
    else:
        model = _open_legacy(file, given, checked_hints, backend, say, needs_game)
    if model.architecture.head.policy:
        say(f"{file} is not a Q-network: its outputs are a policy's logits, and the largest is played.")
    return model


def weights_path(path: Path) -> Path:
    """Return the file itself, or a run folder's best network, or else its latest."""
    if not path.is_dir():
        return path
    for name in (BEST, WEIGHTS):
        if (path / name).exists():
            return path / name
    raise InputError(f"{path} is a folder with neither {BEST} nor {WEIGHTS}")


def is_ours(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return seal.is_marked(file.read(len(seal.MARK)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _for_game(model: Model, file: Path, given: dict[str, Any], needs_game: bool) -> Model:
    if needs_game and "game" not in model.game_settings | given:
        raise InputError(f"{file} does not say which game it plays: pass --game")
    return replace(model, game_settings=matched_settings(model, given))


def _open_legacy(
    file: Path, given: dict[str, Any], hints: Hints, backend: str, say: Say, needs_game: bool
) -> Model:
    if hints.input_size is None and given.keys() & {"height", "width"}:
        sized = GameSettings(**given)
        hints = replace(hints, input_size=(sized.height, sized.width))
    reading = read_legacy(file, hints)
    settings = _for_game(reading.model(), file, given, needs_game).game_settings
    if "game" in settings:
        from .legacy.audition import settled_by_play

        reading = settled_by_play(reading, GameSettings(**settings), backend, say)
    if reading.unknown:
        raise InputError(report.what_to_pass(file, reading, played="game" in settings))
    say(report.summary(file, reading))
    return replace(reading.model(), game_settings=settings)
