"""ale-py, frame by frame, behaving as 2015's emulator did."""

import numpy as np
from ale_py import ALEInterface, ALEState, LoggerMode

from ..arrays import State
from ..errors import InputError
from .names import NOOP, find_rom

# Pong's cartridge freezes soon after its limit, without a game over.
FRAME_LIMITS = {"pong": 65_000}
USUAL_FRAME_LIMIT = 1_728_000
DIFFICULTIES = {"amidar": 3}

# A state cloned in a game's first frames does not restore exactly. Such a state is kept as the last
# sound one, and the inputs since then.
_FIRST_SOUND_FRAME = 2
_RESET = -1


class Emulator:
    def __init__(self, game: str, frame_cap: int = 0, window: bool = False) -> None:
        self.rom = find_rom(game)
        self._game = game
        self._limit = FRAME_LIMITS.get(game, USUAL_FRAME_LIMIT)
        self._last_frame = min(frame_cap or self._limit, self._limit)
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setInt("random_seed", 0)
        self.ale.setFloat("repeat_action_probability", 0)  # its own sticky actions cannot be saved
        self.ale.setBool("display_screen", window)
        self._switch_on()
        self.reset()

    @property
    def is_capped(self) -> bool:
        """Whether the game is over for no other reason than the frame cap."""
        return self.is_over and self.frames < self._limit and not self.ale.game_over()

    def act(self, action: int) -> int:
        """Play one frame of a game that is not over, and return its reward."""
        reward = self.ale.act(action)
        self.frames += 1
        if self.frames < _FIRST_SOUND_FRAME:
            self._inputs.append(action)
        self.is_over = self.frames >= self._last_frame or self.ale.game_over()
        return reward

    def reset(self) -> None:
        if self.frames >= _FIRST_SOUND_FRAME:
            self._sound_state, self._inputs = self.ale.cloneState().serialize(), []
        self._inputs.append(_RESET)
        self.ale.reset_game()
        self.frames, self.is_over = 0, False

    def state(self) -> State:
        is_sound = self.frames >= _FIRST_SOUND_FRAME
        sound_state = self.ale.cloneState().serialize() if is_sound else self._sound_state
        return {"ale": np.frombuffer(sound_state, np.uint8), "inputs": [] if is_sound else list(self._inputs)}

    def restore(self, state: State) -> None:
        """Return to a state. `ale`'s screen is stale until the next frame."""
        if len(state["ale"]):
            self._load(state["ale"].tobytes())
        else:
            self._switch_on()
        for action in state["inputs"]:
            if action == _RESET:
                self.reset()
            else:
                self.act(action)

    def _switch_on(self) -> None:
        self.ale.loadROM(self.rom.path)
        if self._game in DIFFICULTIES:
            self.ale.setDifficulty(DIFFICULTIES[self._game])
        self.frames, self.is_over = 0, False
        self._sound_state = b""
        self._inputs: list[int] = []

    def _load(self, serialized: bytes) -> None:
        if self.frames < _FIRST_SOUND_FRAME:  # Q*bert goes astray in an emulator that has just been reset
            self.ale.act(NOOP)
        try:
            self.ale.restoreState(ALEState(serialized))
        except (SystemError, RuntimeError) as error:
            raise InputError(f"this ale-py cannot read the saved state as one of {self._game}") from error
        self.frames = self.ale.getEpisodeFrameNumber()
        self.is_over = self.frames >= self._last_frame or self.ale.game_over()
