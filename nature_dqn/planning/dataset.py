"""A data set is a folder of chunks. Each holds consecutive steps of one episode, and stands alone."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nature_dqn.agent.history import History
from nature_dqn.arrays import Bools, Bytes, Floats, Ints
from nature_dqn.environments.atari.names import ACTION_MEANINGS, action_numbers
from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings
from nature_dqn.storage.tree import read_tree, write_tree

from .plan import Plan

if TYPE_CHECKING:
    from .episode import Move

KIND = "uct-chunk"
VERSION = 2  # added game settings, whose defaults are what version 1 meant
_NAME = re.compile(r"game-(\d+)-step-\d+\.h5")
# These change which states are met, but not what a state or an action means.
_FREE_TO_DIFFER = "random_starts", "frame_cap", "life_terminal", "fire_on_reset"


@dataclass(frozen=True)
class Chunk:
    game_number: int
    game_seed: int
    first_step: int
    earlier_frames: Bytes  # (history - 1, height, width): the rest of the first step's state
    frames: Bytes  # (steps, height, width): the observation before each move
    rgb: Bytes | None
    uct_actions: Ints
    actions: Ints
    visits: Ints  # (steps, actions)
    values: Floats  # (steps, actions); NaN where there was no visit
    rewards: Ints
    game_over: Bools
    cut_off: Bools
    action_meanings: list[str]
    game_settings: dict[str, Any]
    search_settings: dict[str, Any]
    play_settings: dict[str, Any]

    @property
    def settings(self) -> GameSettings:
        return GameSettings(**self.game_settings)


def chunk_paths(folder: Path) -> list[Path]:
    """Return the chunks, episode by episode and in order."""
    return sorted(path for path in folder.iterdir() if _NAME.fullmatch(path.name))


def read_chunk(path: Path) -> Chunk:
    tree = read_tree(path, KIND, VERSION)
    try:
        return Chunk(**tree)
    except TypeError as error:
        raise InputError(f"{path} is not a whole chunk: {error}") from error


def check_alike(settings: GameSettings, chunk: Chunk, path: Path) -> None:
    """Refuse to mix `chunk` with games that have these settings."""
    for name, value in asdict(chunk.settings).items():
        if name not in _FREE_TO_DIFFER and value != getattr(settings, name):
            raise InputError(
                f"{path} has {name} {value}, and cannot be mixed with games of {getattr(settings, name)}"
            )


def next_game_number(folder: Path, settings: GameSettings) -> int:
    """Return a number that no episode in `folder` has, so that a rerun plays new ones."""
    paths = chunk_paths(folder)
    if not paths:
        return 0
    check_alike(settings, read_chunk(paths[0]), paths[0])
    numbers = [int(match[1]) for path in paths if (match := _NAME.fullmatch(path.name))]
    return max(numbers) + 1


class Recorder:
    """Writes one episode's moves."""

    def __init__(self, plan: Plan, game_number: int, game_seed: int) -> None:
        self._plan = plan
        self._number = game_number
        self._seed = game_seed
        self._history = History(plan.game.history, plan.game.history_start)
        self._moves: list[Move] = []
        self._written = 0

    def add(self, move: "Move") -> None:
        state = self._history.push(move.observation)
        if not self._moves:
            self._earlier_frames = state[:-1]
        self._moves.append(move)
        if len(self._moves) == self._plan.play.chunk_steps:
            self.flush()

    def flush(self) -> None:
        moves = self._moves
        plan = self._plan
        if not moves:
            return

        def column(name: str, dtype: type[np.generic]) -> Any:
            return np.array([getattr(move, name) for move in moves], dtype)

        chunk = Chunk(
            game_number=self._number,
            game_seed=self._seed,
            first_step=self._written,
            earlier_frames=self._earlier_frames,
            frames=column("observation", np.uint8),
            rgb=column("rgb", np.uint8) if plan.play.rgb else None,
            uct_actions=column("uct_action", np.uint8),
            actions=column("action", np.uint8),
            visits=column("visits", np.int64),
            values=column("values", np.float32),
            rewards=column("reward", np.int32),
            game_over=column("game_over", np.bool_),
            cut_off=column("cut_off", np.bool_),
            action_meanings=[
                ACTION_MEANINGS[n] for n in action_numbers(plan.game.game, plan.game.action_set)
            ],
            game_settings=asdict(plan.game),
            search_settings=asdict(plan.search),
            play_settings=asdict(plan.play),
        )
        path = Path(plan.play.out, f"game-{self._number:06}-step-{self._written:07}.h5")
        write_tree(path, KIND, VERSION, vars(chunk), compress=True)
        self._moves = []
        self._written += len(moves)
