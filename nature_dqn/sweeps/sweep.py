"""Carries out the runs that are not finished, and says how all of them stand."""

import time
from collections.abc import Iterator

from nature_dqn.console.progress import Progress
from nature_dqn.errors import say
from nature_dqn.storage.atomic import make_folder

from .local import Outcome, run_locally, share_cores
from .options import SweepOptions
from .planned import Planned
from .status import Status, status_of
from .worker import attempt, with_threads

LOOK_SECONDS = 10.0


def carry_out_all(runs: list[Planned], options: SweepOptions) -> list[Status]:
    statuses = {run.folder: status_of(run) for run in runs}
    make_folder(runs[0].folder.parent)
    workers = 1
    if not options.ray and options.index < 0:
        runs, workers = share_cores(runs, options.workers)
    pending = {run.folder: run for run in runs if statuses[run.folder].state != "finished"}
    if not pending:
        return list(statuses.values())

    def steps_done() -> int:
        return sum(status.steps for status in statuses.values())

    looked = time.monotonic()
    with Progress(sum(run.settings.steps for run in runs), start=steps_done()) as progress:
        for outcome in _outcomes(list(pending.values()), workers, options):
            if outcome:
                run, reason = outcome
                statuses[run.folder] = status = status_of(pending.pop(run.folder), reason)
                say(f"{status.run} {status.state}{f': {reason}' if reason else ''}")
            if outcome or time.monotonic() - looked > LOOK_SECONDS:
                statuses |= {folder: status_of(run) for folder, run in pending.items()}
                progress.update(steps_done(), f"{len(runs) - len(pending)} of {len(runs)} runs ended")
                looked = time.monotonic()
    return list(statuses.values())


def _outcomes(runs: list[Planned], workers: int, options: SweepOptions) -> Iterator[Outcome | None]:
    if options.ray:
        from .cluster import run_on_ray

        return run_on_ray([with_threads(run, options.cpus or 1) for run in runs], options)
    if options.index >= 0:  # in this process, which is the one that a scheduler signals
        return ((run, attempt(run)) for run in runs)
    return run_locally(runs, workers)
