"""The CSV logs and TensorBoard events. Rows reach the file whole, as they happen."""

import csv
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from nature_dqn.errors import InputError, RunError
from nature_dqn.storage.atomic import replacing
from nature_dqn.storage.board import Board
from nature_dqn.storage.names import CUSTOM, EPISODES, EVALUATIONS, LAYERS, PROGRESS, TENSORBOARD

from .events import Custom, Episode, Evaluation, Layers, Report, Row
from .folder import RunFolder

FILES: dict[type[Row], str] = {
    Report: PROGRESS,
    Episode: EPISODES,
    Evaluation: EVALUATIONS,
    Layers: LAYERS,
    Custom: CUSTOM,
}
CHARTS: dict[type[Row], tuple[str, tuple[str, ...]]] = {
    Report: ("train", ("epsilon", "loss")),
    Episode: ("game", ("score", "mean_max_q", "length")),
    Evaluation: ("evaluation", ("score", "v", "td_error")),
}


class Table:
    """One log, as it stood at a checkpoint. Later rows are in no checkpoint, and will come again."""

    def __init__(self, path: Path, columns: Sequence[str], step: int, rows: int) -> None:
        """Read the file, which had `rows` rows at `step`. One that cannot be continued is refused."""
        self._path, self._columns = path, list(columns)
        numbered = self._read() if path.exists() else []
        kept = sorted((entry for entry in numbered if entry[0] <= step), key=lambda entry: entry[0])
        while len(kept) > rows and kept[-1][0] == step:  # an evaluation that is done again
            kept.pop()
        self._kept, self.rows = [line for _, line in kept], len(kept)

    def _read(self) -> list[tuple[float, str]]:
        """Return each row's step and text."""
        columns, numbered = self._columns, []
        try:
            reader = csv.reader(self._path.read_text("utf-8-sig").splitlines())
            rows = ([cell.strip() for cell in row] for row in reader if any(map(str.strip, row)))
            if next(rows, columns) != columns:
                raise ValueError(f"its first line must be {','.join(columns)}")
            for row in rows:
                if len(row) != len(columns):
                    raise ValueError(f"line {reader.line_num} has {len(row)} cells, not {len(columns)}")
                numbers = {
                    name: float(cell)
                    for name, cell in zip(columns, row, strict=True)
                    if cell and name != "name"
                }
                numbered.append((numbers["step"], ",".join(row)))
        except (OSError, ValueError, KeyError, csv.Error) as error:
            raise InputError(
                f"cannot continue {self._path}, which another program may have saved: {error}. "
                "Nothing was changed. Mend it, or move it away to start that log afresh."
            ) from error
        return numbered

    def write_kept_rows(self) -> None:
        with replacing(self._path) as partial:
            partial.write_bytes(
                "".join(f"{line}\n" for line in [",".join(self._columns), *self._kept]).encode()
            )
        self._kept = []

    def append(self, row: Iterable[object]) -> None:
        cells = (
            "" if cell is None else f"{cell:.10g}" if isinstance(cell, float) else str(cell) for cell in row
        )
        line = (",".join(cells) + "\n").encode()
        try:
            with self._path.open("ab", buffering=0) as file:
                end = file.tell()
                if file.write(line) < len(line):
                    file.truncate(end)
                    raise RunError(f"cannot write {self._path}: no space is left")
        except OSError as error:
            raise RunError(f"cannot write {self._path}: {error.strerror}") from error
        self.rows += 1

    def sync(self) -> None:
        with self._path.open("ab") as file:
            os.fsync(file.fileno())


class Logs:
    """All of a run's logs. None is written to until all have been read."""

    def __init__(
        self, folder: RunFolder, step: int, rows: dict[str, int], layers: list[str], custom: bool
    ) -> None:
        columns = {name: list(kind._fields) for kind, name in FILES.items()} | {LAYERS: ["step", *layers]}
        if not custom and CUSTOM not in rows:
            del columns[CUSTOM]
        self._tables = {
            name: Table(folder / name, columns[name], step, rows.get(name, 0)) for name in columns
        }
        for table in self._tables.values():
            table.write_kept_rows()
        self._board = Board(folder / TENSORBOARD, step + 1)

    def append(self, row: Row) -> None:
        if isinstance(row, Layers):
            section, points = "layers", row.figures
        elif isinstance(row, Custom):
            section, points = "custom", {row.name: row.value}
        else:
            section, names = CHARTS[type(row)]
            points = {name: getattr(row, name) for name in names}
        self._tables[FILES[type(row)]].append(
            [row.step, *points.values()] if isinstance(row, Layers) else row
        )
        self._board.add(row.step, {f"{section}/{name}": value for name, value in points.items()})

    def synced_rows(self) -> dict[str, int]:
        for table in self._tables.values():
            table.sync()
        return {name: table.rows for name, table in self._tables.items()}
