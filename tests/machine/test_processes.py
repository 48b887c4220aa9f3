import os
import signal
import subprocess
import sys
from collections import deque
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pytest
import worker_jobs
from support import posix_only, wait_for

from nature_dqn.errors import RunError
from nature_dqn.machine import processes
from nature_dqn.machine.processes import Worker, Workers

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


@pytest.fixture(params=["native", "as on Windows"])
def any_system(request, monkeypatch):
    if request.param == "as on Windows":
        monkeypatch.setattr(processes, "WORKER_MODULE", "worker_jobs")
        monkeypatch.setattr(processes, "send", worker_jobs.dead_pipes_as_on_windows(processes.send))


def results_of(jobs, work=worker_jobs.call):
    with Workers(work) as workers:
        news = workers.run(deque(jobs), has_room=lambda job: not workers.running)
        return [result for _, result in filter(None, news)]


def first_result(workers):
    while not (results := list(workers.results(1))):
        pass
    return results[0][1]


def test_jobs_are_handed_out_in_order_and_a_worker_is_reused():
    first, *numbers, last = results_of([os.getpid, partial(abs, -1), partial(abs, -2), os.getpid])
    assert numbers == [1, 2] and first == last != os.getpid()


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (worker_jobs.fail, "failed: ZeroDivisionError: division by zero"),
        (partial(sys.exit, 3), "failed: SystemExit: 3"),
        (worker_jobs.Unloadable(), "could not load its job: ValueError: invalid literal"),
        (worker_jobs.unpicklable, "cannot pickle '_thread.lock'"),
        (worker_jobs.Unloadable, "cannot load a worker process's result: ValueError"),
        (partial(os._exit, 7), "ended with status 7"),
    ],
)
def test_a_failure_comes_back_with_its_cause_and_the_next_job_is_done(job, message):
    failure, following = results_of([job, partial(abs, -1)])
    assert isinstance(failure, RunError) and message in str(failure)
    assert following == 1


def test_work_that_cannot_be_loaded_fails_its_job_with_a_traceback():
    (failure,) = results_of([1], worker_jobs.Unloadable())
    assert "could not load its work: ValueError" in str(failure) and "Traceback" in failure.__notes__[0]


def test_a_job_that_cannot_be_pickled_is_refused():
    with pytest.raises(RunError, match="cannot send the job"):
        results_of([lambda: 1])


def test_a_notebooks_modules_are_found_and_no_other_file_is_run(tmp_path, monkeypatch):
    (tmp_path / "beside_the_notebook.py").write_text("def answer(): return 42")
    (tmp_path / "sitecustomize.py").write_text("open('was-run', 'w')")
    monkeypatch.chdir(tmp_path)
    job = partial(eval, "__import__('beside_the_notebook').answer()", {})
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    assert "ModuleNotFoundError" in str(results_of([job])[0])
    sys.path.insert(0, "")
    assert results_of([job]) == [42] and not (tmp_path / "was-run").exists()


def test_standard_input_is_not_the_pipe_that_a_thread_is_reading():
    """On Windows, the import of SciPy would wait for that read."""
    status, text = results_of([partial(os.fstat, 0), worker_jobs.read_standard_input])
    assert os.path.samestat(status, Path(os.devnull).stat()) and text == ""


def test_a_worker_that_dies_while_it_is_sent_a_job_is_reported(any_system):
    with Workers(worker_jobs.call) as workers:
        worker = workers.start()
        while not workers.idle:
            list(workers.results(1))
        worker.process.kill()
        worker.wait()
        workers.submit(bytes(1_000_000))
        assert "ended with status" in str(first_result(workers))


def test_a_worker_saves_when_its_parent_dies(any_system, tmp_path):
    code = f"""import os, worker_jobs
from nature_dqn.machine import processes
processes.WORKER_MODULE = {processes.WORKER_MODULE!r}
workers = processes.Workers(worker_jobs.chatter)
workers.submit({str(tmp_path)!r})
while not next(workers.results(1), None): pass
os._exit(0)"""
    environment = processes.python_command("")[1]
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, timeout=120)
    assert (tmp_path / "saved").exists() and not done.stderr


@pytest.mark.parametrize(
    ("interrupts", "files"),
    [
        (0, {"signal-1", "saved-after-1"}),
        (1, {"signal-1", "signal-2", "saved-after-2"}),
        (2, {"signal-1", "signal-2"}),
    ],
)
def test_each_interrupt_stops_the_workers_more_firmly(any_system, tmp_path, monkeypatch, interrupts, files):
    real_wait = Worker.wait
    awaited = deque(range(1, interrupts + 1))

    def interrupted_wait(worker):
        if awaited:
            wait_for((tmp_path / f"signal-{awaited.popleft()}").exists)
            raise KeyboardInterrupt
        real_wait(worker)

    monkeypatch.setattr(Worker, "wait", interrupted_wait)
    outcome = pytest.raises(KeyboardInterrupt) if interrupts else nullcontext()
    with outcome, Workers(worker_jobs.note_signals) as workers:
        workers.submit((tmp_path, interrupts + 1))
        first_result(workers)
    assert {path.name for path in tmp_path.iterdir()} == files


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_both_the_parent_and_the_worker_counts_once(tmp_path, number):
    with Workers(worker_jobs.note_signals) as workers:
        workers.submit((tmp_path, 1))
        os.kill(first_result(workers), number)
        wait_for((tmp_path / "signal-1").exists)
    assert (tmp_path / "saved-after-1").exists()
