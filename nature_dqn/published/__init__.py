"""Published scores, logs and curves. README.md, beside them, names their sources."""

from functools import cache
from pathlib import Path

from nature_dqn.storage.csv_files import read_rows


@cache
def rows_of(name: str) -> list[dict[str, str]]:
    return [row.cells for row in read_rows(Path(__file__).with_name(name))]
