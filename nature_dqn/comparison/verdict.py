"""What the results of both kinds of comparison share: differences, and a verdict as text and JSON."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Difference(NamedTuple):
    """How far one quantity is from the reference's."""

    quantity: str
    layer: str  # empty for a quantity of the whole network
    error: float  # relative
    tolerance: float  # infinite for a quantity that is only shown

    @property
    def passes(self) -> bool:
        return self.error <= self.tolerance

    def cells(self) -> list[str]:
        """Return the error, the tolerance and the verdict, for a table."""
        error = f"{self.error:.1e}"
        if math.isinf(self.tolerance):
            return [error, "none", ""]
        return [error, self._tolerance_text(), "ok" if self.passes else "DIFFERS"]

    def as_failure(self, when: str) -> str:
        what = f"{self.quantity} of {self.layer}" if self.layer else self.quantity
        return f"{what} differs at {when}: {self.error:.1e}, where {self._tolerance_text()} is allowed"

    def as_json(self) -> dict[str, Any]:
        error = self.error if math.isfinite(self.error) else None
        return {"quantity": self.quantity, "layer": self.layer, "error": error, "passed": self.passes}

    def _tolerance_text(self) -> str:
        return f"{self.tolerance:.1e}".replace(".0e", "e")


class Result(ABC):
    """What `compare` prints and plots."""

    @property
    @abstractmethod
    def failure(self) -> str | None:
        """The first thing that differs, if any does."""

    @abstractmethod
    def paragraphs(self) -> list[str]:
        """Return the text above the verdict."""

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Return the JSON beside the verdict."""

    @abstractmethod
    def draw(self, figure: "Figure") -> None: ...

    def text(self) -> str:
        verdict = f"FAIL: {self.failure}" if self.failure else "PASS"
        return "\n\n".join([*self.paragraphs(), verdict])

    def as_json(self) -> dict[str, Any]:
        return {"passed": not self.failure, "failure": self.failure} | self.details()
