"""Runs a sweep on a Ray cluster."""

import logging
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from socket import gethostname
from typing import Any, NamedTuple

from nature_dqn.errors import InputError, say
from nature_dqn.runs.footprint import needed_bytes
from nature_dqn.runs.signals import Stopped, noted_signals
from nature_dqn.storage.locking import locked

from .local import POLL_SECONDS, Outcome
from .options import SweepOptions
from .planned import Planned
from .worker import attempt_with_log

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
# Under `uv run`, Ray would upload the whole working folder, and install the package anew for its workers.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
try:
    import ray
    from ray.exceptions import GetTimeoutError, RayError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise InputError('--ray needs Ray: install the extra, as with pip install ".[ray]"') from error

RETRIES = 20  # after a worker's death; an error in the run itself is final
PATIENCE_SECONDS = 120
# These change what a run does, and Ray gives a worker only the variables that it is told to.
PASSED_ON = "KERAS_BACKEND", "ALE_ROMS_DIR", "NUMBA_CACHE_DIR"


def run_on_ray(runs: list[Planned], options: SweepOptions) -> Iterator[Outcome | None]:
    """Yield each run as it ends, and None in between."""
    variables = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    try:
        ray.init(
            options.ray, logging_level=logging.ERROR, log_to_driver=False, runtime_env={"env_vars": variables}
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach Ray at {options.ray}: {error}") from error
    try:
        with tempfile.TemporaryDirectory(prefix=".probe", dir=runs[0].folder.parent) as folder:
            site = Site(Path(folder), version("nature-dqn"), Path.cwd())
            requests = [_request(run, options) for run in runs]
            for request in {tuple(request.values()): request for request in requests}.values():
                _probe(site, request, options.node_wait)
            remote = ray.remote(max_calls=1, max_retries=RETRIES)(_work)  # a fresh process for each run
            pairs = zip(runs, requests, strict=True)
            yield from _follow({remote.options(**request).remote(run, site): run for run, request in pairs})
    finally:
        ray.shutdown()


class Site(NamedTuple):
    """What a node must have in common with the submitting machine."""

    marker: Path  # a folder that only this sweep has made
    version: str
    working_folder: Path  # relative paths, such as --init's, start here

    def fault(self) -> str | None:
        """Say what the node that calls this lacks."""
        if not os.access(self.marker, os.W_OK):
            return (
                f"every node must share {self.marker.parent} under that very path, and {gethostname()} "
                "does not"
            )
        if version("nature-dqn") != self.version:
            return f"{gethostname()} has nature-dqn {version('nature-dqn')}, not {self.version}"
        return None


def _follow(tasks: dict[Any, Planned]) -> Iterator[Outcome | None]:
    with noted_signals() as signals:
        while tasks and not signals:
            for task in ray.wait(list(tasks), timeout=POLL_SECONDS)[0]:
                try:
                    yield tasks[task], ray.get(task)
                except RayError as error:
                    yield tasks[task], str(error).strip().splitlines()[-1]
                del tasks[task]
            yield None
        if signals:
            for task in tasks:
                ray.cancel(task)  # it is interrupted, and saves a checkpoint
            ray.wait(list(tasks), num_returns=len(tasks), timeout=PATIENCE_SECONDS)
            raise Stopped(signals[0])


def _work(run: Planned, site: Site) -> str | None:
    if fault := site.fault():  # this node may have joined after the probes
        return fault
    with suppress(OSError):
        os.chdir(site.working_folder)
    deadline = (
        time.monotonic() + PATIENCE_SECONDS
    )  # the worker of a lost node may hold the lock a little longer
    while time.monotonic() < deadline and run.folder.is_dir():
        with suppress(InputError), locked(run.folder):
            break
        time.sleep(POLL_SECONDS)
    try:
        return attempt_with_log(run)
    except Stopped as stop:
        if (
            stop.number != signal.SIGINT
        ):  # pre-emption. Ray retries a worker that dies, but no interrupted task.
            os._exit(stop.exit_status)
        raise


def _request(run: Planned, options: SweepOptions) -> dict[str, Any]:
    memory = int(options.memory * 1e9) or needed_bytes(run.settings)
    return {"num_cpus": options.cpus or run.settings.threads, "num_gpus": options.gpus, "memory": memory}


def _probe(site: Site, request: dict[str, Any], wait: float) -> None:
    """Check each node that can meet the request. If there is none, asking makes an autoscaler start one."""
    needs = dict(zip(("CPU", "GPU", "memory"), request.values(), strict=True))
    probe: Any = ray.remote(max_retries=0)(lambda: site.fault())
    tasks = [
        probe.options(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote()
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"] and all(node["Resources"].get(name, 0) >= need for name, need in needs.items())
    ]
    lack = (
        f"no node has the {needs['CPU']} CPUs, {needs['GPU']:g} GPUs and {needs['memory'] / 1e9:.1f} GB "
        "of a run"
    )
    if not tasks:
        say(f"So far {lack}. Waiting up to {wait:g} s for the cluster to start one.")
    try:
        faults = ray.get(
            tasks or [probe.options(**request).remote()], timeout=PATIENCE_SECONDS if tasks else wait
        )
    except RayError as error:
        if not tasks and isinstance(error, GetTimeoutError):
            raise InputError(f"{lack}: see --cpus, --gpus, --memory and --node-wait") from error
        raise InputError(f"every node needs nature-dqn: {str(error).strip().splitlines()[-1]}") from error
    if fault := next(filter(None, faults), None):
        raise InputError(fault)
