"""What the report's tables hold."""

from statistics import fmean
from typing import NamedTuple

from nature_dqn.runs.logged_run import LoggedRun

from .aggregates import FEWEST_SEEDS, STATISTICS, estimate
from .groups import Group, shown
from .scores import Caveat, Series, scores_of

Cell = str | float | None
NO_INTERVAL = Caveat(f"no interval: that takes at least {FEWEST_SEEDS} seeds of every game", comparable=True)


class Row(NamedTuple):
    cells: list[Cell]
    caveats: list[Caveat] = []


class Table(NamedTuple):
    name: str
    title: str
    caption: str
    columns: list[str]
    rows: list[Row]
    qualified: tuple[str, ...] = ()  # a row's caveats are about the first of these columns that it fills
    left_out: tuple[str, ...] = ()  # why each run or evaluation that the report does not use is not


def scores_table(all_series: list[Series]) -> Table:
    rows = []
    for series in all_series:
        for result in series.results:
            scores = result.scores
            paper = result.paper
            baseline = result.baseline
            _, low, high = result.mean
            percent = fmean(result.normalised) if baseline else None
            ours: list[Cell] = [len(scores), fmean(scores), min(scores), max(scores), percent]
            papers = (paper.dqn, paper.dqn_normalized_pct) if paper else (None, None)
            cells = [result.game, series.label, *ours, *papers, *(baseline or (None, None))]
            cells += [series.protocol, result.frames, result.steps, low, high, result.network]
            rows.append(Row(cells, result.caveats))
    ours_columns = ["game", "group", "seeds", "score", "lowest", "highest", "% of human"]
    published_columns = ["paper's DQN", "paper's %", "random", "human"]
    caption = (
        "The mean, lowest and highest over seeds. Low and high bound the mean's 95% bootstrap interval, from "
        f"{FEWEST_SEEDS} seeds on. The network that was scored is a run's best, by its evaluations, or its "
        "last."
    )
    if any(series.rated for series in all_series):
        caption += " Random and human scores are those of the row's protocol."
    if any(series.papers for series in all_series):
        caption += " The paper's figures are from Mnih et al., Nature 518 (2015), Extended Data Table 2."
    return Table(
        "scores",
        "Scores",
        caption,
        [*ours_columns, *published_columns, "protocol", "frames", "steps", "low", "high", "network"],
        sorted(rows, key=lambda row: str(row.cells[0])),
        ("% of human", "score"),
    )


def aggregates_table(all_series: list[Series]) -> Table:
    rows = []
    for series in all_series:
        for name, statistic in STATISTICS.items() if series.rated else ():
            ours = estimate(statistic, series.normalised)
            papers = estimate(statistic, series.papers).value if series.papers else None
            cells = [series.label, len(series.rated), name, *ours, papers, series.protocol]
            caveats = [*series.caveats, NO_INTERVAL] if ours.low is None else series.caveats
            rows.append(Row(cells, caveats))
    return Table(
        "aggregates",
        "Over all games",
        "Human-normalised scores in percent. Games weigh equally. Low and high bound a 95% stratified "
        "bootstrap interval. The paper's figure is over the same games.",
        ["group", "games", "statistic", "% of human", "low", "high", "paper's %", "protocol"],
        rows,
        ("% of human",),
    )


def groups_table(groups: list[Group]) -> Table:
    def row(group: Group) -> Row:
        first = [group.traits[name] for name in ("preset", "protocol", "backend")]
        others = [shown(name, value) for name, value in list(group.traits.items())[len(first) :]]
        return Row([group.label, len(group.runs), *first, ", ".join(others) or "none"])

    return Table(
        "groups",
        "Groups",
        "The runs of a group differ only in game, seed and length.",
        ["group", "runs", "preset", "protocol", "backend", "changes"],
        [row(group) for group in groups],
    )


def runs_table(groups: list[Group]) -> Table:
    def row(label: str, task: str, run: LoggedRun) -> Row:
        settings = run.settings
        cells: list[Cell] = [run.folder.resolve().name, label, task, settings.seed, run.steps, settings.steps]
        if not (scores := scores_of(run)):
            return Row([*cells, None, "none yet", None])
        score = scores[0]
        how = [] if score.protocol == "2015" else [score.protocol]
        if score.departures:
            how.append(score.departures)
        if score.steps is None:
            how.append("step unknown")
        return Row([*cells, score.value, ", ".join(how) or "the paper's", score.network])

    return Table(
        "runs",
        "Runs",
        "A step is one decision of the agent.",
        ["run", "group", "game", "seed", "steps logged", "steps planned", "score", "protocol", "network"],
        [
            row(group.label, task, run)
            for group in groups
            for task, runs in group.games.items()
            for run in runs
        ],
    )
