"""`report`: what the command of that name does."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.published.others import SOURCES
from nature_dqn.reports.report import write_report
from nature_dqn.storage.paths import StrPath, user_path


def report(
    *runs: StrPath | Iterable[StrPath],
    out: StrPath = "report",
    only: Mapping[str, Any] | Sequence[str] = (),
    labels: Mapping[str, str] | None = None,
    published: Sequence[str] = (),
) -> Path:
    """Draw figures and tables from runs, sweeps and folders of them. Return the page.

    `only` keeps some of the runs, as in `{"game": ["pong", "breakout"]}`. `labels` renames groups.
    `published` adds other agents' curves.
    """
    paths = [path for each in runs for path in ([each] if isinstance(each, str | os.PathLike) else each)]
    if not paths:
        raise InputError("report needs a run, a sweep or a folder of them")
    sources = [published] if isinstance(published, str) else published
    if unknown := set(sources) - {*SOURCES, "all"}:
        raise InputError(f"published must be among {', '.join(SOURCES)} and all, not {min(unknown)!r}")
    page, *_ = write_report(list(map(user_path, paths)), user_path(out), _conditions(only), labels, sources)
    return page


def _conditions(only: Mapping[str, Any] | Sequence[str]) -> list[str]:
    if not isinstance(only, Mapping):
        return [only] if isinstance(only, str) else list(only)
    return [
        f"{name}={value}"
        for name, values in only.items()
        for value in (values if isinstance(values, list | tuple | range) else [values])
    ]
