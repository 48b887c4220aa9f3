"""How the kernels are compiled and cached."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba recompiles a function when its own file changes, but not when one that it calls does.
_SOURCE_STAMP = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the code on disk, and let other threads run beside it."""
    function.__qualname__ += f"_{_SOURCE_STAMP:x}"
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(inline="always")(function))


@cache
def _announce() -> None:
    print(
        "Compiling the filter backend, which takes up to a minute. Later starts skip this.", file=sys.stderr
    )


class _Announcer(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce()

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
