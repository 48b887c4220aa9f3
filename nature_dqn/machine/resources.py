"""The cores and memory that this process may use, under a container's or a cluster job's limits too."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


@cache
def available_cores() -> int:
    cores = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    limits = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min(cores + [math.ceil(quota / period) for quota, period in limits if quota > 0])


def available_bytes() -> int:
    import psutil

    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().available), *(limit for (limit,) in limits)])


def spare_bytes() -> int:
    """Return what further processes could take: `available_bytes`, less what a control group already uses."""
    spare = available_bytes()
    # Cached files are not counted as used, because the system gives them up on demand.
    for controller, limit_file, used in (
        ("", "memory.max", "anon"),
        ("memory", "memory.limit_in_bytes", "total_rss"),
    ):
        for group in _control_groups(controller):
            with suppress(OSError, ValueError, KeyError):
                limit = int((group / limit_file).read_text("utf-8"))
                usage = dict(line.split() for line in (group / "memory.stat").read_text("utf-8").splitlines())
                spare = min(spare, limit - int(usage[used]))
    return max(spare, 0)


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for each control group that has them."""
    for group in _control_groups(controller):
        with suppress(OSError, ValueError):  # without a limit, the file says "max"
            texts = [(group / file).read_text("utf-8") for file in files]
            yield [int(word) for text in texts for word in text.split()]


def _control_groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's control group, and of each group above it.

    Version 1 has a tree for each controller. Version 2 has one tree, whose controller is "".
    """
    if not _MEMBERSHIP.exists():
        return
    for line in _MEMBERSHIP.read_text("utf-8").splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for level in (group, *group.parents):
                yield _CGROUPS / controller / level


def has_visible_gpu() -> bool:
    """Whether an NVIDIA driver is installed, and the user has not hidden its devices."""
    return bool(shutil.which("nvidia-smi")) and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
