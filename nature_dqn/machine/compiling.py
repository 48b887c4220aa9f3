"""How Numba kernels are compiled and cached."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.registry import cpu_target

from nature_dqn.errors import say_once

Function = TypeVar("Function", bound=Callable[..., Any])

# The features that code is compiled for, which NUMBA_CPU_NAME can make fewer than the processor's. Numba's
# cache is keyed on them, so a constant that is frozen into a kernel may depend on these and on nothing else.
TARGET_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the code on disk, and let other threads run beside it."""
    return _compiled(function, counts_references=True)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that works only in the arrays that it is given.

    It can neither make nor return one, and must not call a kernel that returns one: that would never be
    freed. In return it counts no references. Numba does so with an atomic instruction for each array in each
    slice and tuple, and threads that share an array then wait for each other.
    """
    return _compiled(function, counts_references=False)


def _compiled(function: Function, counts_references: bool) -> Function:
    # The name is part of the cache's key, so a change to any file beside this kernel recompiles it.
    function.__qualname__ += f"_{_source_stamp(Path(inspect.getfile(function)).parent):x}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": counts_references}
    compiled: Any = numba.njit(**options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the package's folder nor the user's can be written to
        say_once("Compiled code cannot be kept. Set NUMBA_CACHE_DIR to a writable folder for quicker starts.")
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(inline="always")(function))


@cache
def _source_stamp(folder: Path) -> int:
    """Numba recompiles a function when its own file changes, but not when one that it calls does."""
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py"))))


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("nature_dqn_backends"):
            say_once("Compiling the filter backend, which takes up to a minute. Later starts skip this.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
