"""A whole log in memory, for notebooks."""

import math
from pathlib import Path

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.storage.csv_files import read_header, read_rows

_COUNTS = {"episode", "episodes", "step", "length", "frames", "updates", "games"}


class Columns(dict[str, Array]):
    """An array for each column. An empty cell is NaN."""

    def __repr__(self) -> str:
        rows = len(next(iter(self.values()), ()))
        return f"<{rows:,} rows of {', '.join(self)}>"


def read_columns(path: Path) -> Columns:
    """A log that the run does not have gives no columns."""
    if not path.exists():
        return Columns()
    cells: dict[str, list[float | str]] = {name: [] for name in read_header(path)}
    for row in read_rows(path):
        for name, cell in row.cells.items():
            if name == "name":
                cells[name].append(cell)
            else:
                cells[name].append(row.number(name) if cell else math.nan)
    return Columns({name: np.array(cells[name], int if name in _COUNTS else None) for name in cells})
