import json
import shlex
import shutil
import subprocess
import sys

import pytest
from support import windows_only

from nature_dqn.console import commands

PATHS = [
    r"C:\runs\pong-nature-seed1",
    r"C:\Users\Ann O'Neil\R&D (2)\lr=0.1,n=3;^",
    r"C:\100%\run",
    r"C:\$HOME\it's `new`\‘this’ “one”",
]
ONLY_FOR_POWERSHELL = r"C:\%PATH%\a b"
SHOW_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.fixture
def for_windows(monkeypatch):
    """Return the lines for cmd.exe and for PowerShell."""
    monkeypatch.setattr(commands, "ON_WINDOWS", True)

    def lines(path):
        both = commands.command("resume", path).removesuffix(" in PowerShell").split(" in cmd.exe, or ")
        return both[0], both[-1]

    return lines


def test_a_posix_shell_gets_the_words_back(monkeypatch):
    monkeypatch.setattr(commands, "ON_WINDOWS", False)
    assert shlex.split(commands.command("resume", *PATHS)) == ["nature-dqn", "resume", *PATHS]


@pytest.mark.parametrize(
    ("path", "printed"),
    [
        (r"C:\runs\pong", r"C:\runs\pong"),
        (r"C:\my runs\100%", r'"C:\my runs\100%"'),
        ("\\\\host\\a share\\", r'"\\host\a share\\"'),
        ("$it's", """"$it's" in cmd.exe, or nature-dqn resume '$it''s' in PowerShell"""),
        (r"C:\%OS%", r"'C:\%OS%' in PowerShell"),
    ],
)
def test_windows_gets_one_command_where_both_shells_read_it_alike(monkeypatch, path, printed):
    monkeypatch.setattr(commands, "ON_WINDOWS", True)
    assert commands.command("resume", path) == f"nature-dqn resume {printed}"


@windows_only
@pytest.mark.parametrize("path", PATHS)
def test_cmd_gets_the_words_back(for_windows, tmp_path, path):
    (tmp_path / "show.py").write_text(SHOW_ARGUMENTS)
    line = for_windows(path)[0].replace("nature-dqn", f'"{sys.executable}" show.py')
    assert json.loads(subprocess.check_output(line, shell=True, cwd=tmp_path)) == ["resume", path]


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_powershell_gets_the_words_back(for_windows, tmp_path):
    (tmp_path / "show.py").write_text(SHOW_ARGUMENTS)
    paths = [*PATHS, ONLY_FOR_POWERSHELL]
    lines = [for_windows(path)[1].replace("nature-dqn", f"& '{sys.executable}' show.py") for path in paths]
    (tmp_path / "all.ps1").write_text("\n".join(lines), "utf-8")
    printed = subprocess.check_output(["pwsh", "-NoProfile", "-File", "all.ps1"], cwd=tmp_path)
    assert list(map(json.loads, printed.splitlines())) == [["resume", path] for path in paths]
