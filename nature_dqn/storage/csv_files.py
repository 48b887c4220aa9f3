"""Reading CSV files, also as a spreadsheet saves them.

A byte order mark, any line ending, quotes, spaces around cells, blank rows and empty columns at the right are
all accepted. Files are streamed, so a log of any length takes no memory.
"""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from nature_dqn.errors import InputError


class CsvError(InputError):
    """A file that cannot be read. `reason` is the message without the file's name."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"cannot read {path}: {reason}")
        self.path = path
        self.reason = reason

    def __reduce__(self) -> tuple[type["CsvError"], tuple[Path, str]]:
        """Worker processes send their errors pickled."""
        return CsvError, (self.path, self.reason)


class CsvRow(NamedTuple):
    """A row, with its place for error messages."""

    path: Path
    line: int  # as an editor counts, from 1
    cells: dict[str, str]  # by column, in the file's order

    def number(self, column: str) -> float:
        cell = self.cells[column]
        try:
            return float(cell)
        except ValueError:
            raise CsvError(self.path, f"line {self.line} has {cell!r} as {column}, not a number") from None


def read_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row that is not blank, starting with the header."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader = csv.reader(file, skipinitialspace=True)
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    yield reader.line_num, cells
    except OSError as error:
        raise CsvError(path, error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        raise CsvError(path, "it is not UTF-8 text") from error
    except csv.Error as error:
        raise CsvError(path, f"line {reader.line_num}: {error}") from error


def read_header(path: Path) -> list[str]:
    """Return the names of the columns. An empty file has none."""
    for _, cells in read_lines(path):
        return _column_names(cells)
    return []


def read_rows(path: Path, required: Iterable[str] = ()) -> Iterator[CsvRow]:
    """Yield the rows below the header, which must name the `required` columns. An empty file has no rows."""
    lines = read_lines(path)
    header = next(lines, None)
    if header is None:
        return
    columns = _column_names(header[1])
    _check_columns(path, columns, required)
    for line, cells in lines:
        if len(cells) < len(columns) or any(cells[len(columns) :]):
            raise CsvError(path, f"line {line} has {len(cells)} cells, not {len(columns)}")
        yield CsvRow(path, line, dict(zip(columns, cells, strict=False)))


def _column_names(header: list[str]) -> list[str]:
    """A spreadsheet also saves the empty columns at the right that were once in use."""
    while not header[-1]:
        header = header[:-1]
    return header


def _check_columns(path: Path, columns: list[str], required: Iterable[str]) -> None:
    for name in required:
        if name not in columns:
            advice = "; its separator must be a comma" if len(columns) == 1 else ""
            raise CsvError(path, f"it has no column {name!r}{advice}")
        if columns.count(name) > 1:
            raise CsvError(path, f"it has more than one column {name!r}")
