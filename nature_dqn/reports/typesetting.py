"""A table as CSV, Markdown and LaTeX. Users' text stays text in each of them."""

import csv
import io
import re
from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

from nature_dqn.console.numbers import score_text

from .tables import Cell, Table

_LATEX = {letter: f"\\{letter}" for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, this and the star would belong to the line break before it
    "*": "{*}",
}


class Entry(NamedTuple):
    text: str
    is_number: bool = False
    marks: tuple[int, ...] = ()  # the numbers of its footnotes


def footnotes_of(tables: list[Table]) -> list[str]:
    caveats = (caveat for table in tables for row in table.rows for caveat in row.caveats)
    return list(dict.fromkeys(caveat.footnote for caveat in caveats))


def for_reading(table: Table, footnotes: list[str]) -> list[list[Entry]]:
    """Return the heading and the rows, rounded, with their footnote marks and without empty columns."""
    rows = [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows]
    columns = [name for name in table.columns if not rows or any(row[name] is not None for row in rows)]
    lines = [[Entry(name, any(_is_number(row[name]) for row in rows)) for name in columns]]
    for cells, row in zip(rows, table.rows, strict=True):
        marked = next((name for name in table.qualified if cells[name] is not None), None)
        marks = tuple(sorted({footnotes.index(caveat.footnote) + 1 for caveat in row.caveats}))
        lines.append(
            [
                Entry(_shown(cells[name]), _is_number(cells[name]), marks if name == marked else ())
                for name in columns
            ]
        )
    return lines


def as_csv(table: Table) -> str:
    """Give every digit, and the caveats in full."""
    lines: list[list[Cell]] = [[*table.columns], *([*row.cells] for row in table.rows)]
    if table.qualified:
        caveats: list[list[Cell]] = [["not comparable because", "notes"]]
        for row in table.rows:
            caveats.append(
                ["; ".join(str(c) for c in row.caveats if c.comparable == so) for so in (False, True)]
            )
        place = table.columns.index("protocol")  # where version 0.1's columns end
        lines = [[*line[:place], *more, *line[place:]] for line, more in zip(lines, caveats, strict=True)]
    if table.left_out:  # in a column, as a line of its own would not be a row of the table
        notes = ["left out of this report", "; ".join(table.left_out)]
        lines = [[*line, note] for line, note in zip_longest(lines, notes[: len(lines)])]
    # A spreadsheet would run text that starts like a formula, so that gets an apostrophe.
    csv.writer(text := io.StringIO()).writerows(
        [re.sub(r"^(?=\s*[=+\-@])", "'", cell) if isinstance(cell, str) else cell for cell in line]
        for line in lines
    )
    return text.getvalue()


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text)

    (heading, *rows), numeric, notes = _marked_up(table, escaped, "<sup>{}</sup>")
    rule = ["---:" if is_number else "---" for is_number in numeric]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in [heading, rule, *rows])
    return lines + "".join(f"\n{note}\n" for note in notes)


def as_latex(table: Table) -> str:
    """Return a `tabular` with the rules of the booktabs package, and its notes below it."""

    def escaped(text: str) -> str:
        return re.sub(r"^-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))

    cells, numeric, notes = _marked_up(table, escaped, r"\textsuperscript{{{}}}")
    heading, *rows = (" & ".join(row) + r" \\" for row in cells)
    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    lines += [r"\end{tabular}", *(rf"\par{{\footnotesize {note}\par}}" for note in notes)]
    return "".join(f"{line}\n" for line in lines)


FORMS = {"csv": as_csv, "md": as_markdown, "tex": as_latex}


def _marked_up(
    table: Table, escaped: Callable[[str], str], superscript: str
) -> tuple[list[list[str]], list[bool], list[str]]:
    """Return the cells, which columns hold numbers, and the paragraphs that go under the table."""

    def cell(entry: Entry) -> str:
        marks = superscript.format(",".join(map(str, entry.marks))) if entry.marks else ""
        return escaped(entry.text) + marks

    footnotes = footnotes_of([table])
    lines = for_reading(table, footnotes)
    notes = [f"{superscript.format(n)} {escaped(_shown(note))}" for n, note in enumerate(footnotes, 1)]
    left_out = [escaped(_shown(f"{reason}.")) for reason in table.left_out]
    numeric = [entry.is_number for entry in lines[0]]
    return [list(map(cell, line)) for line in lines], numeric, [escaped(table.caption), *notes, *left_out]


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, int | float)


def _shown(cell: Cell) -> str:
    if cell is None:
        return ""
    return score_text(cell, thousands=",") if isinstance(cell, float) else " ".join(str(cell).split())
