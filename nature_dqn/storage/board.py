"""TensorBoard events. They are written in the caller's thread: a writer's own would hide a full disk."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class Board:
    def __init__(self, folder: Path, first_step: int | None = None) -> None:
        """TensorBoard drops the points of earlier files from `first_step` on."""
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._write(file_version="brain.Event:2")
        if first_step is not None:
            self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, points: Mapping[str, float | None]) -> None:
        values = [Summary.Value(tag=tag, simple_value=y) for tag, y in points.items() if y is not None]
        self._write(step=step, summary=Summary(value=values))

    def _write(self, **fields: object) -> None:
        with self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
