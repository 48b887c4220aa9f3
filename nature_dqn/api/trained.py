"""What `train`, `resume` and `load_run` return."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from nature_dqn.console.numbers import score_text
from nature_dqn.errors import InputError
from nature_dqn.settings import Settings
from nature_dqn.settings.config import read_stored
from nature_dqn.storage.names import CUSTOM, EPISODES, EVALUATIONS, LAYERS, PROGRESS, SETTINGS
from nature_dqn.storage.paths import StrPath, user_path

if TYPE_CHECKING:
    from nature_dqn.runs.columns import Columns


class Trained(NamedTuple):
    """How a run stands. It serves as the path of its folder.

    Each log is a dictionary of arrays by column, as `pandas.DataFrame` and `matplotlib` take.
    """

    folder: Path
    steps: int
    updates: int
    recent_score: float | None  # over the last ten training episodes
    best_score: float | None  # of the evaluations

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        facts = [f"{self.steps:,} steps"]
        if self.recent_score is not None:
            facts.append(f"recent score {score_text(self.recent_score)}")
        if self.best_score is not None:
            facts.append(f"best evaluation {score_text(self.best_score)}")
        return f"<Run {self.folder}: {', '.join(facts)}>"

    @property
    def settings(self) -> Settings:
        """The run's settings, each as an attribute."""
        return read_stored(self.folder / SETTINGS)[0]

    @property
    def episodes(self) -> "Columns":
        """The log with a row for each training episode."""
        return self._log(EPISODES)

    @property
    def evaluations(self) -> "Columns":
        """The log with a row for each periodic evaluation."""
        return self._log(EVALUATIONS)

    @property
    def progress(self) -> "Columns":
        """The log with a row every `log_every` steps."""
        return self._log(PROGRESS)

    @property
    def layers(self) -> "Columns":
        """The log of the sizes of each layer's weights and gradient."""
        return self._log(LAYERS)

    @property
    def custom(self) -> "Columns":
        """The figures that callbacks logged."""
        return self._log(CUSTOM)

    def _log(self, name: str) -> "Columns":
        from nature_dqn.runs.columns import read_columns
        from nature_dqn.storage.growing import newest

        return read_columns(newest(self.folder / name))


def load_run(folder: StrPath) -> Trained:
    """Return a run as far as its logs go, also while it is training. No code is imported."""
    from nature_dqn.runs.logged_run import LoggedRun
    from nature_dqn.runs.stats import RECENT_GAMES

    path = user_path(folder)
    if not (path / SETTINGS).is_file():
        raise InputError(f"{path} is not a run: it has no {SETTINGS}")
    run = LoggedRun(path)
    recent = [score for _, score in run.last_games(RECENT_GAMES)]
    return Trained(
        folder=path,
        steps=run.steps,
        updates=int(max(run.curve(PROGRESS, "updates").values(), default=0)),
        recent_score=fmean(recent) if recent else None,
        best_score=max(run.curve(EVALUATIONS, "score").values(), default=None),
    )
