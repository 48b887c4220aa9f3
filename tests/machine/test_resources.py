"""Containers, read-only installs and other processors."""

import os
import subprocess
import sys

import pytest
from support import ROOT

from nature_dqn.machine import resources as machine

VERSION_2 = (
    "0::/job/task",
    {"job/cpu.max": "150000 100000", "job/task/cpu.max": "max 100000", "memory.max": "1000"},
)
VERSION_1 = (
    "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n0::/",
    {
        "cpu/cpu.cfs_quota_us": "200000",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "1000",
    },
)


def join_control_group(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)


@pytest.mark.parametrize(("membership", "files"), [VERSION_1, VERSION_2])
def test_a_control_groups_limits_count(tmp_path, monkeypatch, membership, files):
    join_control_group(tmp_path, monkeypatch, membership, files)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    assert (machine.available_cores.__wrapped__(), machine.available_bytes()) == (2, 1000)


def python(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | variables
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_kernels_run_where_no_cache_can_be_written():
    code = """from numba.core import caching
def refuse(locator): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
import nature_dqn
print(nature_dqn.Game("pong").observation.max())"""
    done = python(code)
    assert int(done.stdout) > 0 and "NUMBA_CACHE_DIR" in done.stderr


def test_the_use_of_registers_follows_the_target_that_the_cache_is_keyed_on():
    code = "from nature_dqn_backends.filter import simd; print(simd.IN_REGISTERS)"
    assert int(python(code, NUMBA_CPU_NAME="generic").stdout) == 64
    assert int(python(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="+avx512f").stdout) == 256


@pytest.mark.slow
def test_the_kernels_as_they_are_for_the_other_number_of_registers(tmp_path):
    files = [str(ROOT / "tests/backends" / name) for name in ("test_torch7_update.py", "test_layers.py")]
    code = f"""import pytest, sys
from nature_dqn.machine.compiling import TARGET_FEATURES as features
features[:] = set(features) ^ {{"+avx512f"}}
sys.exit(pytest.main({[*files, "-k", "not keras", "-x"]}))"""
    python(code, NUMBA_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "1000", "memory.stat": "anon 700\nfile 250"}),
        (
            "5:memory:/",
            {"memory/memory.limit_in_bytes": "1000", "memory/memory.stat": "rss 9\ntotal_rss 700"},
        ),
    ],
)
def test_what_a_control_group_uses_is_not_spare(tmp_path, monkeypatch, membership, files):
    join_control_group(tmp_path, monkeypatch, membership, files)
    assert machine.spare_bytes() == 300
