"""What a user's callback is shown, and what it can do."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal

from nature_dqn.agent.learner import Learner
from nature_dqn.arrays import Array, StateDict
from nature_dqn.errors import InputError
from nature_dqn.parts import Function
from nature_dqn.parts.part import bare_name
from nature_dqn.parts.plugged import Kind
from nature_dqn.settings import Settings

from .events import Custom, Episode, Evaluation, Report, Row, Updated
from .training import Training

EventKind = Literal["report", "game", "evaluation", "update"]
KINDS: dict[type[Row], EventKind] = {
    Report: "report",
    Episode: "game",
    Evaluation: "evaluation",
    Updated: "update",
}
USUAL_KINDS = "report", "game", "evaluation"
CALLBACK = Kind("callbacks", (), first="the event")


class Event:
    """A row of one of the run's logs, whose columns are its attributes: `event.step`, `event.score`, ...

    `kind` is "report" (progress.csv), "game" (episodes.csv) or "evaluation" (evaluations.csv). A callback
    with an attribute `events`, such as `events = ["update"]`, gets the kinds that it lists. An "update" has
    `step`, `update`, `loss`, `indices` and `errors`. `learner` is the network in training, whose weights may
    be read and set.
    """

    step: int

    def __init__(self, row: Row, training: Training, log: Callable[[Row], None]) -> None:
        self.kind: EventKind = KINDS[type(row)]
        self.learner: Learner = training.agent.learner
        self.settings: Settings = training.settings
        self._row = row
        self._training = training
        self._log = log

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


class Callbacks:
    """A run's callbacks, each with the kinds of event that it asked for."""

    def __init__(self, training: Training) -> None:
        parts = training.settings.callbacks
        seed = training.settings.seed
        self._training = training
        self._names = [bare_name(part) for part in parts]
        self._plugged = [CALLBACK.plug_in(part, seed, number) for number, part in enumerate(parts)]
        self._kinds = [_kinds_asked_by(callback.function) for callback in self._plugged]
        training.reports_updates = any("update" in kinds for kinds in self._kinds)

    def show(self, rows: Sequence[Row], log: Callable[[Row], None]) -> None:
        for row in rows:
            for callback, kinds in zip(self._plugged, self._kinds, strict=True):
                if KINDS.get(type(row)) in kinds:
                    callback(Event(row, self._training, log))

    def state(self) -> list[StateDict]:
        pairs = zip(self._names, self._plugged, strict=True)
        return [{"name": name, "state": callback.state()} for name, callback in pairs]

    def restore(self, states: list[StateDict]) -> None:
        """A run may go on with other callbacks, so each state goes to the next one of its name."""
        left = list(states)
        for name, callback in zip(self._names, self._plugged, strict=True):
            names = [saved["name"] for saved in left]
            if name in names:
                callback.restore(left.pop(names.index(name))["state"])


def _kinds_asked_by(function: Function) -> set[str]:
    if isinstance(function, partial) and not hasattr(function, "events"):
        return _kinds_asked_by(function.func)
    asked = getattr(function, "events", None)
    kinds = [asked] if isinstance(asked, str) else asked
    # An attribute of that name may also be the callback's own list of the events that it has seen.
    if not isinstance(kinds, list | tuple | set | frozenset) or not any(isinstance(k, str) for k in kinds):
        return set(USUAL_KINDS)
    if not any(get_close_matches(str(kind), KINDS.values()) for kind in kinds):
        return set(USUAL_KINDS)
    if not set(kinds) <= set(KINDS.values()):
        raise InputError(f"a callback's events must be among {', '.join(KINDS.values())}, not {asked!r}")
    return set(kinds)
