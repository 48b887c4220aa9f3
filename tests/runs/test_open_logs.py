"""On Windows, Excel keeps others from writing a log that it has open."""

import errno
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from support import SMALL, outcome

import nature_dqn as dqn
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.runs.logs import Logs
from nature_dqn.storage import atomic

QUICK = SMALL | {"steps": 300, "learn_start": 250, "eval_every": 0, "quiet": True}


@contextmanager
def really_held(path):
    import _winapi

    others_may_read = 1
    handle = _winapi.CreateFile(
        str(path), _winapi.GENERIC_READ, others_may_read, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    yield
    _winapi.CloseHandle(handle)


@contextmanager
def seemingly_held(path):
    real_open, real_replace = Path.open, Path.replace

    def refuse_if(condition):
        if condition:
            raise PermissionError(errno.EACCES, "Permission denied")

    def open_unless_held(file, mode="r", *arguments, **options):
        refuse_if(file == path and "r" not in mode)
        return real_open(file, mode, *arguments, **options)

    def replace_unless_held(source, target):
        refuse_if(target == path)
        return real_replace(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(atomic, "OPEN_FILES_ARE_LOCKED", True)
        patch.setattr(Path, "open", open_unless_held)
        patch.setattr(Path, "replace", replace_unless_held)
        yield


open_in_excel = really_held if os.name == "nt" else seemingly_held


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return outcome(dqn.train(tmp_path_factory.mktemp("whole"), **QUICK).folder)


def test_a_log_is_opened_and_closed_during_a_run(tmp_path, undisturbed, monkeypatch, capsys):
    log = tmp_path / "progress.csv"
    excel = ExitStack()
    real_append = Logs.append

    def append(logs, row):
        if row.step == 100:
            excel.close()
            excel.enter_context(open_in_excel(log))
        if row.step == 250:
            excel.close()
        real_append(logs, row)

    monkeypatch.setattr(Logs, "append", append)
    with excel:
        dqn.train(tmp_path, **QUICK)
    assert f"Another program has {log} open" in capsys.readouterr().err
    assert outcome(tmp_path) == undisturbed and not list(tmp_path.glob("*.continued"))


def test_a_log_stays_open_over_two_resumes(tmp_path, undisturbed):
    log = tmp_path / "progress.csv"
    dqn.train(tmp_path, **QUICK | {"steps": 100})
    seen_in_excel = log.read_bytes()
    with open_in_excel(log):
        dqn.resume(tmp_path, steps=200)
        run = dqn.resume(tmp_path, steps=300)
        assert log.read_bytes() == seen_in_excel
        assert list(LoggedRun(tmp_path).curve("progress.csv", "frames")) == [50, 100, 150, 200, 250, 300]
        assert run.progress["step"][-1] == 300
    dqn.resume(tmp_path)
    assert outcome(tmp_path) == undisturbed and not list(tmp_path.glob("*.continued"))
