import errno
import os
import signal
import stat
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from support import posix_only

from nature_dqn.errors import RunError
from nature_dqn.storage import atomic
from nature_dqn.storage.atomic import replacing


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


def in_child(path, code):
    return subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)


def test_the_new_file_appears_only_at_the_end(path):
    with replacing(path) as partial:
        partial.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(path.parent.iterdir()) == [path]


def test_an_interruption_leaves_the_old_file_and_no_litter(path):
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@posix_only
def test_kills_leave_the_old_file_and_one_piece_of_litter(path):
    code = """import os, sys
from nature_dqn.storage.atomic import replacing
with replacing(sys.argv[1]) as partial:
    partial.write_text("ne")
    os.kill(os.getpid(), 9)"""
    assert [in_child(path, code).returncode for _ in range(3)] == [-signal.SIGKILL] * 3
    assert path.read_text() == "old"
    assert len(list(path.parent.iterdir())) == 2


@posix_only
def test_a_write_that_runs_out_of_room_names_the_file(path):
    code = """import resource, sys, numpy
from nature_dqn.storage.tree import write_tree
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
write_tree(sys.argv[1], "test", 1, {"a": numpy.ones(100_000)})"""
    assert f"RunError: cannot write {path}: File too large" in in_child(path, code).stderr
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@posix_only
@pytest.mark.parametrize(("number", "is_written"), [(errno.EINVAL, True), (errno.EIO, False)])
def test_a_folder_that_cannot_be_synced_is_no_failure(path, monkeypatch, number, is_written):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)
    with nullcontext() if is_written else pytest.raises(RunError), replacing(path) as partial:
        partial.write_text("new")
    assert path.read_text() == "new"


def test_only_a_plain_file_is_replaced(tmp_path):
    with pytest.raises(RunError, match="not a plain file"), replacing(tmp_path):
        pass


@pytest.mark.parametrize(("refusals", "content"), [(20, "new"), (10_000, "old")])
def test_windows_refuses_to_replace_a_file_while_it_is_open(path, monkeypatch, refusals, content):
    real_replace = Path.replace
    pauses = []

    def replace(source, target):
        if len(pauses) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied")
        real_replace(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(atomic, "OPEN_FILES_ARE_LOCKED", True)
    monkeypatch.setattr(atomic, "sleep", pauses.append)
    outcome = (
        nullcontext() if content == "new" else pytest.raises(RunError, match="another program has it open")
    )
    with outcome, replacing(path) as partial:
        partial.write_text("new")
    assert path.read_text() == content
    assert list(path.parent.iterdir()) == [path]
