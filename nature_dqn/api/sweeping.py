"""`sweep`: what the command of that name does."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from nature_dqn.errors import InputError, say
from nature_dqn.machine.resources import has_visible_gpu
from nature_dqn.runs.introduction import WAY_TO_A_GPU
from nature_dqn.settings.config import Configs, config_paths
from nature_dqn.storage.paths import StrPath, user_path
from nature_dqn.sweeps.grid import plan_runs
from nature_dqn.sweeps.options import SweepOptions
from nature_dqn.sweeps.status import Status, status_of, status_table

from .keywords import SweepKeywords


class Sweep(list[Status]):
    """How each run of a sweep stands. It serves as the path of the sweep's folder."""

    def __init__(self, statuses: Iterable[Status], folder: Path, first_index: int = 0) -> None:
        super().__init__(statuses)
        self.folder = folder
        self._first_index = first_index

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return status_table(self, self._first_index)


def sweep(
    out: StrPath | None = None,
    config: Configs = None,
    *,
    games: str | Iterable[str] | None = None,
    envs: str | Iterable[Any] | None = None,
    seeds: str | Iterable[int] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    hints: dict[str, Any] | None = None,
    dry_run: bool = False,
    trust: bool = False,
    **settings: Unpack[SweepKeywords],
) -> Sweep:
    """Train and evaluate a run for each task, seed and variant, in the folder `out`.

    `variants` gives each method a name, which labels it in reports, and its own settings and parts. `grid`
    has further axes, as in `{"learning_rate": [1e-3, 1e-4]}`. The other keywords are shared settings, and the
    options of `nature-dqn sweep`. A run that fails stops no other. Call it again to go on.
    """
    keywords: dict[str, Any] = dict(settings)
    options = SweepOptions.of({name: keywords.pop(name) for name in SweepOptions.names() if name in keywords})
    for name, values in {"games": games, "envs": envs, "seeds": seeds, **(grid or {})}.items():
        if name in keywords and values is not None:
            raise InputError(f"{name} is set twice")
        if values is not None:
            keywords[name] = (
                list(values) if isinstance(values, Iterable) and not isinstance(values, str) else values
            )
    if variants is not None:
        keywords["variants"] = variants
    if out is None and not dry_run:
        raise InputError("--out is missing: name the folder of the runs")
    folder = None if out is None else user_path(out)
    wants_gpu = options.gpus > 0
    runs = plan_runs(
        folder, config_paths(config), keywords, hints or {}, options.final_episodes, trust, wants_gpu
    )
    if any(run.settings.backend == "filter" for run in runs) and (wants_gpu or has_visible_gpu()):
        say(f"Runs on the filter backend leave the GPU idle. {WAY_TO_A_GPU}")
    if options.index >= len(runs):
        raise InputError(f"index must be from 0 to {len(runs) - 1}, not {options.index}")
    if options.index >= 0:
        runs = [runs[options.index]]
    if dry_run:
        statuses = [status_of(run) for run in runs]
    else:
        from nature_dqn.sweeps.sweep import carry_out_all

        statuses = carry_out_all(runs, options)
    return Sweep(statuses, folder or Path(), max(options.index, 0))
