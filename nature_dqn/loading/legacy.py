"""Opening another framework's file, and settling what it leaves open."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.formats import report
from nature_dqn.formats.detection import read_legacy
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.structure.reading import Reading
from nature_dqn.network.model import Model
from nature_dqn.settings import GameSettings

from .matching import features_of_task, fitted_to_task

Say = Callable[[str], None]


def open_legacy(
    file: Path, given: dict[str, Any], hints: Hints, backend: str, say: Say, needs_game: bool
) -> Model:
    reading = read_for_game(file, given, hints)
    fitted_to_task(reading.model(), file, given, needs_game)  # what does not fit is refused before any play
    if "dueling" in reading.unknown and {"game", "env"} & given.keys():  # every kind ranks the actions alike
        kind = reading.findings["dueling"]
        reading = reading.with_findings({"dueling": kind._replace(status="assumed")})
        say(f"Its dueling kind is unknown: taking {kind.value}. That changes the Q-values, but not play.")
    if given.get("game") and not given.get("env"):
        from .trials import settled_by_play

        reading = settled_by_play(reading, given, backend, say)
    if reading.unknown:
        raise InputError(report.what_to_pass(file, reading, played=bool(given.get("game"))))
    say(report.summary(file, reading))
    return fitted_to_task(reading.model(), file, given, needs_game)


def read_for_game(file: Path, given: dict[str, Any], hints: Hints) -> Reading:
    """Read a legacy file, with all that can be told without playing it."""
    from .evidence import weighed

    if hints.input_size is None and given.keys() & {"height", "width"}:
        sized = GameSettings(**given)
        hints = replace(hints, input_size=(sized.height, sized.width))
    reading = read_legacy(file, hints)
    if reading.findings["input_size"].status == "inferred":  # a vector, which may be several observations
        inputs, features = reading.geometry.input_shape[2], features_of_task(given)
        if features and inputs > features and not inputs % features:
            reading = Reading.of(reading.network, replace(hints, input_size=(1, features)))
    return weighed(reading, for_game=bool(given.get("game")))
