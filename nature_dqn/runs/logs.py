"""The CSV logs and TensorBoard events. Rows reach the file whole, as they happen."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nature_dqn.errors import InputError
from nature_dqn.storage.board import Board
from nature_dqn.storage.csv_files import CsvError, read_header, read_rows
from nature_dqn.storage.growing import GrowingFile, newest
from nature_dqn.storage.names import CUSTOM, EPISODES, EVALUATIONS, LAYERS, PROGRESS, TENSORBOARD

from .events import Custom, Episode, Evaluation, LayerFigures, Report, Row
from .folder import RunFolder

FILES: dict[type[Row], str] = {
    Report: PROGRESS,
    Episode: EPISODES,
    Evaluation: EVALUATIONS,
    LayerFigures: LAYERS,
    Custom: CUSTOM,
}
CHARTS: dict[type[Row], tuple[str, tuple[str, ...]]] = {
    Report: ("train", ("epsilon", "loss")),
    Episode: ("game", ("score", "mean_max_q", "length")),
    Evaluation: ("evaluation", ("score", "v", "td_error")),
}


class _Line(NamedTuple):
    step: float
    text: str


class LogFile:
    """One log, as it stood at a checkpoint. Later rows are in no checkpoint, and will come again."""

    def __init__(self, path: Path, columns: Sequence[str], step: int, rows: int) -> None:
        """Read the file, which had `rows` rows at `step`. One that cannot be continued is refused."""
        self._file = GrowingFile(path)
        self._columns = list(columns)
        stored = self._read(newest(path)) if newest(path).exists() else []
        kept = sorted((line for line in stored if line.step <= step), key=lambda line: line.step)
        while len(kept) > rows and kept[-1].step == step:  # an evaluation that is done again
            kept.pop()
        self._kept = [line.text for line in kept]
        self.rows = len(kept)

    def _read(self, path: Path) -> list[_Line]:
        lines = []
        try:
            if read_header(path) not in (self._columns, []):
                raise CsvError(path, f"its first line must be {','.join(self._columns)}")
            for row in read_rows(path):
                for name, cell in row.cells.items():
                    if cell and name != "name":
                        row.number(name)
                lines.append(_Line(row.number("step"), ",".join(row.cells.values())))
        except CsvError as error:
            raise InputError(
                f"cannot continue {path}, which another program may have saved: {error.reason}. "
                "Nothing was changed. Mend it, or move it away to start that log afresh."
            ) from error
        return lines

    def write_kept_rows(self) -> None:
        self._file.rewrite("".join(f"{line}\n" for line in [",".join(self._columns), *self._kept]).encode())
        self._kept = []

    def append(self, row: Iterable[object]) -> None:
        self._file.append((",".join(map(_cell, row)) + "\n").encode())
        self.rows += 1

    def sync(self) -> None:
        self._file.sync()


def _cell(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


class Logs:
    """All of a run's logs. None is written to until all have been read."""

    def __init__(
        self, folder: RunFolder, step: int, rows: dict[str, int], layers: list[str], custom: bool
    ) -> None:
        columns = {name: list(kind._fields) for kind, name in FILES.items()} | {LAYERS: ["step", *layers]}
        if not custom and CUSTOM not in rows:
            del columns[CUSTOM]
        self._files = {
            name: LogFile(folder / name, columns[name], step, rows.get(name, 0)) for name in columns
        }
        for file in self._files.values():
            file.write_kept_rows()
        self._board = Board(folder / TENSORBOARD, step + 1)

    def append(self, row: Row) -> None:
        if isinstance(row, LayerFigures):
            section = "layers"
            points = row.figures
        elif isinstance(row, Custom):
            section = "custom"
            points = {row.name: row.value}
        else:
            section, names = CHARTS[type(row)]
            points = {name: getattr(row, name) for name in names}
        self._files[FILES[type(row)]].append(
            [row.step, *points.values()] if isinstance(row, LayerFigures) else row
        )
        self._board.add(row.step, {f"{section}/{name}": value for name, value in points.items()})

    def synced_rows(self) -> dict[str, int]:
        for file in self._files.values():
            file.sync()
        return {name: file.rows for name, file in self._files.items()}
