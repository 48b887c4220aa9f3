"""One run of a sweep: train or resume, then evaluate the best network."""

import json
from contextlib import redirect_stderr
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from nature_dqn.api.evaluating import evaluate
from nature_dqn.api.training import CHANGEABLE, resume, train
from nature_dqn.errors import InputError, RunError
from nature_dqn.runs.folder import RunFolder
from nature_dqn.runs.record import Record
from nature_dqn.storage.atomic import write_json
from nature_dqn.storage.locking import locked
from nature_dqn.storage.names import RESULT, SETTINGS

from .grid import Planned
from .status import final_score


def carry_out(run: Planned) -> None:
    settings = asdict(run.settings)
    if RunFolder(run.folder).can_resume:
        resume(run.folder, **{name: settings[name] for name in CHANGEABLE})
    elif not (run.folder / SETTINGS).exists():
        train(run.folder, hints=run.hints, **settings)
    elif (done := Record(run.folder).saved_steps) != run.settings.steps:
        raise InputError(f"{run.folder} has no checkpoint, so it cannot go on from step {done:,}")
    if not final_score(run, Record(run.folder)):
        options = {name: settings[name] for name in ("backend", "threads", "seed", "protocol")}
        with locked(run.folder):
            _store(run.folder, evaluate(run.folder, episodes=run.episodes, **options).as_json())


def _store(folder: Path, result: dict[str, Any]) -> None:
    """Lose no evaluation.

    A sweep's earlier one moves to a numbered name, and the user's stays where it is.
    """
    path = folder / RESULT
    free = next(name for n in count(2) if not (name := path.with_stem(f"{path.stem}-{n}")).exists())
    if path.exists():
        earlier = json.loads(path.read_bytes())
        is_from_version_0_1 = "steps" in earlier and "sha256" not in earlier  # only its sweeps wrote steps
        if earlier.get("by_sweep", is_from_version_0_1):
            path.rename(free)
        else:
            path = free
    write_json(path, result | {"by_sweep": True})


def attempt(run: Planned) -> str | None:
    """Return why the run failed, if it did."""
    try:
        carry_out(run)
    except (InputError, RunError, OSError) as error:
        return str(error)
    return None


def log_of(run: Planned) -> Path:
    return run.folder.with_name("logs") / f"{run.folder.name}.log"


def attempt_with_log(run: Planned) -> str | None:
    log_of(run).parent.mkdir(parents=True, exist_ok=True)
    with log_of(run).open("a", buffering=1, encoding="utf-8") as log, redirect_stderr(log):
        return attempt(run)


def with_threads(run: Planned, threads: int) -> Planned:
    """Give a run its share of the cores, unless the user chose a number."""
    return run._replace(settings=replace(run.settings, threads=run.settings.threads or threads))
