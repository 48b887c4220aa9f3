"""Progress on standard error: a bar on a terminal, plain lines elsewhere. What is said stays above it."""

import sys
import time
from collections.abc import Callable
from copy import copy
from typing import Self

from rich import progress as rich
from rich.console import Console
from rich.table import Column

from nature_dqn.errors import say

REDRAW_SECONDS = 0.25
LINE_SECONDS = 10.0
RATE_SECONDS = 20.0  # the rate is taken over about this long


class Progress:
    """rich finds the rate and the time left, by a clock that stands still during a pause."""

    def __init__(self, total: int, unit: str = "steps", start: int = 0) -> None:
        self.is_paused = False  # other work is going on, whose time does not count in the rate
        self.opening = "", 0  # the name and end of a quicker first part, such as the warm-up
        self._total = total
        self._unit = unit
        self._done = start
        self._detail: str | Callable[[], str] = ""
        self._shown_at = time.monotonic()
        self._interval = REDRAW_SECONDS  # the first line comes soon, even off a terminal
        self._working_seconds = 0.0
        self._on_terminal = sys.stderr.isatty()
        self._bar = rich.Progress(
            rich.BarColumn(bar_width=None, table_column=Column(ratio=1)),
            rich.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            expand=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=not self._on_terminal,
            get_time=lambda: self._working_seconds,
        )
        self._bar.add_task("", total=total, completed=start)
        self._task = self._bar.tasks[0]
        self._bar.advance(self._task.id, 0)  # rich measures from its first sample

    def __enter__(self) -> Self:
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._done != self._task.completed:
            self._show()
        if self._on_terminal:
            self._bar.stop()

    def update(self, done: int, status: str | Callable[[], str] = "") -> None:
        """Cheap enough for every step, above all if `status` is a function."""
        self._done = done
        self._detail = status
        if time.monotonic() - self._shown_at >= self._interval:
            self._show()

    def _show(self) -> None:
        self._take_sample()
        text = self._text()
        if self._on_terminal:
            self._bar.update(self._task.id, description=text, refresh=True)
        else:
            self._interval = LINE_SECONDS
            say(text)

    def _take_sample(self) -> None:
        now = time.monotonic()
        seconds = now - self._shown_at
        self._shown_at = now
        advance = self._done - self._task.completed
        if self.is_paused and not advance:
            return
        self._working_seconds += seconds
        # The window must reach the previous sample, however slow the steps are.
        self._bar.speed_estimate_period = RATE_SECONDS + seconds
        self._bar.advance(self._task.id, advance)

    def _text(self) -> str:
        count = f"{self._done:,}/{self._total:,}"
        detail = self._detail() if callable(self._detail) else self._detail
        rate = self._task.speed
        if rate and rate > 0:
            decimals = 0 if rate >= 10 else 2
            parts = [count, f"{rate:,.{decimals}f} {self._unit}/s", detail, self._time_left()]
        else:
            parts = [count, detail]
        return "  ".join(part for part in parts if part)

    def _time_left(self) -> str:
        """The opening's rate says nothing about the rest, so during it only its own end is estimated."""
        column = rich.TimeRemainingColumn()
        name, end = self.opening
        if self._done >= end:
            return f"{column.render(self._task)} left"
        opening = copy(self._task)
        opening.total = min(end, self._total)
        return f"{column.render(opening)} left of the {name}"
