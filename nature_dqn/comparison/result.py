"""What a comparison found, as a table, JSON and a plot."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nature_dqn.console.tables import text_table

from .lockstep import Difference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LARGEST_FLOAT64_DRIFT = 1e-8


@dataclass
class Comparison:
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
        if fault:
            self.mismatch = f"at update {len(self.drift) + 1}, {fault}"
        for difference in differences:
            known = self.worst.setdefault(difference[:2], difference)
            self.worst[difference[:2]] = max(known, difference, key=lambda each: each.error)
            if not difference.passes and not self.mismatch:
                quantity, layer, error, tolerance = difference
                self.mismatch = (
                    f"{quantity}{f' of {layer}' if layer else ''} differs at update {len(self.drift) + 1}: "
                    f"{error:.1e}, where {tolerance:.0e} is allowed"
                )

    @property
    def failure(self) -> str | None:
        """In float32 free-running networks drift apart by rounding alone, so that is no failure."""
        if self.mismatch or not self.float64:
            return self.mismatch
        if max(self.drift) > LARGEST_FLOAT64_DRIFT:
            return f"free-running weights drift by {max(self.drift):.1e}, over {LARGEST_FLOAT64_DRIFT}"
        return "free-running networks choose different actions" if self.different_actions else None

    def text(self) -> str:
        rows = [
            [quantity, layer, f"{error:.1e}", f"{tolerance:.0e}", "DIFFERS" if error > tolerance else "ok"]
            for quantity, layer, error, tolerance in self.worst.values()
        ]
        lines = [
            f"{self.names[0]} against {self.names[1]}, {len(self.drift)} updates",
            f"\nFrom equal state, the worst relative error ({self.retried} near-ties were redone):",
            text_table(rows, ["quantity", "layer", "error", "tolerance", ""]),
        ]
        if self.drift:
            lines += [
                f"\nFree-running, the weights end {self.drift[-1]:.1e} apart; rounding-sized noise within "
                f"one backend gives {self.rounding_drift[-1]:.1e}.",
                f"{self.actions - self.different_actions:,} of {self.actions:,} greedy actions are the same.",
            ]
        return "\n".join([*lines, f"\nFAIL: {self.failure}" if self.failure else "\nPASS"])

    def as_json(self) -> dict[str, Any]:
        rows = [
            row._asdict() | {"error": row.error if math.isfinite(row.error) else None, "passed": row.passes}
            for row in self.worst.values()
        ]
        counts = {name: getattr(self, name) for name in ("retried", "actions", "different_actions")}
        verdict = {"passed": not self.failure, "failure": self.failure, "updates": len(self.drift)}
        drifts = {"drift": self.drift, "rounding_drift": self.rounding_drift}
        return verdict | {"backends": self.names, "differences": rows} | counts | drifts

    def draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 4)
        axes, updates = figure.subplots(), range(1, len(self.drift) + 1)
        axes.plot(updates, self.drift, ".-", label=" against ".join(self.names))
        axes.plot(updates, self.rounding_drift, ".-", label=f"{self.names[0]} with rounding-sized noise")
        axes.set(xlabel="updates", ylabel="largest difference in a weight", yscale="log")
        axes.set_title("Free-running drift: a bug lies far above the noise from the start")
        axes.legend()
