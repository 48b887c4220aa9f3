"""How far a run has come. The run's folder is the only record of that."""

from dataclasses import asdict, replace
from typing import NamedTuple

from nature_dqn.api.training import CHANGEABLE
from nature_dqn.console.tables import text_table
from nature_dqn.errors import InputError, say_once
from nature_dqn.evaluation.protocol import Protocol
from nature_dqn.runs.record import Final, Record
from nature_dqn.settings import resolve
from nature_dqn.settings.presets import PRESETS
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.storage.names import SETTINGS

from .grid import Planned


class Status(NamedTuple):
    run: str
    state: str  # finished, failed, unfinished or waiting
    steps: int = 0
    score: float | None = None
    error: str | None = None


def status_of(run: Planned, error: str | None = None) -> Status:
    name = run.folder.name
    try:
        record = Record(run.folder) if (run.folder / SETTINGS).is_file() else None
    except InputError as damage:
        return Status(name, "failed", error=error or str(damage))
    if record and not error and (final := final_score(run, record)):
        return Status(name, "finished", record.steps, final.mean)
    state = "failed" if error else "unfinished" if record else "waiting"
    return Status(name, state, record.steps if record else 0, error=error)


def final_score(run: Planned, record: Record) -> Final | None:
    """Return the score that the sweep asks for, if the run has it. One of more games will do."""
    settings = run.settings
    if PROTOCOLS[settings.protocol].scored_by_training:
        return record.final if record.saved_steps == settings.steps else None
    wanted = [
        final
        for final in record.finals
        if (final.steps, final.protocol) == (settings.steps, settings.protocol)
        and final.games >= run.episodes
        and set(final.departures)
        <= set(Protocol.named(final.protocol, episodes=final.games).departures(settings))
    ]
    return max(wanted, key=lambda final: final.games, default=None)


def as_begun(run: Planned) -> Planned:
    """Return the run with the values that its preset had when it began.

    Refuse a folder with other settings.
    """
    try:
        stored, steps_done = asdict(resolve(run.folder / SETTINGS)), Record(run.folder).steps
    except InputError:  # there is no run yet, or it will fail by itself
        return run
    wanted, former = asdict(run.settings), PRESETS[run.settings.preset].former
    kept = {
        name: value
        for name, value in former.items()
        if stored[name] == value != wanted[name] and name not in run.typed
    }
    if kept:
        say_once(
            f"Runs that began under the earlier {run.settings.preset} preset keep its {', '.join(kept)}."
        )
    for name, value in stored.items():
        is_fixed = name not in CHANGEABLE or (name == "steps" and steps_done > wanted[name])
        if is_fixed and value != (wanted | kept)[name]:
            raise InputError(
                f"{run.folder} was run with {name} = {value}, not {wanted[name]}: choose another --out"
            )
    return run._replace(settings=replace(run.settings, **kept))


def status_table(statuses: list[Status], first_index: int) -> str:
    rows = [
        [index, run, state, f"{steps:,}", "" if score is None else f"{score:.1f}", error or ""]
        for index, (run, state, steps, score, error) in enumerate(statuses, first_index)
    ]
    return text_table(rows, ["", "run", "state", "steps", "score", ""])
