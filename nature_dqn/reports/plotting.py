"""What the report's figures share: panels, colours, lines with bands, and legends."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .curves import Point

PUBLISHED_GREY = "0.55"


def panels(count: int, columns: int = 0, size: tuple[float, float] = (4, 2.8)) -> tuple[Figure, list[Axes]]:
    columns = columns or min(count, max(2, math.ceil(math.sqrt(count))))
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(size[0] * columns, 7), size[1] * rows + 0.5))
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def group_style(number: int) -> dict[str, Any]:
    """There are ten colours, so further groups get another kind of line."""
    return {"color": f"C{number}", "linestyle": ["-", "--", ":", "-."][number // 10 % 4]}


def draw_line(axes: Axes, points: list[Point], unit: float = 1e6, **style: Any) -> Any:
    """Draw the points, and their band where they have one."""
    x, values, lows, highs = np.array(points, float).T
    axes.fill_between(x / unit, lows, highs, color=style["color"], alpha=0.14, linewidth=0)
    style.setdefault("marker", "." if len(points) <= 30 else "")
    return axes.plot(x / unit, values, **style)[0]


def add_legend(figure: Figure, handles: dict[str, Any], footnote: str = "") -> None:
    """Put one legend under all panels. The figure grows, so that the panels keep their size."""
    width, height = figure.get_size_inches()
    labels = [textwrap.fill(label, 44) for label in handles]
    longest = max((len(line) for label in labels for line in label.splitlines()), default=1)
    columns = max(1, int(width / (0.085 * longest + 0.7)))
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    if handles:
        place = "outside upper center" if footnote else "outside lower center"
        figure.legend(handles.values(), labels, loc=place, ncols=columns)  # type: ignore[call-overload]
    if footnote:
        footnote = "\n".join(textwrap.fill(line, int(15 * width)) for line in footnote.splitlines())
        figure.supxlabel(footnote, x=0.01, ha="left", fontsize="small", color="0.3")
    figure.set_size_inches(width, height + 0.22 * lines + 0.15 * len(footnote.splitlines()))
