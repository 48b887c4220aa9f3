"""The figures that callbacks logged, from custom.csv."""

from functools import cache, partial
from typing import Any

from nature_dqn.pages.page import Drawing
from nature_dqn.runs.logged_run import LoggedRun

from . import curves
from .curve_panels import draw_panel, our_lines
from .groups import Group
from .plotting import add_legend, panels

MOST_PANELS = 36


def custom_drawing(groups: list[Group]) -> Drawing:
    """One panel for each name and task."""
    figures_of = cache(curves.custom_figures)

    def curves_of(runs: list[LoggedRun], name: str) -> list[curves.Curve]:
        return [figures_of(run).get(name, {}) for run in runs]

    cells = sorted(
        {
            (name, task)
            for group in groups
            for task, runs in group.games.items()
            for run in runs
            for name in figures_of(run)
        }
    )
    caption = "What callbacks logged. Values that lie close together in a long run are averaged."
    if len(cells) > MOST_PANELS:
        caption += f" These are the first {MOST_PANELS} of {len(cells)}: --only shows fewer tasks."
        cells = cells[:MOST_PANELS]
    if not cells:
        return Drawing("custom", "", "", None)
    figure, all_axes = panels(len(cells))
    legend: dict[str, Any] = {}
    for axes, (name, task) in zip(all_axes, cells, strict=True):
        axes.set(title=task, ylabel=name)
        legend |= draw_panel(axes, groups, task, our_lines(groups, task, partial(curves_of, name=name)), [])
    add_legend(figure, legend)
    return Drawing("custom", "Your own figures", caption, figure)
