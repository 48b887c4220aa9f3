"""How far a run has come. The run's folder is the only record of that."""

from typing import NamedTuple

from nature_dqn.console.numbers import score_text
from nature_dqn.console.tables import text_table
from nature_dqn.errors import InputError
from nature_dqn.evaluation.protocol import Protocol
from nature_dqn.runs.logged_run import Final, LoggedRun
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.storage.names import SETTINGS

from .planned import Planned


class Status(NamedTuple):
    run: str
    state: str  # finished, failed, unfinished or waiting
    steps: int = 0
    score: float | None = None
    error: str | None = None


def status_of(run: Planned, error: str | None = None) -> Status:
    name = run.folder.name
    try:
        logged = LoggedRun(run.folder) if (run.folder / SETTINGS).is_file() else None
    except InputError as damage:
        return Status(name, "failed", error=error or str(damage))
    if logged and not error and (final := final_score(run, logged)):
        return Status(name, "finished", logged.steps, final.mean)
    state = "unfinished" if logged else "waiting"
    if error:
        state = "failed"
    return Status(name, state, logged.steps if logged else 0, error=error)


def final_score(run: Planned, logged: LoggedRun) -> Final | None:
    """Return the score that the sweep asks for, if the run has it. One of more games will do."""
    settings = run.settings
    if PROTOCOLS[settings.protocol].scored_by_training:
        return logged.final if logged.saved_steps == settings.steps else None
    wanted = [
        final
        for final in logged.finals
        if (final.steps, final.protocol) == (settings.steps, settings.protocol)
        and final.games >= run.episodes
        and set(final.departures)
        <= set(Protocol.named(final.protocol, episodes=final.games).departures(settings))
    ]
    return max(wanted, key=lambda final: final.games, default=None)


def status_table(statuses: list[Status], first_index: int) -> str:
    rows = [
        [index, run, state, f"{steps:,}", "" if score is None else score_text(score), error or ""]
        for index, (run, state, steps, score, error) in enumerate(statuses, first_index)
    ]
    return text_table(rows, ["", "run", "state", "steps", "score", ""])
