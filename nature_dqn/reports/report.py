"""Writes a report: one page, and its figures and tables as files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from nature_dqn.errors import printable, say
from nature_dqn.pages.outputs import OutputFolder
from nature_dqn.pages.page import PAGE, Drawing, page_files
from nature_dqn.published.others import SOURCES

from .agreement import agreement_drawing, agreement_table, comparisons_of
from .curve_figures import curve_drawings
from .groups import grouped, relabelled
from .score_figures import score_drawings
from .scores import series_of
from .selection import find_runs
from .tables import aggregates_table, groups_table, runs_table, scores_table
from .task_figures import task_drawing
from .typesetting import FORMS, footnotes_of, for_reading


def write_report(
    paths: Sequence[Path],
    out: Path,
    only: Sequence[str] = (),
    labels: Mapping[str, str] | None = None,
    sources: Sequence[str] = (),
) -> list[Path]:
    """Return the files written, the page first."""
    runs = find_runs(paths, only)
    left_out = [reason for run in runs for reason in run.unused]
    groups = relabelled(grouped(runs, left_out.append), labels or {})
    for reason in left_out:
        say(printable(reason))
    series = [one for number, group in enumerate(groups) for one in series_of(group, number)]
    comparisons = comparisons_of(groups)
    tables = [scores_table(series), aggregates_table(series), groups_table(groups), runs_table(groups)]
    if comparisons:
        tables.append(agreement_table(groups, comparisons))
    tables = [table._replace(left_out=tuple(left_out)) for table in tables]
    sources = [source for source in SOURCES if source in sources or "all" in sources]
    table_files = {
        f"{table.name}.{suffix}": form(table).encode(errors="replace")
        for table in tables
        for suffix, form in FORMS.items()
    }
    folder = OutputFolder(out, "report")
    folder.check([PAGE, *table_files])
    footnotes = footnotes_of(tables)

    def drawings() -> Iterator[Drawing]:
        """A figure has the page's style and layout only if it is drawn when the page asks for it."""
        yield agreement_drawing(groups, comparisons)
        yield from curve_drawings(groups, sources)
        yield from score_drawings(series)
        yield task_drawing(series)

    files = page_files(
        "reports/page.html",
        drawings(),
        tables=[(table, for_reading(table, footnotes)) for table in tables if table.rows],
        footnotes=footnotes,
        left_out=left_out,
        has_scores=bool(series),
        not_comparable=any(not caveat.comparable for one in series for caveat in one.caveats),
    )
    return folder.write(files | table_files)
