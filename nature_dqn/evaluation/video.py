"""A video of play: one picture a step, with the network's values beside the game and their trace below."""

import shutil
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import cv2
import numpy as np

from nature_dqn.agent.network import Network
from nature_dqn.arrays import Array, Bytes, Floats
from nature_dqn.console.silence import silenced
from nature_dqn.environments.atari.names import FRAMES_PER_SECOND
from nature_dqn.environments.protocol import Environment
from nature_dqn.errors import RunError
from nature_dqn.network.heads import softmax
from nature_dqn.settings import GameSettings
from nature_dqn.storage.atomic import make_folder, replacing

from .options import VIDEO_CODECS

HEIGHT, SCREEN_WIDTH, PANEL_WIDTH, TRACE_HEIGHT = 420, 480, 320, 100
WIDTH = SCREEN_WIDTH + PANEL_WIDTH
TRACE_STEPS, _TRACE_X, _TRACE_TOP, _TRACE_BOTTOM = 360, 70, 26, 92
_TOP, _ROW = 58, 20  # of the list of actions; all 18 fit
_NAME_X, _NUMBER_X, _BAR_X, _LONGEST_BAR = 10, 132, 204, 106
_TEXT, _BAR, _CHOSEN, _BACKGROUND = (225, 225, 225), (190, 140, 90), (60, 190, 255), 24  # BGR


class Video:
    """Watches play.

    OpenCV does not report a failed write, so the file is read back before it gets its name.
    """

    def __init__(self, path: Path, network: Network, settings: GameSettings) -> None:
        self._path, self._q_values, self._pictures = path, network.q_values, 0
        self._is_policy = network.architecture.head.policy
        self._trace: deque[float] = deque(maxlen=TRACE_STEPS)
        # The scale reaches from zero to the furthest value so far, so that close values look close.
        self._lowest, self._highest = 0.0, float(self._is_policy)
        make_folder(path.parent)
        self._scratch = TemporaryDirectory()
        self._draft = Path(self._scratch.name, f"draft{path.suffix}")
        codec = cv2.VideoWriter.fourcc(*VIDEO_CODECS[path.suffix.lower()])
        rate, size = FRAMES_PER_SECOND / settings.action_repeat, (WIDTH, HEIGHT + TRACE_HEIGHT)
        with silenced():  # OpenCV complains that WebM has no codec tags, and works
            self._writer = cv2.VideoWriter(str(self._draft), cv2.CAP_FFMPEG, codec, rate, size)
        if not self._writer.isOpened():
            raise RunError(f"cannot write a video to {self._draft.parent}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Keep what was played, also after Ctrl-C."""
        self._writer.release()
        with self._scratch:
            if not self._pictures:
                return
            with silenced():
                readable = sum(iter(cv2.VideoCapture(str(self._draft)).grab, False))
            if readable < self._pictures:
                raise RunError(
                    f"cannot write {self._path}: the disk under {self._draft.parent.parent} may be full"
                )
            with replacing(self._path) as partial:
                shutil.copyfile(self._draft, partial)

    def __call__(self, game: Environment, state: Array, action: int) -> None:
        screen = cv2.resize(
            game.picture()[..., ::-1], (SCREEN_WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST
        )
        outputs = self._q_values(state[None])[0]
        values = softmax(outputs) if self._is_policy else outputs
        self._lowest, self._highest = min(self._lowest, values.min()), max(self._highest, values.max())
        self._trace.append(values.max())
        self._writer.write(np.vstack([np.hstack([screen, self._panel(game, values, action)]), self._strip()]))
        self._pictures += 1

    def _share(self, value: float) -> float:
        """Return where a value lies on the scale, from 0 to 1."""
        return (value - self._lowest) / (self._highest - self._lowest or 1)

    def _panel(self, game: Environment, values: Floats, chosen: int) -> Bytes:
        panel = np.full((HEIGHT, PANEL_WIDTH, 3), _BACKGROUND, np.uint8)
        _write(panel, f"score {game.score:g}    frame {game.frames}", _NAME_X, 20)
        _write(panel, "chance" if self._is_policy else "Q", _NUMBER_X, _TOP - 12)
        _write(panel, f"{self._lowest:.3g} to {self._highest:.3g}", _BAR_X, _TOP - 12)
        for index, (name, value) in enumerate(zip(game.action_names, values, strict=True)):
            y, is_chosen = _TOP + 12 + _ROW * index, index == chosen
            _write(panel, name, _NAME_X, y, _CHOSEN if is_chosen else _TEXT)
            _write(panel, f"{value:.4g}", _NUMBER_X, y, _CHOSEN if is_chosen else _TEXT)
            zero, tip = (_BAR_X + round(self._share(end) * _LONGEST_BAR) for end in (0, value))
            cv2.rectangle(panel, (zero, y - 10), (tip, y), _CHOSEN if is_chosen else _BAR, cv2.FILLED)
        return panel

    def _strip(self) -> Bytes:
        """Draw the largest value of the latest steps, on the bars' scale."""
        strip = np.full((TRACE_HEIGHT, WIDTH, 3), _BACKGROUND, np.uint8)
        quantity = "largest chance" if self._is_policy else "value"
        _write(strip, f"{quantity} over the last {TRACE_STEPS} steps", _TRACE_X, 16)
        _write(strip, f"{self._highest:.3g}", _NAME_X, _TRACE_TOP + 6)
        _write(strip, f"{self._lowest:.3g}", _NAME_X, _TRACE_BOTTOM)
        heights = (_TRACE_BOTTOM - self._share(value) * (_TRACE_BOTTOM - _TRACE_TOP) for value in self._trace)
        points = np.array([(_TRACE_X + 2 * step, round(y)) for step, y in enumerate(heights)], np.int32)
        cv2.polylines(strip, [points], False, _CHOSEN, 2, cv2.LINE_AA)
        return strip


def _write(picture: Bytes, text: str, x: int, y: int, colour: tuple[int, int, int] = _TEXT) -> None:
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.42, colour, 1, cv2.LINE_AA)
