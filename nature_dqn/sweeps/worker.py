"""One run of a sweep: train or resume, then evaluate the best network."""

import json
import traceback
from contextlib import redirect_stderr
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from nature_dqn.api.evaluating import evaluate
from nature_dqn.api.resuming import resume
from nature_dqn.api.start import plan_start
from nature_dqn.api.training import train_as_planned
from nature_dqn.environments.faults import came_from_environment
from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.errors import InputError, RunError, say
from nature_dqn.parts import names_code
from nature_dqn.runs.folder import RunFolder
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.settings.changes import CHANGEABLE
from nature_dqn.settings.resolve import PART_SETTINGS
from nature_dqn.storage.atomic import write_json
from nature_dqn.storage.locking import locked
from nature_dqn.storage.names import RESULT, SETTINGS

from .planned import Planned, unpacked
from .status import final_score


def carry_out(run: Planned) -> None:
    # The sweep has planned this run already, and so has checked the trust of all that planning imports.
    start = plan_start(unpacked(run.packed_layers), run.hints, say, trust=True)
    settings = replace(start.settings, threads=run.settings.threads)
    if RunFolder(run.folder).can_resume:
        resume(run.folder, **{name: getattr(settings, name) for name in (*CHANGEABLE, *PART_SETTINGS)})
    elif not (run.folder / SETTINGS).exists():
        train_as_planned(start._replace(settings=settings, record=run.record), run.folder)
    elif (done := LoggedRun(run.folder).saved_steps) != settings.steps:
        raise InputError(f"{run.folder} has no checkpoint, so it cannot go on from step {done:,}")
    if not final_score(run, LoggedRun(run.folder)):
        names = ["backend", "threads", "seed", "protocol", *(["env", "env_kwargs"] if settings.env else [])]
        if names_code(settings.network):
            names.append("network")
        options = {name: getattr(settings, name) for name in names}
        with locked(run.folder):
            _store(run.folder, evaluate(run.folder, episodes=run.episodes, **options).as_json())


def _store(folder: Path, result: dict[str, Any]) -> None:
    """Lose no evaluation.

    A sweep's earlier one moves to a numbered name, and the user's stays where it is.
    """
    path = folder / RESULT
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = next(name for name in numbered if not name.exists())
    if path.exists():
        earlier = json.loads(path.read_bytes())
        is_from_version_0_1 = "steps" in earlier and "sha256" not in earlier  # only its sweeps wrote steps
        if earlier.get("by_sweep", is_from_version_0_1):
            path.rename(free)
        else:
            path = free
    write_json(path, result | {"by_sweep": True})


def attempt(run: Planned) -> str | None:
    """Return why the run failed, if it did. The traceback of the user's code goes to the log."""
    try:
        with keeping_open():
            carry_out(run)
    except Exception as error:
        is_ours = isinstance(error, InputError | RunError | OSError)
        if is_ours and not came_from_environment(error):
            say(str(error))
            return str(error)
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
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
