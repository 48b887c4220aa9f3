"""Opening a network: a weights file of ours, a run folder, or a legacy file."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .network.model import Model
from .network.weights_file import read_model

if TYPE_CHECKING:
    from .agent.learner import Learner


def _to_stderr(note: str) -> None:
    print(note, file=sys.stderr)


def load_network(path: str | os.PathLike[str], backend: str = "filter", threads: int = 0, **hints: Any) -> "Learner":
    from .agent.learner import Learner

    return Learner.for_model(read_model(weights_path(Path(path))), backend=backend, threads=threads)


def open_model(
    path: str | os.PathLike[str],
    game_settings: dict[str, Any],
    hints: dict[str, Any],
    backend: str = "filter",
    say: Callable[[str], None] = _to_stderr,
) -> Model:
    file = weights_path(Path(path))
    if file != Path(path):
        say(f"Using {file}.")
    model = read_model(file)
    return replace(model, game_settings=model.game_settings | game_settings)


def weights_path(path: Path) -> Path:
    """Return the file itself, or a run folder's best network, or else its latest."""
    if not path.is_dir():
        return path
    for name in ("best.h5", "weights.h5"):
        if (path / name).exists():
            return path / name
    raise InputError(f"{path} is a folder with neither best.h5 nor weights.h5")
