"""Progress on standard error: a bar on a terminal, plain lines elsewhere. What is said stays above it."""

import sys
import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from typing import Self

from rich import progress as rich
from rich.console import Console
from rich.table import Column

from nature_dqn.errors import say

REDRAW_SECONDS = 0.25
LINE_SECONDS = 10.0
RATE_SECONDS = 20.0  # the rate is taken over about this long


class Progress:
    def __init__(self, total: int, unit: str = "steps", start: int = 0) -> None:
        self._total, self._unit = total, unit
        self._marks = deque([(time.monotonic(), start)])
        self._latest: tuple[int, str | Callable[[], str]] = start, ""
        self.is_paused = False  # other work is going on, whose time does not count in the rate
        self.opening = "", 0  # the name and end of a quicker first part, which cannot foretell the rest
        self._on_terminal = sys.stderr.isatty()
        self._bar = rich.Progress(
            rich.BarColumn(bar_width=None, table_column=Column(ratio=1)),
            rich.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            expand=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=not self._on_terminal,
        )
        self._task = self._bar.add_task("", total=total, completed=start)

    def __enter__(self) -> Self:
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._latest[0] != self._marks[-1][1]:
            self._show()
        if self._on_terminal:
            self._bar.stop()

    def update(self, done: int, status: str | Callable[[], str] = "") -> None:
        """Cheap enough for every step, above all if `status` is a function."""
        self._latest = done, status
        seldom = not self._on_terminal and len(self._marks) > 1
        if time.monotonic() - self._marks[-1][0] >= (LINE_SECONDS if seldom else REDRAW_SECONDS):
            self._show()

    def _show(self) -> None:
        done, status = self._latest
        parts = [f"{done:,}/{self._total:,}", status() if callable(status) else status]
        if rate := self._rate_at(done):
            parts.insert(1, f"{rate:,.{0 if rate >= 10 else 2}f} {self._unit}/s")
            parts.append(self._time_left(done, rate))
        text = "  ".join(filter(None, parts))
        if self._on_terminal:
            self._bar.update(self._task, completed=done, description=text, refresh=True)
        else:
            say(text)

    def _rate_at(self, done: int) -> float:
        now = time.monotonic()
        latest, done_then = self._marks[-1]
        if self.is_paused and done == done_then and len(self._marks) > 1:
            self._marks = deque((then + now - latest, count) for then, count in self._marks)
        else:
            self._marks.append((now, done))
        while len(self._marks) > 2 and now - self._marks[1][0] > RATE_SECONDS:
            self._marks.popleft()
        then, done_then = self._marks[0]
        return max(done - done_then, 0) / max(now - then, 1e-9)

    def _time_left(self, done: int, rate: float) -> str:
        name, end = self.opening
        end, what = (min(end, self._total), f" of the {name}") if done < end else (self._total, "")
        return f"{timedelta(seconds=round(min((end - done) / rate, 1e9)))} left{what}"
