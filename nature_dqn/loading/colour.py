"""Whether a network's input channels are grey frames, or the red, green and blue of colour frames.

No format stores that. It does not change the outputs for a given state, but which states a game gives.
"""

from typing import Any

from nature_dqn.formats.structure.reading import COLOURS, Reading
from nature_dqn.formats.structure.stored import Finding

from .evidence import is_trained
from .matching import matched_settings, observations_of

WHOLE_SCREEN = 210, 160
USUAL_HISTORY = 4


def with_colour(reading: Reading, given: dict[str, Any]) -> Reading:
    channels, height, _ = reading.input_shape
    if channels % COLOURS or height == 1 or reading.model().game_settings.get("observation") == "grid":
        return reading
    return reading.with_findings({"colour": _finding(reading, given)})


def _finding(reading: Reading, given: dict[str, Any]) -> Finding:
    channels, height, width = reading.input_shape
    if "colour" in given:
        return Finding(given["colour"], "given")
    if "history" in given:
        return Finding(given["history"] * COLOURS == channels and _can_be_colour(reading, given), "inferred")
    if given.get("env"):
        return Finding(_can_be_colour(reading, given), "assumed", "as the environment's observations are")
    if channels == USUAL_HISTORY * COLOURS or (channels, height, width) == (COLOURS, *WHOLE_SCREEN):
        return Finding(True, "assumed", "its input is four colour frames, or the whole screen")
    reason = f"its {channels} channels may be grey frames, or red, green and blue"
    must_be_settled = bool(given.get("game")) and is_trained(reading)
    return Finding(False, "unknown" if must_be_settled else "assumed", reason)


def _can_be_colour(reading: Reading, given: dict[str, Any]) -> bool:
    if not given.get("env"):
        return True
    task = {name: value for name, value in given.items() if name != "history"}
    settings = matched_settings(reading.model(), task)
    return settings["observation"] == "screen" and observations_of(settings, "screen").shape[0] == COLOURS
