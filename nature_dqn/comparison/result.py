"""What a comparison of two backends found, as a table, JSON and a plot."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nature_dqn.console.tables import text_table

from .verdict import Difference, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LARGEST_FLOAT64_DRIFT = 1e-8


@dataclass
class Comparison(Result):
    names: tuple[str, str]  # of the checked side and the reference
    float64: bool
    worst: dict[tuple[str, str], Difference] = field(default_factory=dict)
    mismatch: str | None = None  # the first, from equal state
    retried: int = 0
    # After each update, the largest gap between two free-running networks' weights.
    drift: list[float] = field(default_factory=list)
    rounding_drift: list[float] = field(default_factory=list)
    actions: int = 0
    different_actions: int = 0

    def add(self, differences: list[Difference], fault: str | None) -> None:
        """Take in the next update's differences."""
        when = f"update {len(self.drift) + 1}"
        if fault:
            self.mismatch = f"at {when}, {fault}"
        for difference in differences:
            key = difference.quantity, difference.layer
            if key not in self.worst or difference.error > self.worst[key].error:
                self.worst[key] = difference
            if not difference.passes and not self.mismatch:
                self.mismatch = difference.as_failure(when)

    @property
    def failure(self) -> str | None:
        """In float32 free-running networks drift apart by rounding alone, so that is no failure."""
        if self.mismatch or not self.float64:
            return self.mismatch
        if max(self.drift) > LARGEST_FLOAT64_DRIFT:
            return f"free-running weights drift by {max(self.drift):.1e}, over {LARGEST_FLOAT64_DRIFT}"
        return "free-running networks choose different actions" if self.different_actions else None

    def paragraphs(self) -> list[str]:
        rows = [[worst.quantity, worst.layer, *worst.cells()] for worst in self.worst.values()]
        table = text_table(rows, ["quantity", "layer", "error", "tolerance", ""])
        paragraphs = [
            f"{self.names[0]} against {self.names[1]}, {len(self.drift)} updates",
            f"From equal state, the worst relative error ({self.retried} near-ties were redone):\n{table}",
        ]
        if self.drift:
            paragraphs.append(
                f"Free-running, the weights end {self.drift[-1]:.1e} apart; rounding-sized noise within "
                f"one backend gives {self.rounding_drift[-1]:.1e}.\n"
                f"{self.actions - self.different_actions:,} of {self.actions:,} greedy actions are the same."
            )
        return paragraphs

    def details(self) -> dict[str, Any]:
        return {
            "updates": len(self.drift),
            "backends": self.names,
            "differences": [
                worst.as_json() | {"tolerance": worst.tolerance} for worst in self.worst.values()
            ],
            "retried": self.retried,
            "actions": self.actions,
            "different_actions": self.different_actions,
            "drift": self.drift,
            "rounding_drift": self.rounding_drift,
        }

    def draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 4)
        axes = figure.subplots()
        updates = range(1, len(self.drift) + 1)
        axes.plot(updates, self.drift, ".-", label=" against ".join(self.names))
        axes.plot(updates, self.rounding_drift, ".-", label=f"{self.names[0]} with rounding-sized noise")
        axes.set(xlabel="updates", ylabel="largest difference in a weight", yscale="log")
        axes.set_title("Free-running drift: a bug lies far above the noise from the start")
        axes.legend()
