"""How closely a run repeated the 2015 program's log, as a table, JSON and a plot."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from nature_dqn.console.tables import text_table
from nature_dqn.published.original import LOGGED_LAYERS

from .verdict import Difference, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Relative errors. Rounding gives at most half of these. Another run from the same initial weights exceeds at
# least one of them.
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
    def difference(self) -> Difference:
        error = abs(self.ours / self.original - 1)
        return Difference(self.quantity, self.layer, error, LIMITS.get(self.quantity, math.inf))

    def cells(self) -> list[str]:
        values = f"{self.ours:.7g}", f"{self.original:.7g}"
        return [f"{self.step:,}", self.quantity, self.layer, *values, *self.difference.cells()]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | self.difference.as_json()


@dataclass
class Repetition(Result):
    """How closely a run repeated the log."""

    game: str
    backend: str
    pairs: list[Pair]

    @property
    def failure(self) -> str | None:
        for pair in self.pairs:
            if not pair.difference.passes:
                return pair.difference.as_failure(f"step {pair.step:,}")
        return None

    def worst(self) -> list[Pair]:
        """Return, for each step and quantity, the layer that is furthest off."""
        by_error = sorted(self.pairs, key=lambda pair: pair.difference.error)
        worst = {(pair.step, pair.quantity): pair for pair in by_error}  # the last one for a key stays
        return sorted(worst.values(), key=lambda pair: (pair.step, QUANTITIES.index(pair.quantity)))

    def paragraphs(self) -> list[str]:
        columns = ["step", "figure", "worst layer", "ours", "2015", "error", "limit", ""]
        table = text_table([pair.cells() for pair in self.worst()], columns)
        return [f"{self.backend} on {self.game}, against the 2015 program's log", table, CAVEAT]

    def details(self) -> dict[str, Any]:
        figures = [pair.as_json() for pair in self.pairs]
        return {"limits": LIMITS, "game": self.game, "backend": self.backend, "figures": figures}

    def draw(self, figure: "Figure") -> None:
        figure.set_size_inches(10, 6)
        figure.suptitle(
            f"{self.game}: the {self.backend} backend (lines) and the 2015 program's log (circles)"
        )
        for quantity, (values, errors) in zip(LIMITS, figure.subplots(2, 3, sharex=True).T, strict=True):
            for number, layer in enumerate(LOGGED_LAYERS):
                pairs = [pair for pair in self.pairs if (pair.quantity, pair.layer) == (quantity, layer)]
                steps = [pair.step / 1000 for pair in pairs]
                colour = f"C{number}"
                values.plot(steps, [pair.ours for pair in pairs], ".-", color=colour, label=layer)
                values.plot(steps, [pair.original for pair in pairs], "o", color=colour, fillstyle="none")
                errors.plot(steps, [max(pair.difference.error, 1e-9) for pair in pairs], ".-", color=colour)
            errors.axhline(LIMITS[quantity], color="0.3", linestyle="--")
            values.set(title=quantity.replace("_", " "), yscale="log")
            errors.set(xlabel="steps (thousands)", ylabel="relative error; dashed: the limit", yscale="log")
        figure.legend(*values.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
