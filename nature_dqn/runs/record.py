"""Reads what a run has logged, also while it is still going. No log is ever held whole."""

import csv
import json
import math
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from nature_dqn.errors import InputError
from nature_dqn.evaluation.options import NOT_FOR_EVALUATION
from nature_dqn.network.weights_file import read_model
from nature_dqn.settings import GameSettings, resolve
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.storage.names import BEST, EPISODES, EVALUATIONS, PROGRESS, RESULTS, SETTINGS, WEIGHTS

Curve = dict[int, float]  # by step


class Final(NamedTuple):
    """A score of the run as it stands now."""

    mean: float
    games: int
    capped: int  # games that were cut off
    steps: int | None  # that the run had done; version 0.1's `eval` did not record it
    protocol: str
    departures: list[str]  # from that protocol


class Record:
    """A run folder, read-only."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings = resolve(folder / SETTINGS)
        logged = (step for file in (PROGRESS, EVALUATIONS) for step, _ in self.column(file, "step"))
        self.saved_steps: int = (
            read_model(folder / WEIGHTS).provenance.get("step", 0) if (folder / WEIGHTS).exists() else 0
        )
        self.steps = max(self.saved_steps, max(logged, default=0))
        self.unused: list[str] = []  # why each evaluation in the folder that is not among `finals` is not
        self.finals = [final for path in sorted(folder.glob(RESULTS)) if (final := self._evaluation(path))]
        self.steps = max([self.steps, *(final.steps or 0 for final in self.finals)])
        if final := self._by_training_games():
            self.finals.insert(0, final)

    @property
    def final(self) -> Final | None:
        """The score that keeps closest to the run's own protocol."""
        return next(iter(self.closest_finals), None)

    @property
    def closest_finals(self) -> list[Final]:
        """For each protocol, the score that keeps closest to it. The run's own protocol comes first."""
        own, closest = self.settings.protocol, dict[str, Final]()
        for final in sorted(
            self.finals, key=lambda f: (f.protocol != own, f.steps is None, len(f.departures), -f.games)
        ):
            closest.setdefault(final.protocol, final)
        return list(closest.values())

    def curve(self, file: str, column: str) -> Curve:
        return dict(self.column(file, column))

    def last_games(self, count: int) -> list[tuple[int, float]]:
        """Return the step and the score of the latest training games."""
        return list(deque(self.column(EPISODES, "score"), count))

    def columns(self, file: str) -> list[str]:
        return next(self._rows(file), [])

    def column(self, file: str, column: str) -> Iterator[tuple[int, float]]:
        """Yield (step, value) of the rows with a finite value. A row that is being written is left out."""
        path, rows = self.folder / file, self._rows(file)
        header = next(rows, ["step", column])
        if missing := {"step", column} - set(header):
            raise InputError(
                f"{path} has no column {min(missing)!r}: its first line must name the columns, and its "
                "separator must be a comma"
            )
        step, value = header.index("step"), header.index(column)
        for row in rows:
            try:
                if any(row[len(header) :]):
                    raise ValueError("it has more cells than there are columns")
                if len(row) >= len(header) and math.isfinite(number := float(row[value] or math.nan)):
                    yield int(float(row[step])), number
            except (ValueError, OverflowError) as error:
                raise InputError(f"cannot read the row {','.join(row)!r} of {path}: {error}") from error

    def _rows(self, file: str) -> Iterator[list[str]]:
        path = self.folder / file
        if not path.exists():
            return
        try:
            with path.open(encoding="utf-8-sig", newline="") as lines:
                yield from filter(
                    any, (list(map(str.strip, row)) for row in csv.reader(lines, skipinitialspace=True))
                )
        except (OSError, ValueError, csv.Error) as error:
            raise InputError(f"cannot read {path}: {error}") from error

    def _by_training_games(self) -> Final | None:
        settings, protocol = self.settings, PROTOCOLS[self.settings.protocol]
        if not protocol.scored_by_training or not (games := self.last_games(protocol.episodes)):
            return None
        rules = {name: value for name, value in protocol.training.items() if name != "eval_epsilon"}
        departures = [
            f"{name} {getattr(settings, name)}" for name in rules if getattr(settings, name) != rules[name]
        ]
        departures += [f"episodes {len(games)}"] * (len(games) < protocol.episodes)
        return Final(
            fmean(score for _, score in games), len(games), 0, self.steps, settings.protocol, departures
        )

    def _evaluation(self, path: Path) -> Final | None:
        try:
            result = json.loads(path.read_bytes())
            if reason := self._why_not_ours(result):
                self.unused.append(f"{path} is not used: {reason}")
                return None
            own, played = self.settings.part(GameSettings), result.get("game_settings", {})
            seen_otherwise = [
                f"{name} {played[name]}"
                for name in sorted(played.keys() & own.keys() - {*NOT_FOR_EVALUATION, "action_set"})
                if played[name] != own[name]
            ]
            departures = list(dict.fromkeys([*result["departures"], *seen_otherwise]))
            counts = (
                len(result["scores"]),
                int(result.get("capped", 0)),
                result.get("steps") and int(result["steps"]),
            )
            if (protocol := result.get("protocol", {}).get("protocol", "2015")) not in PROTOCOLS:
                raise ValueError(f"its protocol, {protocol}, is unknown")
            return Final(float(result["mean"]), *counts, protocol, departures)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not the result of an evaluation: {error!r}") from error

    def _why_not_ours(self, result: dict[str, Any]) -> str | None:
        if result.get("game", self.settings.task) != self.settings.task:
            return f"it is of {result['game']}, and the run plays {self.settings.task}"
        if (steps := result.get("steps") or self.steps) < self.steps:
            return f"it was made at step {steps:,}, and the run has gone on to {self.steps:,}"
        if self._networks and result.get("sha256") not in (None, *self._networks):
            return "it is of a network that the run does not hold"
        return None

    @cached_property
    def _networks(self) -> list[str]:
        return [
            read_model(self.folder / name).checksum()
            for name in (BEST, WEIGHTS)
            if (self.folder / name).exists()
        ]
