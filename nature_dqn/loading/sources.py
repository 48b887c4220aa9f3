"""Which file a network's name stands for: the file itself, a run's network, or a shipped agent."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from nature_dqn.environments.atari.names import is_game_name
from nature_dqn.errors import InputError
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import read_model
from nature_dqn.storage import seal
from nature_dqn.storage.names import BEST, SETTINGS, WEIGHTS
from nature_dqn.storage.paths import StrPath, user_path

if TYPE_CHECKING:
    from nature_dqn.agent.network import Network

Source: TypeAlias = "StrPath | Network | Model"
SHIPPED = Path(__file__).parent.with_name("agents")


def shipped_agent(game: str) -> Path | None:
    path = SHIPPED / f"{game}.h5"
    return path if path.exists() else None


def weights_path(path: Path) -> Path:
    """Return the file itself, a shipped agent by its game, or a run's best network or else its latest."""
    if not path.exists() and is_game_name(path.as_posix()) and not Path(f"{path}.index").exists():
        # Only the plain name will do: pong-v2 is more likely a run's folder that is not there.
        if shipped := shipped_agent(str(path).lower()):
            return shipped
        games = ", ".join(sorted(agent.stem for agent in SHIPPED.glob("*.h5")))
        raise InputError(f"{path} does not exist, and is not the name of a shipped agent ({games})")
    if not path.is_dir():
        return path
    for name in (BEST, WEIGHTS):
        if (path / name).exists():
            return path / name
    if len(checkpoints := sorted([*path.glob("*.index"), *path.glob("variables/variables.index")])) == 1:
        return checkpoints[0]  # TensorFlow's, perhaps in a SavedModel
    choice = f": give one of its TensorFlow checkpoints, such as {checkpoints[-1]}" if checkpoints else ""
    raise InputError(f"{path} is a folder with neither {BEST} nor {WEIGHTS}{choice}")


def path_of(source: Source) -> Path | None:
    """Return None for a network that is in memory."""
    return user_path(source) if isinstance(source, str | os.PathLike) else None


def source_name(source: Source) -> str:
    return str(weights_path(path)) if (path := path_of(source)) else "the loaded network"


def run_steps(source: Source) -> int | None:
    """Return the steps that a run has saved, given its folder or a network in it."""
    folder = weights_path(path).parent if (path := path_of(source)) else None
    if not folder or not all((folder / name).exists() for name in (SETTINGS, WEIGHTS)):
        return None
    steps: int | None = read_model(folder / WEIGHTS).provenance.get("step")
    return steps


def is_ours(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return seal.is_marked(file.read(len(seal.MARK)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
