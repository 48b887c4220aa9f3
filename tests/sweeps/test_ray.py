"""A sweep on a real Ray cluster: a head and two workers on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from support import COMMAND, SMALL, flags, outcome, run_command, wait_for

import nature_dqn as dqn

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters need Linux"),
]
SWEEP = [
    "sweep",
    "--games",
    "pong",
    "--seeds",
    "1,2",
    "--final-episodes",
    "1",
    *flags(SMALL | {"steps": 1500}),
]
NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20, "memory": 2 << 30}


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, **NODE)
        for _ in range(2):
            cluster.add_node(num_cpus=1, **NODE)
        yield cluster
    finally:
        cluster.shutdown()


def test_a_request_that_no_node_can_meet_is_refused(cluster, tmp_path):
    result = run_command(*SWEEP, "--out", tmp_path, "--ray", cluster.address, "--gpus", 1, "--node-wait", 1)
    assert result.returncode == 2 and "no node has the 1 CPUs, 1 GPUs" in result.stderr


def test_storage_that_the_nodes_do_not_share_is_refused(cluster, tmp_path):
    """In each process, /proc/self/cwd is that process's own folder."""
    result = run_command(*SWEEP, "--out", "/proc/self/cwd", "--ray", cluster.address, cwd=tmp_path)
    assert result.returncode == 2 and "must share /proc/self/cwd" in result.stderr


def test_a_cluster_may_start_its_node_later_and_the_environment_and_folder_reach_it(cluster, tmp_path):
    dqn.train(tmp_path / "first", **SMALL | {"steps": 1}, game="pong")
    words = [
        "--seeds",
        "1",
        "--steps",
        "120",
        "--backend",
        "keras",
        "--init",
        "first",
        "--out",
        "runs",
        "--cpus",
        "2",
    ]
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    process = subprocess.Popen(
        [*COMMAND, *SWEEP, *words, "--ray", cluster.address],
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
    )
    while b"Waiting up to" not in process.stderr.readline():
        assert process.poll() is None
    # A Keras run asks for the memory of its evaluation's helper process too.
    node = cluster.add_node(num_cpus=2, **NODE | {"memory": 4 << 30})
    try:
        process.communicate(timeout=400)
    finally:
        process.kill()
        cluster.remove_node(node)
    assert process.returncode == 0
    assert '"framework": "jax' in (tmp_path / "runs/pong-nature-seed1/versions.json").read_text()


def test_a_worker_that_is_pre_empted_is_retried(cluster, tmp_path):
    words = ["--seeds", "1", "--steps", "1500", "--out", tmp_path, "--ray", cluster.address]
    process, run = subprocess.Popen([*COMMAND, *SWEEP, *words]), tmp_path / "pong-nature-seed1"
    try:
        wait_for((run / "weights.h5").exists, process)
        os.kill(int((run / ".lock-owner").read_text().split()[1]), signal.SIGTERM)
        assert process.wait(400) == 0
    finally:
        process.kill()
    log = next(tmp_path.glob("logs/*")).read_text()
    assert "Stopped and saved" in log and "Resuming" in log


def test_a_run_whose_worker_dies_ends_with_the_same_weights(cluster, tmp_path):
    assert run_command(*SWEEP, "--out", tmp_path / "calm").returncode == 0
    out = tmp_path / "ray"
    process = subprocess.Popen([*COMMAND, *SWEEP, "--out", out, "--ray", cluster.address])
    try:
        wait_for(lambda: len(list(out.glob("*/weights.h5"))) == 2, process)
        node = next(iter(cluster.worker_nodes))
        for worker in psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        cluster.remove_node(node, allow_graceful=False)
        assert process.wait(400) == 0
    finally:
        process.kill()
    assert any("Resuming" in log.read_text() for log in out.glob("logs/*"))
    for seed in (1, 2):
        assert outcome(out / f"pong-nature-seed{seed}") == outcome(tmp_path / f"calm/pong-nature-seed{seed}")
