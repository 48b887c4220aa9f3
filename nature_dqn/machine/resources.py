"""The cores and memory that this process may use, under a container's or a cluster job's limits too."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@cache
def available_cores() -> int:
    cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    limits = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(cores + [math.ceil(quota / period) for quota, period in limits if quota > 0])


def available_bytes() -> int:
    import psutil

    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().available), *(limit for (limit,) in limits)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in these files for this process's control group, and for each group above it.

    Version 1 has a tree for each controller. Version 2 has one tree, whose controller is "".
    """
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents) if controller in controllers.split(",") else ():
            with suppress(OSError, ValueError):  # no limit reads "max"
                texts = [(_CGROUPS / controller / level / file).read_text() for file in files]
                yield [int(word) for text in texts for word in text.split()]
