"""Final scores: the paper's Figure 3, and the interval plots and profiles of Agarwal et al. (2021).

Each protocol has panels of its own.
"""

import textwrap
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nature_dqn.pages.page import Drawing
from nature_dqn.settings.protocols import PROTOCOLS

from .aggregates import FEWEST_SEEDS, STATISTICS, estimate, share_above
from .curves import BAND_RESAMPLES, Point
from .plotting import PUBLISHED_GREY, add_legend, draw_line, group_style, panels
from .scores import Series

ByProtocol = dict[str, list[Series]]
PROFILE_POINTS = 100
_PAPER, _PERCENT = "the paper's DQN, 200M frames", "human-normalised score (%)"


def score_drawings(all_series: list[Series]) -> Iterator[Drawing]:
    rated = [series for series in all_series if series.rated]
    by_protocol = {one.protocol: [s for s in rated if s.protocol == one.protocol] for one in rated}
    if rated:
        caption = "0% is random play and 100% the protocol's human tester. Whiskers span the seeds."
        yield Drawing("normalised", "Human-normalised scores", caption, _bars(by_protocol))
    if any(sum(map(len, series.normalised)) > 1 for series in rated):
        caption = "Bars are 95% stratified bootstrap intervals. Games weigh equally."
        yield Drawing("intervals", "Median and interquartile mean", caption, _intervals(by_protocol))
        caption = "The share of the runs that score above each level, with 95% bands. Games weigh equally."
        yield Drawing("profiles", "Performance profiles", caption, _profiles(by_protocol))


def _starred(series: Series) -> str:
    return f"{series.label}*" if series.caveats else series.label


def _with_games(series: Series) -> str:
    count = len(series.rated)
    return f"{_starred(series)} ({count} {'game' if count == 1 else 'games'})"


def _footnote(by_protocol: ByProtocol, has_intervals: bool = True) -> str:
    """A figure may be shown without the tables, so it says that they qualify it."""
    shown = [series for alike in by_protocol.values() for series in alike]
    lines = []
    if any(series.caveats for series in shown):
        lines.append("* With caveats: see the notes to the tables.")
    if has_intervals and any(len(seeds) < FEWEST_SEEDS for series in shown for seeds in series.normalised):
        lines.append(f"A group gets no interval unless every game has {FEWEST_SEEDS} seeds.")
    return "\n".join(lines)


def _bars(by_protocol: ByProtocol) -> Figure:
    heights = [
        1 + 0.15 * (len(alike) + 1) * len({result.game for series in alike for result in series.rated})
        for alike in by_protocol.values()
    ]
    figure, legend = Figure(figsize=(8, sum(heights))), dict[str, Any]()
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (protocol, alike) in zip(all_axes, by_protocol.items(), strict=True):
        axes.set(title=PROTOCOLS[protocol].title, xlabel=_PERCENT)
        legend |= _draw_bars(axes, alike)
    add_legend(figure, legend, _footnote(by_protocol, has_intervals=False))
    return figure


def _draw_bars(axes: Axes, alike: list[Series]) -> dict[str, Any]:
    results = {result.game: result for series in reversed(alike) for result in series.rated}
    papers = {game: result.paper.dqn_normalized_pct for game, result in results.items() if result.paper}
    games = sorted(results, key=lambda game: papers.get(game, fmean(results[game].normalised)))
    count = len(alike) + bool(papers)
    height, bars = 0.8 / count, {}
    offsets = height * ((count - 1) / 2 - np.arange(count))
    for series, offset in zip(alike, offsets, strict=False):
        places = [games.index(result.game) + offset for result in series.rated]
        means, lows, highs = (
            np.array([of(seeds) for seeds in series.normalised]) for of in (fmean, min, max)
        )
        whiskers = np.abs([means - lows, highs - means])
        bars[_starred(series)] = axes.barh(places, means, height, xerr=whiskers, color=f"C{series.number}")
    if papers:
        lengths = [papers[game] for game in games]
        bars[_PAPER] = axes.barh(np.arange(len(games)) + offsets[-1], lengths, height, color="0.7")
    axes.set_yticks(range(len(games)), games)
    axes.set_ylim(-0.6, len(games) - 0.4)
    axes.axvline(100, color="0.3", linewidth=0.8, linestyle="--")
    return bars


def _intervals(by_protocol: ByProtocol) -> Figure:
    heights = [0.9 + 0.4 * len(alike) for alike in by_protocol.values()]
    figure, legend = Figure(figsize=(9, sum(heights))), {}
    rows = figure.subplots(len(heights), len(STATISTICS), squeeze=False, sharey="row", height_ratios=heights)
    for row, (protocol, alike) in zip(rows, by_protocol.items(), strict=True):
        for axes, (name, statistic) in zip(row, STATISTICS.items(), strict=True):
            for place, series in enumerate(alike):
                value, low, high = estimate(statistic, series.normalised)
                if low is not None and high is not None:
                    axes.barh(place, high - low, 0.55, low, color=f"C{series.number}", alpha=0.45)
                axes.plot(value, place, "o", color=f"C{series.number}")
                if series.papers:
                    papers = estimate(statistic, series.papers).value
                    legend[f"{_PAPER}, same games"] = axes.plot(papers, place, "x", color="0.4")[0]
            axes.use_sticky_edges = False
            axes.set(xlabel=f"{name}, % of human", ylim=(len(alike) - 0.4, -0.6))
        row[0].set_title(PROTOCOLS[protocol].title, loc="left")
        row[0].set_yticks(range(len(alike)), [textwrap.fill(_with_games(series), 36) for series in alike])
    add_legend(figure, legend, _footnote(by_protocol))
    return figure


def _profiles(by_protocol: ByProtocol) -> Figure:
    figure, all_axes = panels(len(by_protocol), size=(4.5, 3.2))
    legend = {}
    for axes, (protocol, alike) in zip(all_axes, by_protocol.items(), strict=True):
        scores = [score for series in alike for seeds in series.normalised for score in seeds]
        # A few games score thousands of percent, and would leave no room for the others.
        levels = np.linspace(
            min(0, min(scores)) - 1, np.clip(1.1 * np.percentile(scores, 90), 110, 800), PROFILE_POINTS
        )
        for series in alike:
            points = _profile(series.normalised, levels.tolist())
            legend[_with_games(series)] = draw_line(axes, points, 1, **group_style(series.number))
        if alike[0].papers and all(series.papers == alike[0].papers for series in alike):
            points = _profile(alike[0].papers, levels.tolist())
            legend[_PAPER] = draw_line(axes, points, 1, color=PUBLISHED_GREY)
        axes.set(title=PROTOCOLS[protocol].title, xlabel=_PERCENT, ylabel="share of runs above it")
        axes.set_ylim(-0.02, 1.02)
    add_legend(figure, legend, _footnote(by_protocol))
    return figure


def _profile(scores: list[list[float]], levels: list[float]) -> list[Point]:
    return [Point(level, *estimate(share_above(level), scores, BAND_RESAMPLES)) for level in levels]
