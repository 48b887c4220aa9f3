"""Parsing a file that no checksum vouches for, in a child process with limits on its time and memory."""

import io
import json
import math
import subprocess
import sys
import time
from importlib import import_module

import numpy as np

from nature_dqn.errors import InputError, RunError
from nature_dqn.machine.processes import python_command

from . import hdf5
from .limits import LARGEST_EXPANSION, MIB

CPU_SECONDS = 3  # and one more for each 10 MiB of file
WAIT_FACTOR = 20  # on that, in wall time: the machine may be busy
START_SECONDS = 60  # for importing a framework
_STARTED = b"started\n"


def parse_isolated(content: bytes, limit: int, parser: str = hdf5.__name__, size: int = 0) -> hdf5.Contents:
    """Return `parse(content, limit)` of the module `parser`. Any fault in the file is an InputError.

    The module names what it uses as `LIBRARY`. If `content` only says where the file is, give the file's
    `size`.
    """
    size = size or len(content)
    seconds, memory = CPU_SECONDS + size // (10 * MIB), 128 * MIB + 2 * min(limit, LARGEST_EXPANSION * size)
    command, environment = python_command(__name__)
    try:
        child = subprocess.run(
            [*command, parser, str(limit), str(seconds), str(memory)],
            input=content,
            capture_output=True,
            timeout=START_SECONDS + WAIT_FACTOR * seconds,
            env=environment,
        )
    except subprocess.TimeoutExpired as error:
        raise InputError("it is damaged: its library hangs on it") from error
    if not child.stdout.startswith(_STARTED):
        raise RunError(f"cannot start the process that reads it: {child.stderr.decode(errors='replace')}")
    if child.returncode:
        raise InputError("it is damaged: its library crashes or hangs on it")
    answer = io.BytesIO(child.stdout)
    answer.seek(len(_STARTED))
    index = json.loads(answer.readline())
    if "refusal" in index:
        raise InputError(index["refusal"])
    return hdf5.Contents(index["groups"], {path: np.load(answer) for path in index["arrays"]})


def _confine(memory: int, seconds: int) -> None:
    if sys.platform == "linux":  # elsewhere only the parent's time-out holds
        import resource

        import psutil

        for kind, wanted in (
            (resource.RLIMIT_AS, psutil.Process().memory_info().vms + memory),
            (resource.RLIMIT_CPU, math.ceil(time.process_time()) + seconds),
            (resource.RLIMIT_CORE, 0),
        ):
            allowed = resource.getrlimit(kind)[1]
            bound = wanted if allowed == resource.RLIM_INFINITY else min(wanted, allowed)
            resource.setrlimit(kind, (bound, bound))


def _serve(name: str, limit: int, seconds: int, memory: int) -> None:
    content, out, parser = sys.stdin.buffer.read(), sys.stdout.buffer, import_module(name)
    _confine(memory, seconds)
    out.write(_STARTED)
    out.flush()
    try:
        groups, arrays = parser.parse(content, limit)
    except InputError as error:
        out.write(json.dumps({"refusal": str(error)}).encode())
    except Exception as error:  # libraries report damage under many types
        cause = "damaged" if parser is hdf5 else "truncated or damaged"
        cause = "truncated" if "truncated file" in str(error) else cause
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
