"""Final scores in tasks that have no human score, and so cannot be aggregated: a panel for each."""

import textwrap

from nature_dqn.pages.page import Drawing

from .aggregates import FEWEST_SEEDS
from .plotting import panels
from .scores import Series


def task_drawing(all_series: list[Series]) -> Drawing:
    unrated = [(series, result) for series in all_series for result in series.results if not result.baseline]
    tasks = sorted({result.game for _, result in unrated})
    if not tasks:
        return Drawing("tasks", "", "", None)
    rows = max(sum(result.game == task for _, result in unrated) for task in tasks)
    figure, all_axes = panels(len(tasks), size=(5, 0.8 + 0.45 * rows))
    for axes, task in zip(all_axes, tasks, strict=True):
        own = [(series, result) for series, result in unrated if result.game == task]
        for place, (series, result) in enumerate(own):
            colour = f"C{series.number}"
            mean, low, high = result.mean
            if low is not None and high is not None:
                axes.barh(place, high - low, 0.55, low, color=colour, alpha=0.45)
            axes.plot(result.scores, [place] * len(result.scores), "|", color="0.3")
            axes.plot(mean, place, "o", color=colour)
        axes.set_yticks(range(len(own)), [textwrap.fill(series.label, 30) for series, _ in own])
        axes.use_sticky_edges = False
        axes.set(title=task, xlabel="score", ylim=(len(own) - 0.4, -0.6))
    caption = (
        "Ticks are seeds, and dots their mean. Bars are its 95% bootstrap interval, where there are at least "
        f"{FEWEST_SEEDS} seeds."
    )
    return Drawing("tasks", "Scores in each task", caption, figure)
