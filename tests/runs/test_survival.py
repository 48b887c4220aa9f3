"""Kills, full disks and divergence never cost the last complete checkpoint."""

import os
import random
import signal
import subprocess
import time

import numpy as np
import pytest
from support import (
    COMMAND,
    SMALL,
    file_size_limit,
    flags,
    outcome,
    posix_only,
    run_command,
    signal_named,
    wait_for,
)

import nature_dqn as dqn
from nature_dqn.agent.learner import Learner
from nature_dqn.errors import RunError

KILLS = int(os.environ.get("KILLS", 4))


def logged_steps(run):
    rows = (run / "progress.csv").read_text().splitlines() if (run / "progress.csv").exists() else []
    return int(rows[-1].split(",")[0]) if len(rows) > 1 else 0


@pytest.mark.slow
def test_kills_at_random_moments(tmp_path):
    """Every other kill waits for a save to be under way. KILLS=50 makes this the long check."""
    run, rng, during_a_save = tmp_path / "killed", random.Random(0), 0
    settings = SMALL | {"steps": 10**6, "save_every": 40, "log_every": 10, "eval_steps": 150}
    for kill in range(KILLS):
        words = ["resume", run] if kill else ["train", "--out", run, *flags(settings)]
        process, reached = subprocess.Popen([*COMMAND, *words], stderr=subprocess.DEVNULL), logged_steps(run)
        wait_for(lambda reached=reached: logged_steps(run) > reached, process)
        time.sleep(rng.uniform(0, 0.3))
        if kill % 2:
            wait_for(lambda: any(run.rglob("*.partial")), process)
        process.kill()
        assert process.wait() == (1 if os.name == "nt" else -signal.SIGKILL)
        during_a_save += any(run.rglob("*.partial"))
        assert all(log.read_text().endswith("\n") for log in run.glob("*.csv"))
    steps = logged_steps(run) + 100
    dqn.resume(run, steps=steps)
    dqn.train(tmp_path / "whole", **settings | {"steps": steps, "save_every": 10**6})
    assert outcome(run) == outcome(tmp_path / "whole")
    print(f"{KILLS} kills, {during_a_save} of them while a file was being written; {steps} steps")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_saves_and_a_second_process_is_refused(tmp_path, name):
    number = signal_named(name)
    words = [
        "train",
        "--out",
        tmp_path,
        *flags(SMALL | {"steps": 10**6, "save_every": 10**6, "eval_every": 0}),
    ]
    earlier = signal.signal(number, signal.SIG_DFL)  # under nohup, the child would inherit an ignored SIGHUP
    process = subprocess.Popen([*COMMAND, *words], stderr=subprocess.PIPE, text=True)
    signal.signal(number, earlier)
    try:
        wait_for(lambda: logged_steps(tmp_path) > 100, process)
        with pytest.raises(dqn.InputError, match=f"in use by another process .PID {process.pid} on"):
            dqn.resume(tmp_path)
    finally:
        process.send_signal(number)
    assert f"nature-dqn resume {tmp_path}" in process.communicate()[1]
    assert process.returncode == 128 + number
    with pytest.raises(dqn.InputError, match="already done"):
        dqn.resume(tmp_path, steps=100)


def test_a_closed_pipe_saves(tmp_path):
    settings = SMALL | {"steps": 10**6, "save_every": 10**6, "eval_every": 0}
    process = subprocess.Popen(
        [*COMMAND, "train", "--out", tmp_path, *flags(settings)], stderr=subprocess.PIPE
    )
    try:
        while b"backend is running" not in process.stderr.readline():
            assert process.poll() is None
        process.stderr.close()
        assert process.wait(100) == 141
    finally:
        process.kill()
    assert dqn.load_network(tmp_path).provenance["step"] >= max(logged_steps(tmp_path), 1)


@posix_only
@pytest.mark.parametrize("room", [400, 100_000], ids=["for no settings", "for no checkpoint"])
def test_a_full_disk(tmp_path, room):
    dqn.train(tmp_path / "whole", **SMALL)
    dqn.train(tmp_path / "full", **SMALL | {"steps": 150})

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would keep a cut-off .pyc
    limit = file_size_limit(room)
    result = run_command("resume", tmp_path / "full", "--steps", 600, preexec_fn=limit, env=environment)
    assert result.returncode == 1 and "cannot write" in result.stderr and "Traceback" not in result.stderr
    dqn.resume(tmp_path / "full", steps=600)
    assert outcome(tmp_path / "full") == outcome(tmp_path / "whole")


def test_a_diverging_run_stops(tmp_path, backend):
    with pytest.raises(RunError, match="no longer finite"):
        dqn.train(
            tmp_path, **SMALL | {"backend": backend}, optimizer="sgd", loss="squared", learning_rate=1e6
        )
    assert not (tmp_path / "weights.h5").exists()


def test_a_weight_that_is_not_finite_never_replaces_a_checkpoint(tmp_path, monkeypatch):
    dqn.train(tmp_path, **SMALL | {"steps": 150})
    saved = {path: path.read_bytes() for path in tmp_path.rglob("*.h5")}
    real = Learner.get_weights
    monkeypatch.setattr(Learner, "get_weights", lambda self: [*real(self)[:-1], np.full(4, np.inf)])
    with pytest.raises(RunError, match="q_values.bias is no longer finite"):
        dqn.resume(tmp_path, steps=600)
    assert saved == {path: path.read_bytes() for path in tmp_path.rglob("*.h5")}
