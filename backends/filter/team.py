"""Shares the stages of one pass between threads, in compiled code.

The thread that makes the pass is its leader. It cuts a stage into tasks that write to different places, and
posts them on a board. Threads with nothing else to do take some. Each sum has one order whoever does it, so
the result is bit-identical to that of the leader alone.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.core import cgutils

from nature_dqn.arrays import Ints
from nature_dqn.machine.compiling import inlined, kernel
from nature_dqn.machine.jobs import Job, Priority

from .simd import CACHE_LINE, fetch_and_add, instruction, read_shared

# A board has a row for the whole pass, and then one for each stage. A row fills a cache line.
ROW = CACHE_LINE // 8
STAGES, HELPERS, IS_CLOSED, HAS_FAILED = range(4)  # in the first row
WORK, TASKS, CLAIMED, FINISHED = range(4)  # in a stage's: the address of its work, and counts of its tasks
NO_TASK = -1
ALONE: Ints = np.zeros(0, np.int64)  # the board of a pass that is not shared

# A waiting thread offers its core to any other that can run, which takes a microsecond or so each time.
MOST_WAITS = 2_000  # of a helper between two stages. It then leaves, and goes to sleep.
if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
llvmlite.binding.add_symbol("nature_dqn_yield", ctypes.cast(_yield, ctypes.c_void_p).value)
yield_core = types.ExternalFunction("nature_dqn_yield", types.int32())


class Team:
    """The board of one pass. `help` is the compiled loop that a helper runs on it."""

    def __init__(self, help: Callable[[Ints], None], stages: int, threads: int) -> None:
        self.board: Ints = np.zeros((1 + stages) * ROW, np.int64)
        self._help = help
        self._threads = threads
        for _ in range(threads - 1):
            Job(self._join, threads, Priority.SPARE)

    def _join(self) -> None:
        if not self.board[IS_CLOSED]:
            self._help(self.board)

    def close(self) -> None:
        self.board[IS_CLOSED] = 1


@inlined
def threads_present(board: Ints) -> int:
    helpers: int = read_shared(board, HELPERS) if len(board) else 0
    return 1 + helpers


@inlined
def post(board: Ints, work: Any, tasks: int) -> int:
    """Return where the stage's row starts. `work` must stay alive until `wait_for` returns."""
    stage: int = (read_shared(board, STAGES) + 1) * ROW
    board[stage + WORK] = _address_of(work)
    board[stage + TASKS] = tasks
    fetch_and_add(board, STAGES, 1)
    return stage


@inlined
def claim(board: Ints, stage: int) -> int:
    """Return a task that nobody else will do, or NO_TASK."""
    task: int = fetch_and_add(board, stage + CLAIMED, 1)
    return task if task < board[stage + TASKS] else NO_TASK


@kernel
def wait_for(board: Ints, stage: int) -> None:
    while read_shared(board, stage + FINISHED) < board[stage + TASKS]:
        yield_core()
    if board[HAS_FAILED]:
        raise MemoryError("a task of a shared pass could not be done")


@kernel
def next_stage(board: Ints, last: int) -> int:
    """Wait for a stage after `last`, and return where its row starts. 0 tells the helper to leave."""
    for _ in range(MOST_WAITS):
        stage: int = read_shared(board, STAGES) * ROW
        if stage > last:
            return stage
        if read_shared(board, IS_CLOSED):
            break
        yield_core()
    return 0


@inlined
def posted_work(board: Ints, stage: int, like: Any) -> Any:
    """Only a thread that holds one of the stage's tasks may ask, as the leader waits for that thread.

    The work's arrays are borrowed, so this is for a `borrowing_kernel`.
    """
    return _value_at(board[stage + WORK], like)


@instruction
def _address_of(typing: Any, value: Any) -> Any:
    """Copy a value to the calling function's stack, and return its place there."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = cgutils.alloca_once_value(builder, args[0])
        return builder.ptrtoint(place, context.get_value_type(types.int64))

    return types.int64(value), emit


@instruction
def _value_at(typing: Any, address: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], context.get_value_type(like).as_pointer()))

    return like(types.int64, like), emit
