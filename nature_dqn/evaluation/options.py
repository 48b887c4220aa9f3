"""What may be asked of an evaluation besides its protocol."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from nature_dqn.settings.declaration import Declared, network_code_setting, require, setting, threads_setting
from nature_dqn.storage.atomic import require_free
from nature_dqn.storage.names import RESULT

VIDEO_CODECS = {".webm": "VP80", ".mp4": "vp09"}  # those that OpenCV writes and browsers play
# The protocol replaces the first three game settings, and the last applies only to training.
NOT_FOR_EVALUATION = "frame_cap", "random_starts", "sticky_actions", "life_terminal"


@dataclass(frozen=True, kw_only=True)
class EvalOptions(Declared):
    """Playing and output."""

    backend: str = setting("", "filter or keras. Left out: filter, unless the network needs keras.")
    threads: int = threads_setting()
    network: str = network_code_setting()
    window: int = setting(100, "Games in the running mean.", low=1)
    out: str = setting("", f"A folder for {RESULT} and TensorBoard events.", kind="path")
    render: bool = setting(False, "Show the game in a window, in real time.")
    video: str = setting(
        "", "A .webm or .mp4 file of all the games, with the Q-values beside them.", kind="path"
    )

    def check_outputs(self, env: bool) -> None:
        """Refuse now what would fail, or overwrite something, after the games."""
        if self.out:
            require_free(Path(self.out, RESULT), "out")
        if self.video:
            require(
                Path(self.video).suffix.lower() in VIDEO_CODECS,
                f"video must end in {' or '.join(VIDEO_CODECS)}, not {self.video!r}",
            )
            require_free(Path(self.video), "video")
        require(
            not (self.render and self.video and env), "an env can show a window or make a video, not both"
        )
        if self.render and sys.platform == "linux":  # where SDL would draw to nowhere, without a word
            require(
                any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))),
                "render needs a display, and there is none. --video FILE works without.",
            )
