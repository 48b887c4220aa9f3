"""The stages of a layer's forward and backward pass, each cut into tasks that threads can share."""

from typing import Any, NamedTuple

from nature_dqn.arrays import Array, Floats, Ints
from nature_dqn.machine.compiling import borrowing_kernel, inlined, kernel

from . import pointwise, products, team
from .patches import distinct_pairs
from .picture import Picture, empty_picture, live_inputs, tiles_of
from .simd import NARROW, WIDE, WIDEST, fetch_and_add

MULTIPLY, ACTIVATE, DEACTIVATE, MULTIPLY_BACK, ADD_BACK, BACK_ALONE = range(6)
STAGES_A_LAYER = 5


class Work(NamedTuple):
    """All that the tasks of one stage need."""

    stage: int
    tasks: int
    layer: Any
    parameters: Floats
    bottom: Picture
    top: Picture
    products: Floats  # of each pair's diff and the transposed weights; only going back


@borrowing_kernel
def run(
    kind: int,
    tasks: int,
    layer: Any,
    parameters: Floats,
    bottom: Picture,
    top: Picture,
    found: Floats,
    board: Ints,
) -> None:
    """Do a stage, with whoever is at the board. `Work` explains the arguments."""
    work = Work(kind, tasks, layer, parameters, bottom, top, found)
    if not len(board) or work.tasks == 1:
        for task in range(work.tasks):
            _do(work, task)
        return
    stage = team.post(board, work, work.tasks)
    _do_claimed(work, board, stage, team.claim(board, stage))
    team.wait_for(board, stage)


@kernel
def help(board: Ints, layers: Array, parameters: Floats) -> None:
    """Take tasks from the board until its pass is over. The other arguments only give `Work` its types."""
    picture = empty_picture(parameters)
    like = Work(0, 0, layers[0], parameters, picture, picture, parameters)
    _take_tasks(board, like)


@borrowing_kernel
def _take_tasks(board: Ints, like: Work) -> None:
    fetch_and_add(board, team.HELPERS, 1)
    stage = team.next_stage(board, 0)
    while stage:
        task = team.claim(board, stage)
        if task != team.NO_TASK:
            _do_claimed(team.posted_work(board, stage, like), board, stage, task)
        stage = team.next_stage(board, stage)
    fetch_and_add(board, team.HELPERS, -1)


@borrowing_kernel
def _do_claimed(work: Work, board: Ints, stage: int, task: int) -> None:
    """Do this task, and then any others that are left."""
    while task != team.NO_TASK:
        try:
            _do(work, task)
        except Exception:  # there was no memory. The leader must not wait for ever.
            board[team.HAS_FAILED] = 1
        fetch_and_add(board, stage + team.FINISHED, 1)
        task = team.claim(board, stage)


@borrowing_kernel
def _do(work: Work, task: int) -> None:
    top = work.top
    if work.stage == MULTIPLY:
        bottom = work.bottom
        _multiply(
            work.layer,
            work.parameters,
            bottom.data,
            bottom.live,
            top.patches,
            top.pairs,
            top.sums,
            task,
            work.tasks,
        )
    elif work.stage == ACTIVATE:
        first, stop = _share(len(top.data), task, work.tasks)
        pointwise.activate(top.data[first:stop], work.layer.slope, top.live[first:stop])
    elif work.stage == DEACTIVATE:
        first, stop = _share(len(top.data), task, work.tasks)
        pointwise.activation_gradient(top.diff[first:stop], top.data[first:stop], work.layer.slope)
    elif work.bottom.diff.shape[1] % WIDEST == 0:
        _go_back(work, task, WIDE)
    else:
        _go_back(work, task, NARROW)


@inlined
def _share(count: int, task: int, tasks: int) -> tuple[int, int]:
    return count * task // tasks, count * (task + 1) // tasks


@kernel
def _multiply(
    layer: Any,
    parameters: Floats,
    inputs: Floats,
    live: Ints,
    patches: Ints,
    pairs: products.Pairs,
    sums: Floats,
    task: int,
    tasks: int,
) -> None:
    """A task takes some blocks of the outputs if the layer has enough, and otherwise some of the patches.

    A pair that two tasks' patches share is then multiplied by both.
    """
    weights = tiles_of(layer, parameters)
    sums = sums[:-1]
    blocks = 0, weights.shape[1]
    if weights.shape[1] >= tasks:
        blocks = _share(weights.shape[1], task, tasks)
    else:
        first, stop = _share(len(sums), task, tasks)
        pairs = distinct_pairs(patches[first:stop], len(inputs))
        sums = sums[first:stop]
    live = live_inputs(layer, live)
    bias = parameters[layer.bias :]
    if weights.shape[3] == WIDEST:
        products.forward(inputs, live, pairs, weights, bias, blocks, sums, WIDE)
    else:
        products.forward(inputs, live, pairs, weights, bias, blocks, sums, NARROW)


@inlined
def _go_back(work: Work, task: int, lanes: Any) -> None:
    """Each tap's products are a task. Then each task adds up those for some of the bottom's rows.

    A thread that is alone adds each tap's products at once, while they are in its cache.
    """
    top = work.top
    diff = work.bottom.diff
    size = diff.shape[1]
    weights = tiles_of(work.layer, work.parameters)
    if work.stage == MULTIPLY_BACK:
        found = work.products[products.place_of_tap(top.pairs, task, size) :]
        products.multiply_back(top.diff, top.pairs, weights, task, size, found, lanes)
        return
    first, stop = _share(len(diff), task, work.tasks)
    if work.layer.is_last_reader:
        diff[first:stop] = 0
    for tap in range(len(weights)):
        if work.stage == BACK_ALONE:
            found = work.products
            products.multiply_back(top.diff, top.pairs, weights, tap, size, found, lanes)
        else:
            found = work.products[products.place_of_tap(top.pairs, tap, size) :]
        products.add_back(found, top.pairs, tap, first, stop, diff, lanes)
