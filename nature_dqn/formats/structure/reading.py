"""One way to read a file: an answer to each question that it leaves open."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

from nature_dqn.arrays import Array
from nature_dqn.formats.hints import Hints
from nature_dqn.network.model import Model
from nature_dqn.settings.groups import RAM_BYTES

from .geometry import Geometries
from .stored import Finding

# A model that shrinks its input more than this expects bytes. Otherwise its caller scaled them.
_BYTE_SCALE = 0.1
COLOURS = 3


@dataclass(frozen=True, kw_only=True)
class Reading(ABC):
    """What is known, assumed or unknown of a file, and the model that follows from that."""

    producer: str
    findings: dict[str, Finding]
    own_scale: float  # the factor of the file's own scaling layers
    geometries: Geometries = field(default_factory=dict)  # if in doubt, the finding `geometry` says which

    @abstractmethod
    def model(self) -> Model: ...

    @property
    @abstractmethod
    def input_shape(self) -> tuple[int, int, int]: ...

    @property
    @abstractmethod
    def kernels(self) -> list[Array]:
        """The weights of its convolutions and dense layers, each with its outputs first."""

    def with_findings(self, findings: dict[str, Finding]) -> Self:
        findings = self.findings | findings
        if "geometry" in findings:
            findings |= self.geometries[findings["geometry"].value].findings
        return replace(self, findings=findings)

    @property
    def scales(self) -> tuple[float, float]:
        """The input scale of a caller who divided the bytes by 255, and of one who did not."""
        return self.own_scale / 255, self.own_scale

    @property
    def unknown(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == "unknown"]

    @property
    def is_colour(self) -> bool:
        return "colour" in self.findings and bool(self.findings["colour"].value)

    @property
    def colour_settings(self) -> dict[str, Any]:
        """The game settings that follow from the findings."""
        return {"colour": True} if self.is_colour else {}

    @property
    def provenance(self) -> dict[str, Any]:
        findings = {name: finding._asdict() for name, finding in self.findings.items()}
        return {"producer": self.producer, "findings": findings}


def with_input_findings(
    stated: dict[str, Finding], shape: tuple[int, int, int], is_vector: bool, own_scale: float, hints: Hints
) -> dict[str, Finding]:
    """Add the frame order and the input scale: as the hints give them, or the file, or the conventions."""
    findings = {
        "frame_order": Finding("oldest-first", "assumed", "no format stores it"),
        "input_scale": _usual_scale(own_scale, shape, is_vector),
    }
    findings |= stated
    for name in ("frame_order", "input_scale"):
        if (given := getattr(hints, name)) is not None:
            findings[name] = Finding(given, "given")
    if shape[0] == 1:
        findings["frame_order"] = without_effect("oldest-first")
    return findings


def without_effect(value: object) -> Finding:
    """A question is not asked if all its answers give the same outputs."""
    return Finding(value, "inferred", "it makes no difference here")


def _usual_scale(own: float, shape: tuple[int, int, int], is_vector: bool) -> Finding:
    if abs(own) < _BYTE_SCALE:
        return Finding(own, "read", "a layer scales the input")
    if not is_vector:
        then = "" if own == 1 else ", then a layer scales them"
        return Finding(own / 255, "assumed", f"the caller divided the pixels by 255{then}")
    if shape[2] % RAM_BYTES:
        return Finding(own, "inferred", "vectors are fed as they are")
    return Finding(own, "assumed", "if it reads an Atari's RAM, the caller may have divided that by 255")
