"""What Windows and macOS ask of the code, as far as any system can check. tools/platforms does the rest."""

import ast
import os
import subprocess
import sys
import tomllib

import pytest
from support import ROOT, run_command

from nature_dqn.cli.main import COMMANDS

CP1252 = os.environ | {"PYTHONIOENCODING": "cp1252"}  # what Windows gives a pipe
POSIX_MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "readline", "resource", "termios", "tty", "curses"}
POSIX_NAMES = {
    "os": {"fork", "getuid", "geteuid", "killpg", "mkfifo", "setsid", "sched_getaffinity", "uname"},
    "signal": {"SIGALRM", "SIGHUP", "SIGKILL", "SIGPIPE", "SIGSTOP", "SIGUSR1", "alarm", "setitimer"},
}


def sources(*folders):
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.py")):
            if "data" not in path.relative_to(ROOT).parts:
                yield path.relative_to(ROOT), ast.parse(path.read_bytes())


def run_at_import(node):
    """Yield the nodes outside the bodies of functions. A decorator's arguments are among them."""
    yield node
    is_function = isinstance(node, ast.FunctionDef)
    for child in [*node.decorator_list, node.args] if is_function else ast.iter_child_nodes(node):
        yield from run_at_import(child)


def needs_posix(node):
    match node:
        case ast.Import(names):
            return any(alias.name in POSIX_MODULES for alias in names)
        case ast.ImportFrom(module, names, 0):
            return module in POSIX_MODULES or any(each.name in POSIX_NAMES.get(module, ()) for each in names)
        case ast.Attribute(ast.Name(module), name):
            return name in POSIX_NAMES.get(module, ())
    return False


def uses_the_systems_encoding(node):
    match node:
        case ast.Call(ast.Attribute(_, "read_text"), [], []):
            return True
        case ast.Call(ast.Attribute(_, "write_text"), [_], []):
            return True
        case ast.Call(ast.Attribute(_, "open"), [] | [ast.Constant("r" | "w" | "a" | "x")], keywords):
            return "encoding" not in [keyword.arg for keyword in keywords]
    return False


@pytest.mark.parametrize(
    ("check", "bad", "good"),
    [
        (needs_posix, "import resource", "def f():\n import resource"),
        (needs_posix, "@mark(signal.SIGKILL)\ndef f(): pass", "@mark(signal.SIGINT)\ndef f(): pass"),
        (uses_the_systems_encoding, "path.write_text(text)", "path.write_text(text, 'utf-8')"),
        (uses_the_systems_encoding, "path.open('a')", "path.open('ab')"),
    ],
)
def test_the_checks_tell_bad_code_from_good(check, bad, good):
    assert [any(map(check, run_at_import(ast.parse(code)))) for code in (bad, good)] == [True, False]


def test_every_file_can_be_imported_without_posix():
    files = sources("nature_dqn", "backends", "roms_setup", "examples", "tests")
    assert not [
        (path, node.lineno) for path, tree in files for node in run_at_import(tree) if needs_posix(node)
    ]


def test_text_files_are_given_an_encoding():
    files = sources("nature_dqn", "backends", "roms_setup")
    calls = [(path, node) for path, tree in files for node in ast.walk(tree)]
    assert not [(path, node.lineno) for path, node in calls if uses_the_systems_encoding(node)]


def test_all_help_goes_through_a_cp1252_pipe():
    code = f"""from contextlib import suppress
from nature_dqn.cli.main import main
for name in {list(COMMANDS)}:
    with suppress(SystemExit):
        main([name, "--help"])"""
    done = subprocess.run([sys.executable, "-c", code], env=CP1252, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and done.stdout.count("usage:") == len(COMMANDS) and "ε" in done.stdout


def test_redirected_settings_and_errors_keep_the_users_text():
    done = run_command("train", "--name", "ε-жадный é", "--dry-run", env=CP1252)
    assert tomllib.loads(done.stdout)["name"] == "ε-жадный é"
    assert "прогон is not a run" in run_command("resume", "прогон", env=CP1252).stderr


def test_workers_need_no_fork_and_no_main_guard(tmp_path):
    """Windows and macOS spawn their processes, and `multiprocessing` would run such a script in each."""
    (tmp_path / "script.py").write_text(
        f"""import os, sys
from collections import deque
vars(os).pop("fork", None)
sys.path.append({str(ROOT / "tests")!r})
import worker_jobs
from nature_dqn.machine.processes import Workers
print("the script runs", file=sys.stderr)
with Workers(worker_jobs.call) as workers:
    ((_, pid),) = filter(None, workers.run(deque([os.getpid]), lambda job: True))
print(isinstance(pid, int) and pid != os.getpid())
""",
        "utf-8",
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n", "the script runs\n")
