"""ale-py, frame by frame, behaving as 2015's emulator did.

ale-py's clones leave out part of the video chip's state, which now and then shows on the next screens, and
one made just after a reset is unsound. So a saved state is an earlier clone and the inputs since then.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from ale_py import ALEInterface, ALEState, LoggerMode

from nature_dqn.arrays import StateDict
from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings
from nature_dqn.storage.csv_files import read_rows

from .names import NOOP, find_rom

# Pong's cartridge freezes soon after its limit, without a game over.
FRAME_LIMITS = {"pong": 65_000}
USUAL_FRAME_LIMIT = 1_728_000
DIFFICULTIES = {"amidar": 3}


def _read_reset_ram() -> dict[str, list[tuple[int, int]]]:
    reset_ram = {}
    for row in read_rows(Path(__file__).with_name("reset_ram.csv")):
        pairs = (pair.split("=") for pair in row.cells["bytes"].split())
        reset_ram[row.cells["game"]] = [(int(address), int(value)) for address, value in pairs]
    return reset_ram


# For each game, the bytes of RAM in which a reset of 2015's emulator, Xitari, differs from ale-py's.
RESET_RAM = _read_reset_ram()

# An input is an action's number, or one of these.
_RESET = -1
_WRITE_RESET_RAM = -2
_CLONE_EVERY = 128  # inputs


class Clone(NamedTuple):
    ale: ALEState
    frames: int


class _Stretch(NamedTuple):
    """A clone, and the inputs since it was made."""

    start: Clone | None  # None: the console is switched on
    inputs: list[int]


class Emulator:
    """One console with a game in it, whose state can be saved exactly."""

    frames: int  # since the reset; ale-py's own count includes some games' starting moves
    is_over: bool
    _older: _Stretch
    _newer: _Stretch

    def __init__(self, settings: GameSettings, window: bool = False) -> None:
        game = settings.game
        self._game = game
        self.rom = find_rom(game)
        self._mode = settings.mode
        self._difficulty = settings.difficulty if settings.difficulty >= 0 else DIFFICULTIES.get(game, -1)
        self._reset_ram = RESET_RAM.get(game, [])
        self._limit = FRAME_LIMITS.get(game, USUAL_FRAME_LIMIT)
        self._last_frame = min(settings.frame_cap or self._limit, self._limit)
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0)  # its own sticky actions cannot be saved
        self.ale.setBool("display_screen", window)
        try:
            self._switch_on()
        except RuntimeError as error:
            if not window:
                raise
            raise InputError(f"cannot open a window: {error}") from error
        self.reset()

    @property
    def is_capped(self) -> bool:
        """Whether the game is over for no other reason than the frame cap."""
        return self.is_over and self.frames < self._limit and not self.ale.game_over()

    def act(self, action: int) -> int:
        """Play one frame of a game that is not over, and return its reward."""
        reward = self.ale.act(action)
        self.frames += 1
        self.is_over = self.frames >= self._last_frame or self.ale.game_over()
        inputs = self._newer.inputs
        inputs.append(action)
        if len(inputs) >= _CLONE_EVERY:
            self._older = self._newer
            self._newer = _Stretch(self.clone(), [])
        return reward

    def reset(self) -> None:
        self._input(_RESET)
        self._input(_WRITE_RESET_RAM)

    def _input(self, code: int) -> None:
        if code >= 0:
            self.act(code)
            return
        self._newer.inputs.append(code)
        if code == _RESET:
            self.ale.reset_game()
            self.frames = 0
            self.is_over = False
        else:
            for address, value in self._reset_ram:
                self.ale.setRAM(address, value)

    def clone(self) -> Clone:
        """Return a quick copy for `rewind`. At least one frame must have been played since the reset."""
        return Clone(self.ale.cloneState(), self.frames)

    def rewind(self, clone: Clone) -> None:
        """Go to a clone. The screen is stale until the next frame, and on rare occasions for two more."""
        if self.frames == 0:  # a reset leaves Q*bert in mid-frame, which restoring does not undo
            self.ale.act(NOOP)
        self.ale.restoreState(clone.ale)
        self._begin_at(clone)

    def state(self) -> StateDict:
        start = self._older.start
        return {
            "ale": np.frombuffer(start.ale.serialize() if start else b"", np.uint8),
            "frames": start.frames if start else 0,
            "inputs": self._older.inputs + self._newer.inputs,
        }

    def restore(self, state: StateDict) -> None:
        """Return exactly to a state, the screen included."""
        if len(state["ale"]):
            try:
                self.rewind(Clone(ALEState(state["ale"].tobytes()), state["frames"]))
            except (SystemError, RuntimeError) as error:
                raise InputError(f"this ale-py cannot read the saved state as one of {self._game}") from error
        else:
            self._switch_on()
        for code in state["inputs"]:
            self._input(code)

    def close(self) -> None:
        """Let go of ale-py's objects. It prints a page of warnings if any are left when Python ends."""
        for name in ("ale", "_older", "_newer"):
            vars(self).pop(name, None)

    def _switch_on(self) -> None:
        self.ale.loadROM(self.rom.path)
        for name, value, available, choose in (
            ("mode", self._mode, self.ale.getAvailableModes(), self.ale.setMode),
            ("difficulty", self._difficulty, self.ale.getAvailableDifficulties(), self.ale.setDifficulty),
        ):
            if value not in (-1, *available):
                choices = ", ".join(map(str, available))
                raise InputError(f"{name} of {self._game} must be one of {choices}, not {value}")
            if value not in (-1, available[0]):
                choose(value)
                self._reset_ram = []  # those bytes were recorded in the default variation
        self._begin_at(None)

    def _begin_at(self, clone: Clone | None) -> None:
        self.frames = clone.frames if clone else 0
        self.is_over = self.frames >= self._last_frame or self.ale.game_over()
        self._older = _Stretch(clone, [])
        self._newer = _Stretch(clone, [])
