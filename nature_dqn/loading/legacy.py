"""Opening another framework's file, and settling what it leaves open."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.formats import report
from nature_dqn.formats.detection import read_legacy
from nature_dqn.formats.distribution import C51
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.structure.chain_reading import ChainReading
from nature_dqn.formats.structure.reading import Reading
from nature_dqn.network.model import Model
from nature_dqn.settings import GameSettings

from .matching import features_of_task, fitted_to_task

Say = Callable[[str], None]
SETTLED_BY_PLAY = "flatten", "input_scale", "geometry", "colour"


def open_legacy(
    file: Path, given: dict[str, Any], hints: Hints, backend: str, say: Say, needs_game: bool
) -> Model:
    reading = read_for_game(file, given, hints)
    if needs_game:
        reading = _for_play(reading, say)
    # What play cannot settle, and what does not fit, is refused before any play.
    if set(reading.unknown) - set(SETTLED_BY_PLAY):
        raise InputError(report.what_to_pass(file, reading))
    fitted_to_task(reading.model(), file, given, needs_game)
    if given.get("game") and not given.get("env"):
        from .trials import settled_by_play

        reading = settled_by_play(reading, given, backend, say)
    if reading.unknown:
        raise InputError(report.what_to_pass(file, reading))
    say(report.summary(file, reading))
    model = fitted_to_task(reading.model(), file, given, needs_game)
    takes_grids = model.game_settings.get("observation") == "grid"  # no format tells them from pixels
    return replace(model, architecture=replace(model.architecture, takes_grids=takes_grids))


def _for_play(reading: Reading, say: Say) -> Reading:
    """Do not ask what changes the outputs, but not the best action."""
    settled = {}
    if "head" in reading.unknown:
        settled["head"] = reading.findings["head"]._replace(status="assumed")
        say("Its two heads may be a dueling head, or an actor and a critic. Both choose the same actions.")
    if "distribution" in reading.unknown and reading.findings["distribution"].value == str(C51):
        settled["distribution"] = reading.findings["distribution"]._replace(status="assumed")
        say("The returns at its atoms are not stored. They change its Q-values, but not its actions.")
    return reading.with_findings(settled)


def read_for_game(file: Path, given: dict[str, Any], hints: Hints) -> Reading:
    """Read a legacy file, with all that can be told without playing it."""
    from .colour import with_colour
    from .evidence import weighed

    if hints.input_size is None and given.keys() & {"height", "width"}:
        sized = GameSettings(**given)
        hints = replace(hints, input_size=(sized.height, sized.width))
    reading = read_legacy(file, hints)
    if isinstance(reading, ChainReading) and reading.findings["input_size"].status == "inferred":
        inputs = reading.input_shape[2]  # of a vector, which may be several observations
        features = features_of_task(given)
        if features and inputs > features and not inputs % features:
            reading = ChainReading.of(reading.network, replace(hints, input_size=(1, features)))
    reading = with_colour(reading, given)
    return weighed(reading, None if given.get("env") else given.get("game"))
