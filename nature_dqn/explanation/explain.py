"""Writes an explanation: one page, and its figures as files."""

from contextlib import closing
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import Normalize, to_hex
from rich.console import Console

from nature_dqn.agent.network import Network
from nature_dqn.api.evaluating import Evaluator
from nature_dqn.console.progress import Progress
from nature_dqn.errors import say
from nature_dqn.loading import Source
from nature_dqn.pages.outputs import OutputFolder
from nature_dqn.pages.page import FORMATS, PAGE, data_url, page_files

from .embedding import Embedding, embed
from .figures import COLOURS, FIGURES, drawings
from .options import ExplainOptions
from .recording import Recording


def write_explanation(
    source: Source, options: ExplainOptions, playing: dict[str, Any], trust: bool = False
) -> list[Path]:
    """Return the files written, the page first. `playing` holds options of `evaluate`."""
    folder = OutputFolder(Path(options.out), "explain")
    folder.check([PAGE, *(f"{name}.{format}" for name in FIGURES for format in FORMATS)])
    running = {"backend": options.backend, "threads": options.threads, "network": options.network}
    recorder = _Recorder(source, playing | running, trust)
    recording = recorder.record(options.steps)
    say("Finding the t-SNE, and drawing.")
    with Console(stderr=True).status(""):  # the library's t-SNE does not tell how far it is
        embedding = embed(recording)
        values = recorder.origin | {"recording": recording, "tsne": embedding and _for_pointing(embedding)}
        files = page_files("explanation/page.html", drawings(recording, embedding), **values)
    return folder.write(files)


class _Recorder(Evaluator):
    """Opens and plays a network just as `eval` does."""

    @property
    def origin(self) -> dict[str, Any]:
        result = self.blank_result
        return {"weights": Path(result.weights).name, "step": result.step, "protocol": self.protocol}

    def record(self, steps: int) -> Recording:
        network = Network.for_play(self.model, self.options.backend, self.options.threads)
        recording = Recording(
            network, self.blank_result.game_settings, self.protocol.epsilon, self.protocol.seed
        )
        with closing(recording), Progress(steps) as progress:
            recording.play(steps, progress.update)
        return recording


def _for_pointing(embedding: Embedding) -> dict[str, Any]:
    """Return what the page's script needs to draw the dots, and to show each one's screen."""
    values, colours = [moment.value for moment in embedding.moments], matplotlib.colormaps[COLOURS]
    share = Normalize(min(values), max(values))
    dots = []
    for moment, (x, y) in zip(embedding.moments, embedding.places.tolist(), strict=True):
        text = f"{moment.value:.3g}, at step {moment.step:,} of game {moment.game + 1}"
        if not moment.screen:
            text += f"\n{np.array2string(moment.observation.squeeze(), precision=3, threshold=32)}"
        dot = {"x": round(x, 4), "y": round(1 - y, 4), "colour": to_hex(colours(share(moment.value)))}
        dots.append(dot | {"text": text, "screen": moment.screen and data_url(moment.screen)})
    scale = [to_hex(colours(part / 8)) for part in range(9)]
    return {"dots": dots, "scale": scale, "lowest": min(values), "highest": max(values)}
