"""The CSV logs and TensorBoard events. Rows reach the file whole, as they happen."""

import os
import time
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from ..errors import RunError
from ..storage.atomic import replacing
from .events import Episode, Evaluation, Report, Row
from .folder import EPISODES, EVALUATIONS, PROGRESS, RunFolder

FILES: dict[type[Row], str] = {Report: PROGRESS, Episode: EPISODES, Evaluation: EVALUATIONS}
CHARTS: dict[type[Row], tuple[str, tuple[str, ...]]] = {
    Report: ("train", ("epsilon", "loss")),
    Episode: ("game", ("score", "mean_max_q", "length")),
    Evaluation: ("evaluation", ("score", "v", "td_error")),
}


class Table:
    def __init__(self, path: Path, columns: tuple[str, ...], rows: int) -> None:
        """Open the file after its first `rows` rows. Later ones are in no checkpoint, and come again."""
        self._path = path
        kept = path.read_bytes().splitlines()[1 : 1 + rows] if path.exists() else []
        with replacing(path) as partial:
            partial.write_bytes(b"".join(line + b"\n" for line in [",".join(columns).encode(), *kept]))
        self.rows = len(kept)

    def append(self, row: Row) -> None:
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


class Board:
    """Writes in the caller's thread: tensorboardX's own would hide a full disk."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._records = RecordWriter(str(folder.resolve() / f"events.out.tfevents.{time.time():.6f}"))
        self._write(file_version="brain.Event:2")
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))  # drops later points

    def _write(self, **fields: object) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._records.flush()

    def append(self, row: Row) -> None:
        section, names = CHARTS[type(row)]
        for name in names:
            if (value := getattr(row, name)) is not None:
                self._write(step=row.step, summary=scalar(f"{section}/{name}", value))

    def close(self) -> None:
        self._records.close()


class Logs:
    def __init__(self, folder: RunFolder, rows: dict[str, int], first_step: int) -> None:
        self._tables = {
            name: Table(folder / name, kind._fields, rows.get(name, 0)) for kind, name in FILES.items()
        }
        self._board = Board(folder / "tensorboard", first_step)

    def append(self, row: Row) -> None:
        self._tables[FILES[type(row)]].append(row)
        self._board.append(row)

    def synced_rows(self) -> dict[str, int]:
        for table in self._tables.values():
            table.sync()
        return {name: table.rows for name, table in self._tables.items()}

    def close(self) -> None:
        self._board.close()
