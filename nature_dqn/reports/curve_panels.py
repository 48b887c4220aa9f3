"""One panel of learning curves: each group's line on a task, and published ones under them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from nature_dqn.runs.logged_run import LoggedRun

from . import curves
from .curves import Curve, Point
from .groups import Group
from .plotting import PUBLISHED_GREY, draw_line, group_style

BEYOND = 1.15  # the axis ends this far past our longest run, and so does every published curve
CurvesOf = Callable[[list[LoggedRun]], list[Curve]]


class Published(NamedTuple):
    label: str
    curve: Curve
    dashes: Any = "-"


def our_lines(groups: list[Group], game: str, curves_of: CurvesOf) -> dict[int, list[Point]]:
    """Return the points of each group that has any, by its number."""
    lines = (curves.over_seeds(curves_of(group.games.get(game, []))) for group in groups)
    return {number: points for number, points in enumerate(lines) if points}


def draw_panel(
    axes: Axes, groups: list[Group], game: str, ours: dict[int, list[Point]], published: list[Published]
) -> dict[str, Any]:
    """Return the lines by their labels."""
    lines = {}
    end = BEYOND * max(points[-1].x for points in ours.values())
    unit, unit_name = (1e6, "millions") if end >= 1e6 else (1e3, "thousands")
    for number, points in ours.items():
        group = groups[number]
        is_plain = group.protocol in ("2015", "greedy") or "protocol=" in group.label
        label = group.label if is_plain else f"{group.label} ({group.protocol} protocol)"
        lines[label] = draw_line(axes, points, unit, zorder=3, **group_style(number))
    for label, curve, dashes in published:
        if early := _up_to(end, curve):
            # Rings show a curve of one point, and one that ours covers exactly.
            logged = [place for place, point in enumerate(early) if point.x in curve]
            rings: dict[str, Any] = {
                "marker": "o" if len(logged) <= 50 else "",
                "markevery": logged,
                "markersize": 5,
                "fillstyle": "none",
            }
            lines[label] = draw_line(axes, early, unit, color=PUBLISHED_GREY, linestyle=dashes, **rings)
    counted = curves.what_is_counted(groups[min(ours)].games[game][0])
    axes.set(xlim=(0, end / unit), xlabel=f"{counted} ({unit_name})")
    return lines


def _up_to(end: float, curve: Curve) -> list[Point]:
    """Cut a curve at `end`, so that its later heights do not stretch the axis either."""
    points = [Point(frames, value) for frames, value in sorted(curve.items())]
    early = [point for point in points if point.x <= end]
    if 0 < len(early) < len(points):
        early.append(Point(end, float(np.interp(end, *np.array(points, float).T[:2]))))
    return early
