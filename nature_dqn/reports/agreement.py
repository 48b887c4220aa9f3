"""Runs of the Dopamine presets beside Dopamine's own five, and whether they agree."""

from typing import Any, NamedTuple

from matplotlib.axes import Axes

from nature_dqn.pages.page import Drawing
from nature_dqn.published.dopamine import DEVIATIONS, SHARE, WINDOW, agreeing_range, five_runs
from nature_dqn.runs.logged_run import LoggedRun

from . import curves
from .curve_panels import Published, draw_panel
from .curves import Curve
from .groups import Group, changes_of, shown
from .plotting import PUBLISHED_GREY, add_legend, panels
from .tables import Cell, Row, Table

# These change a run only as another seed would.
_HARMLESS = "float64", "draw_size", "validation_size"
_TITLE = "Beside Dopamine's five runs"
_RULE = (
    "A score is the mean of the training games that ended in a million frames. It agrees if it is within "
    f"{DEVIATIONS} standard deviations of the mean of Dopamine's five, or within {SHARE:.0%} of that mean. "
    "Dopamine's are from google/dopamine (5873f54), baselines/atari/data."
)


class Check(NamedTuple):
    """A score of ours, and Dopamine's five after as many frames."""

    frames: int
    score: float
    theirs: list[float]

    @property
    def agrees(self) -> bool:
        low, high = agreeing_range(self.theirs)
        return low <= self.score <= high


class Comparison(NamedTuple):
    group: int  # its number
    run: LoggedRun
    curve: Curve
    checks: list[Check]
    departures: list[str]  # from the preset. With any, the run is not Dopamine's agent, and is not judged.


def comparisons_of(groups: list[Group]) -> list[Comparison]:
    comparisons = []
    for number, group in enumerate(groups):
        for run in group.runs:
            settings = run.settings
            if settings.env or not (five := five_runs(settings.preset, settings.game)):
                continue
            curve = curves.whole_windows(run, WINDOW)
            checks = [
                Check(frames, score, [theirs[frames] for theirs in five])
                for frames, score in curve.items()
                if frames in five[0]
            ]
            changes = changes_of(settings)
            departures = [shown(name, value) for name, value in changes.items() if name not in _HARMLESS]
            comparisons.append(Comparison(number, run, curve, checks, departures))
    return comparisons


def agreement_table(groups: list[Group], comparisons: list[Comparison]) -> Table:
    rows = []
    for number, run, _, checks, departures in comparisons:
        which: list[Cell] = [run.settings.game, groups[number].label, run.settings.seed]
        for check in checks:
            theirs = min(check.theirs), max(check.theirs), *agreeing_range(check.theirs)
            verdict = "yes" if check.agrees else "no"
            if departures:
                verdict = f"not judged: it has {', '.join(departures)}"
            rows.append(Row([*which, check.frames, check.score, *theirs, verdict]))
        if not checks:
            rows.append(Row([*which, *[None] * 6, "not judged: it has no score for a whole million frames"]))
    ours_columns = ["game", "group", "seed", "frames", "score"]
    their_columns = ["Dopamine's lowest", "Dopamine's highest", "agreeing from", "agreeing to"]
    return Table("dopamine", _TITLE, _RULE, [*ours_columns, *their_columns, "agrees"], rows)


def agreement_drawing(groups: list[Group], comparisons: list[Comparison]) -> Drawing:
    by_panel: dict[tuple[str, str], list[Comparison]] = {}
    for comparison in comparisons:
        if comparison.checks:
            settings = comparison.run.settings
            by_panel.setdefault((settings.game, settings.preset), []).append(comparison)
    if not by_panel:
        return Drawing("dopamine", "", "", None)
    figure, all_axes = panels(len(by_panel))
    legend: dict[str, Any] = {}
    for axes, (game, preset) in zip(all_axes, sorted(by_panel), strict=True):
        ours = by_panel[game, preset]
        lines = {
            number: curves.over_seeds([each.curve for each in ours if each.group == number])
            for number in sorted({each.group for each in ours})
        }
        theirs = [Published("Dopamine's five runs", curve) for curve in five_runs(preset, game)]
        legend |= draw_panel(axes, groups, game, lines, theirs)
        legend["scores that agree"] = _draw_ranges(axes, ours)
        axes.set(title=f"{game}, {preset}\n{_tally(ours)}", ylabel="score in training")
    add_legend(figure, legend)
    return Drawing("dopamine", _TITLE, _RULE, figure)


def _draw_ranges(axes: Axes, comparisons: list[Comparison]) -> Any:
    ranges = {check.frames: agreeing_range(check.theirs) for each in comparisons for check in each.checks}
    lows, highs = zip(*ranges.values(), strict=True)
    millions = [frames / 1e6 for frames in ranges]
    return axes.vlines(millions, lows, highs, color=PUBLISHED_GREY, alpha=0.3, linewidth=7, zorder=1)


def _tally(comparisons: list[Comparison]) -> str:
    judged = [check for each in comparisons if not each.departures for check in each.checks]
    if not judged:
        return "not judged: other settings"
    tally = f"{sum(check.agrees for check in judged)} of {len(judged)} scores agree"
    return f"{tally}, in the unmodified runs" if any(each.departures for each in comparisons) else tally
