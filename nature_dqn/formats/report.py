"""Telling the user how a legacy file was read. Text from the file is escaped, as a terminal would obey it."""

import math
from pathlib import Path
from typing import Any

from nature_dqn.errors import printable

from .distribution import Distribution
from .hints import spelled
from .structure.geometry import HOW_TO_SIZE
from .structure.reading import Reading

MOST_LISTED = 8
_TOPICS = {
    "flatten": "its flatten order",
    "head": "the kind of its head",
    "distribution": "what its outputs are",
    "input_scale": "its pixel scale",
    "input_statistics": "the mean and variance of its inputs",
    "colour": "whether it sees colour",
    "geometry": "its size, strides and padding",
}


def shown(name: str, value: Any) -> str:
    """Return a finding's value, spelled as its flag would take it where it can be."""
    match name:
        case "input_scale":
            return "1/255" if math.isclose(value, 1 / 255, rel_tol=1e-6) else f"{value:g}"
        case "input_size":
            return "{}x{}".format(*value)
        case "strides":
            return ",".join(_joined(stride, "x") for stride in value)
        case "padding":
            return ",".join(_joined([_joined(pair, "+") for pair in padding], "x") for padding in value)
        case "flip" | "colour":
            return str(value).lower()
    return printable(value)


def _joined(pair: Any, sign: str) -> str:
    return str(pair[0]) if pair[0] == pair[1] else f"{pair[0]}{sign}{pair[1]}"


def summary(path: Path, reading: Reading) -> str:
    lines = [f"Read {path} as {reading.producer}."]
    for status, heading in (
        ("played", "Settled by play"),
        ("weighed", "Settled by its outputs on real screens"),
        ("assumed", "Assumed"),
    ):
        found = [(name, finding) for name, finding in reading.findings.items() if finding.status == status]
        if found:
            listing = "; ".join(f"{name.replace('_', ' ')} {shown(name, it.value)}" for name, it in found)
            lines.append(f"{heading}: {listing}.")
    return "\n".join(lines)


def remedy(name: str, reading: Reading) -> str:
    """Return the hints that answer an open question."""
    match name:
        case "flatten":
            return spelled(name, "chw", "hwc")
        case "colour":
            return "colour=True or colour=False (flag: --colour or --no-colour)"
        case "head":
            policy = spelled("dueling", "none")
            return f"{spelled('dueling', 'avg')} for a dueling head, or {policy} for a policy"
        case "distribution":
            return spelled(name, *_distributions(Distribution.parse(reading.findings[name].value)))
        case "input_scale":
            return spelled(name, *(shown(name, scale) for scale in reading.scales))
        case "input_statistics":
            return spelled(name, "vecnormalize.pkl", "mean_and_var.npz", "none")
    listed = list(reading.geometries)[:MOST_LISTED]
    lines = ["one of these, if it is right (in Python: input_size=, strides=, padding=):", *listed]
    if len(reading.geometries) > MOST_LISTED:
        lines.append("(less likely ones fit too)")
    return "\n  ".join(lines) + f"\nOr else pass {HOW_TO_SIZE}"


def _distributions(guess: Distribution) -> list[str]:
    atoms = guess.atoms if guess.atoms > 1 else "ATOMS"
    return [f"{atoms}:LOWEST:HIGHEST", f"quantiles:{atoms}", "none"]


def what_to_pass(path: Path, reading: Reading) -> str:
    """Name the hints that would settle what is unknown."""
    return "\n".join(
        f"{path} does not give {_TOPICS[name]}: {reading.findings[name].reason}. "
        f"Pass {remedy(name, reading)}."
        for name in reading.unknown
    )
