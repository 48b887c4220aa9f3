"""How closely a run repeated the 2015 program's log, as a table, JSON and a plot."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from nature_dqn.console.tables import text_table
from nature_dqn.published.original import LOGGED_LAYERS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Relative errors. Rounding gives at most half of these. Another run from the same first weights exceeds one.
LIMITS = {"weight_mean": 3e-4, "weight_max": 3e-3, "gradient_mean": 0.15}
QUANTITIES = (*LIMITS, "gradient_max")
CAVEAT = (
    "The values are still near 0 here, so this cannot see the discount, the clamps or a full replay.\n"
    "Runs part for good once rounding changes one greedy action, which may come early by chance."
)


class Pair(NamedTuple):
    """One figure of our run, and the 2015 program's."""

    step: int
    quantity: str
    layer: str
    ours: float
    original: float

    @property
    def error(self) -> float:
        return abs(self.ours / self.original - 1)

    @property
    def passes(self) -> bool:
        return self.error <= LIMITS.get(self.quantity, math.inf)


@dataclass
class Repetition:
    """How closely a run repeated the log."""

    game: str
    backend: str
    pairs: list[Pair]

    @property
    def failure(self) -> str | None:
        if miss := next((pair for pair in self.pairs if not pair.passes), None):
            return (
                f"{miss.quantity} of {miss.layer} differs at step {miss.step:,}: "
                f"{miss.error:.1e}, where {LIMITS[miss.quantity]:.1e} is allowed"
            )
        return None

    def worst(self) -> list[Pair]:
        """Return, for each step and quantity, the layer that is furthest off."""
        worst = {pair[:2]: pair for pair in sorted(self.pairs, key=lambda pair: pair.error)}
        return sorted(worst.values(), key=lambda pair: (pair.step, QUANTITIES.index(pair.quantity)))

    def text(self) -> str:
        def row(pair: Pair) -> list[str]:
            figures = [
                f"{pair.step:,}",
                pair.quantity,
                pair.layer,
                f"{pair.ours:.7g}",
                f"{pair.original:.7g}",
            ]
            limit = LIMITS.get(pair.quantity)
            verdict = [f"{limit:.1e}", "ok" if pair.passes else "DIFFERS"] if limit else ["none", ""]
            return [*figures, f"{pair.error:.1e}", *verdict]

        columns = ["step", "figure", "worst layer", "ours", "2015", "error", "limit", ""]
        table = text_table(map(row, self.worst()), columns)
        verdict = f"FAIL: {self.failure}" if self.failure else "PASS"
        title = f"{self.backend} on {self.game}, against the 2015 program's log"
        return "\n\n".join([title, table, CAVEAT, verdict])

    def as_json(self) -> dict[str, Any]:
        figures = [pair._asdict() | {"error": pair.error, "passed": pair.passes} for pair in self.pairs]
        verdict = {"passed": not self.failure, "failure": self.failure, "limits": LIMITS}
        return verdict | {"game": self.game, "backend": self.backend, "figures": figures}

    def draw(self, figure: "Figure") -> None:
        figure.set_size_inches(10, 6)
        figure.suptitle(
            f"{self.game}: the {self.backend} backend (lines) and the 2015 program's log (circles)"
        )
        for quantity, (values, errors) in zip(LIMITS, figure.subplots(2, 3, sharex=True).T, strict=True):
            for number, layer in enumerate(LOGGED_LAYERS):
                pairs = [pair for pair in self.pairs if (pair.quantity, pair.layer) == (quantity, layer)]
                steps, colour = [pair.step / 1000 for pair in pairs], f"C{number}"
                values.plot(steps, [pair.ours for pair in pairs], ".-", color=colour, label=layer)
                values.plot(steps, [pair.original for pair in pairs], "o", color=colour, fillstyle="none")
                errors.plot(steps, [max(pair.error, 1e-9) for pair in pairs], ".-", color=colour)
            errors.axhline(LIMITS[quantity], color="0.3", linestyle="--")
            values.set(title=quantity.replace("_", " "), yscale="log")
            errors.set(xlabel="steps (thousands)", ylabel="relative error; dashed: the limit", yscale="log")
        figure.legend(*values.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
