"""Reads what a run has logged, also while it is still going. No log is ever held whole."""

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
from nature_dqn.settings import GameSettings, released
from nature_dqn.settings.config import read_stored
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.settings.record import Record
from nature_dqn.storage.csv_files import read_header, read_lines
from nature_dqn.storage.growing import newest
from nature_dqn.storage.names import (
    BEST,
    EPISODES,
    EVALUATIONS,
    PROGRESS,
    RESULTS,
    SETTINGS,
    VERSIONS,
    WEIGHTS,
)


class Final(NamedTuple):
    """A score of the run as it stands now."""

    mean: float
    games: int
    capped: int  # games that were cut off
    steps: int | None  # that the run had done; version 0.1's `eval` did not record it
    protocol: str
    departures: list[str]  # from that protocol
    network: str  # whose score it is: best, last, best and last, training games or unknown


class LoggedRun:
    """A run folder, read-only."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings, record = read_stored(folder / SETTINGS)
        self.has_record = record is not None
        self.record = record or self._inferred_record()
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

    def _inferred_record(self) -> Record:
        path = self.folder / VERSIONS
        try:
            return released.inferred_record(
                self.settings, json.loads(path.read_bytes()) if path.exists() else ()
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"cannot read {path}: {error!r}") from error

    @property
    def final(self) -> Final | None:
        """The score that keeps closest to the run's own protocol."""
        return next(iter(self.closest_finals), None)

    @property
    def closest_finals(self) -> list[Final]:
        """For each protocol, the score that keeps closest to it. The run's own protocol comes first."""

        def distance(final: Final) -> tuple[bool, bool, int, int]:
            is_other_protocol = final.protocol != self.settings.protocol
            return is_other_protocol, final.steps is None, len(final.departures), -final.games

        closest: dict[str, Final] = {}
        for final in sorted(self.finals, key=distance):
            closest.setdefault(final.protocol, final)
        return list(closest.values())

    def curve(self, file: str, column: str) -> dict[int, float]:
        return dict(self.column(file, column))

    def last_games(self, count: int) -> list[tuple[int, float]]:
        """Return the step and the score of the latest training games."""
        return list(deque(self.column(EPISODES, "score"), count))

    def columns(self, file: str) -> list[str]:
        path = newest(self.folder / file)
        return read_header(path) if path.exists() else []

    def column(self, file: str, column: str) -> Iterator[tuple[int, float]]:
        """Yield the step and the value of each row that has a finite one."""
        for step, value, _ in self.labelled_column(file, column, column):
            yield step, value

    def labelled_column(self, file: str, column: str, label: str) -> Iterator[tuple[int, float, str]]:
        """Also yield the text in the column `label`. A row that is being written is left out."""
        path = newest(self.folder / file)
        header = self.columns(file)
        if not header:
            return
        if missing := {"step", column, label} - set(header):
            raise InputError(
                f"{path} has no column {min(missing)!r}: its first line must name the columns, and its "
                "separator must be a comma"
            )
        step_place, value_place, label_place = map(header.index, ("step", column, label))
        lines = read_lines(path)
        next(lines)
        for _, cells in lines:
            try:
                if any(cells[len(header) :]):
                    raise ValueError("it has more cells than there are columns")
                if len(cells) < len(header):
                    continue
                value = float(cells[value_place] or math.nan)
                if math.isfinite(value):
                    yield int(float(cells[step_place])), value, cells[label_place]
            except (ValueError, OverflowError) as error:
                raise InputError(f"cannot read the row {','.join(cells)!r} of {path}: {error}") from error

    def _by_training_games(self) -> Final | None:
        settings = self.settings
        protocol = PROTOCOLS[settings.protocol]
        if not protocol.scored_by_training or not (games := self.last_games(protocol.episodes)):
            return None
        departures = [
            f"{name} {getattr(settings, name)}"
            for name, value in protocol.training.items()
            if name != "eval_epsilon" and getattr(settings, name) != value
        ]
        if len(games) < protocol.episodes:
            departures.append(f"episodes {len(games)}")
        mean = fmean(score for _, score in games)
        return Final(mean, len(games), 0, self.steps, settings.protocol, departures, "training games")

    def _evaluation(self, path: Path) -> Final | None:
        try:
            result = json.loads(path.read_bytes())
            if reason := self._why_not_ours(result):
                self.unused.append(f"{path} is not used: {reason}")
                return None
            protocol = result.get("protocol", {}).get("protocol", "2015")
            if protocol not in PROTOCOLS:
                raise ValueError(f"its protocol, {protocol}, is unknown")
            departures = [*result["departures"], *self._seen_otherwise(result.get("game_settings", {}))]
            holders = [name for name, checksum in self._networks.items() if checksum == result.get("sha256")]
            return Final(
                mean=float(result["mean"]),
                games=len(result["scores"]),
                capped=int(result.get("capped", 0)),
                steps=result.get("steps") and int(result["steps"]),
                protocol=protocol,
                departures=list(dict.fromkeys(departures)),
                network=" and ".join(holders) or "unknown",
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not the result of an evaluation: {error!r}") from error

    def _seen_otherwise(self, played: dict[str, Any]) -> list[str]:
        own = self.settings.part(GameSettings)
        compared = played.keys() & own.keys() - {*NOT_FOR_EVALUATION, "action_set"}
        return [f"{name} {played[name]}" for name in sorted(compared) if played[name] != own[name]]

    def _why_not_ours(self, result: dict[str, Any]) -> str | None:
        if result.get("game", self.settings.task) != self.settings.task:
            return f"it is of {result['game']}, and the run plays {self.settings.task}"
        if (steps := result.get("steps") or self.steps) < self.steps:
            return f"it was made at step {steps:,}, and the run has gone on to {self.steps:,}"
        if self._networks and result.get("sha256") not in (None, *self._networks.values()):
            return "it is of a network that the run does not hold"
        return None

    @cached_property
    def _networks(self) -> dict[str, str]:
        """The checksums of the best and the last network."""
        files = {"best": self.folder / BEST, "last": self.folder / WEIGHTS}
        return {name: read_model(path).checksum() for name, path in files.items() if path.exists()}
