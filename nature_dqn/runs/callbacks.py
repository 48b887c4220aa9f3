"""What a user's callback is shown, and what it can do."""

import re
from collections.abc import Callable
from typing import Any

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError

from .events import Custom, Episode, Evaluation, Report, Row
from .training import Training

KINDS: dict[type[Row], str] = {Report: "report", Episode: "game", Evaluation: "evaluation"}


class Event:
    """A row of one of the run's logs, whose columns are its attributes: `event.step`, `event.score`, ...

    `kind` is "report" (progress.csv), "game" (episodes.csv) or "evaluation" (evaluations.csv). `learner` is
    the network in training, whose weights may be read and set.
    """

    def __init__(self, row: Row, training: Training, log: Callable[[Row], None]) -> None:
        self.kind, self.learner, self.settings = KINDS[type(row)], training.agent.learner, training.settings
        self._row, self._training, self._log = row, training, log

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("_row"), name)

    def __repr__(self) -> str:
        return repr(self._row)

    @property
    def validation_states(self) -> Array | None:
        """The states that V is measured on. None until learning starts."""
        batch = self._training.agent.replay.validation_set()
        return batch.states if batch else None

    def log(self, **figures: float) -> None:
        """Write numbers to custom.csv and TensorBoard."""
        for name, value in figures.items():
            if not re.fullmatch(r"\w[\w/. -]*", name):
                raise InputError(f"a logged name must start with a letter, and hold no punctuation: {name!r}")
            self._log(Custom(self._row.step, name, float(value)))

    def stop(self) -> None:
        """End the run after this step, with a checkpoint."""
        self._training.is_stopping = True
