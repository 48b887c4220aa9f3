"""Parsing a file that no checksum vouches for, in a child process with limits on its time and memory."""

import io
import json
import math
import subprocess
import sys
import time
from importlib import import_module
from tempfile import TemporaryFile

import numpy as np
import psutil

from nature_dqn.errors import InputError, RunError
from nature_dqn.machine.processes import python_command

from . import hdf5
from .limits import LARGEST_EXPANSION, MIB

CPU_SECONDS = 3  # and one more for each 10 MiB of file
WAIT_FACTOR = 40  # on that, in wall time: the machine may be busy
_STARTED = b"started\n"


def parse_isolated(content: bytes, limit: int, parser: str = hdf5.__name__, size: int = 0) -> hdf5.Contents:
    """Return `parse(content, limit)` of the module `parser`. Any fault in the file is an InputError.

    The module names what it uses as `LIBRARY`. If `content` only says where the file is, give the file's
    `size`.
    """
    size = size or len(content)
    seconds = CPU_SECONDS + size // (10 * MIB)
    memory = 128 * MIB + 2 * min(limit, LARGEST_EXPANSION * size)
    answer = io.BytesIO(_answer_of_child([parser, str(limit), str(seconds), str(memory)], content, seconds))
    index = json.loads(answer.readline())
    if "refusal" in index:
        raise InputError(index["refusal"])
    return hdf5.Contents(index["groups"], {path: np.load(answer) for path in index["arrays"]})


def _answer_of_child(arguments: list[str], content: bytes, seconds: int) -> bytes:
    """Only a crash, or more than `seconds` of computing, is the file's fault. A slow machine is not."""
    command, environment = python_command(__name__)
    pipe = subprocess.PIPE
    with (
        TemporaryFile() as errors,
        subprocess.Popen(
            [*command, *arguments], bufsize=0, stdin=pipe, stdout=pipe, stderr=errors, env=environment
        ) as child,
    ):
        try:
            # The child has not seen the file yet, so importing its library may take as long as it needs.
            if not child.stdout or child.stdout.readline() != _STARTED:
                errors.seek(0)
                cause = errors.read().decode(errors="replace")
                raise RunError(f"cannot start the process that reads it: {cause}")
            used_to_start = _cpu_seconds(child.pid)
            answer, _ = child.communicate(content, timeout=WAIT_FACTOR * seconds)
        except subprocess.TimeoutExpired as error:
            if _cpu_seconds(child.pid) - used_to_start > seconds:
                raise InputError("it is damaged: its library hangs on it") from error
            raise RunError(
                f"the process that reads the file did not finish in {error.timeout:g} seconds, as it hardly "
                "got to run. The machine may be overloaded: try again."
            ) from error
        finally:
            child.kill()
    if child.returncode:
        raise InputError("it is damaged: its library crashes or hangs on it")
    return answer


def _cpu_seconds(pid: int) -> float:
    """Count the process's children too: on Windows, a virtual environment's Python is only a launcher."""
    try:
        process = psutil.Process(pid)
        times = [each.cpu_times() for each in (process, *process.children(recursive=True))]
    except psutil.NoSuchProcess:
        return 0.0
    return float(sum(each.user + each.system for each in times))


def _confine(memory: int, seconds: int) -> None:
    if sys.platform == "linux":  # elsewhere only the parent's time-out holds
        import resource

        for kind, wanted in (
            (resource.RLIMIT_AS, psutil.Process().memory_info().vms + memory),
            (resource.RLIMIT_CPU, math.ceil(time.process_time()) + seconds),
            (resource.RLIMIT_CORE, 0),
        ):
            allowed = resource.getrlimit(kind)[1]
            bound = wanted if allowed == resource.RLIM_INFINITY else min(wanted, allowed)
            resource.setrlimit(kind, (bound, bound))


def _serve(name: str, limit: int, seconds: int, memory: int) -> None:
    parser = import_module(name)
    out = sys.stdout.buffer
    out.write(_STARTED)
    out.flush()
    content = sys.stdin.buffer.read()
    _confine(memory, seconds)
    try:
        groups, arrays = parser.parse(content, limit)
    except InputError as error:
        out.write(json.dumps({"refusal": str(error)}).encode())
    except Exception as error:  # libraries report damage under many types
        if "truncated file" in str(error):
            cause = "truncated"
        elif parser is hdf5:
            cause = "damaged"
        else:
            cause = "truncated or damaged"
        refusal = f"it is {cause} ({parser.LIBRARY} says {str(error)[:200]!r})"
        out.write(json.dumps({"refusal": refusal}).encode())
    else:
        out.write(json.dumps({"groups": groups, "arrays": list(arrays)}).encode() + b"\n")
        for array in arrays.values():
            saved = io.BytesIO()  # NumPy cannot write to a pipe
            np.save(saved, array.view(array.dtype.str), allow_pickle=False)
            out.write(saved.getbuffer())


if __name__ == "__main__":
    _serve(sys.argv[1], *map(int, sys.argv[2:]))
