"""The layers from the frames to the last inner products, as one layer of the net.

A pass through all of them is a single compiled call. Python is then free to run the emulator beside it.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numba.typed import List

from nature_dqn.arrays import Array, Floats, Ints
from nature_dqn.machine.compiling import borrowing_kernel, kernel

from . import convolution, pointwise, stages
from .blob import Blob, Blobs
from .layers import Layer
from .parameters import Parameters
from .patches import distinct_windows
from .picture import Picture, input_picture
from .simd import aligned_empty
from .team import ALONE, Team


@dataclass
class Tower(Layer):
    """Its top is (N, outputs): those of the last `heads` layers, side by side."""

    cells: Ints  # a cell's rows and columns; zeros above and to the left; rows and columns that are read
    names: list[str]
    layers: Array  # of convolution.LAYER
    heads: int
    parameters: Parameters

    def forward(self, blobs: Blobs) -> None:
        """The inner layers' tops are kept only if `blobs` has an entry `pictures` for them.

        If it has a `team`, other threads may share the pass.
        """
        frames = blobs[self.bottom].data
        parameters = self.parameters.used()
        frames = np.ascontiguousarray(frames, np.uint8 if frames.dtype == np.uint8 else parameters.dtype)
        word = BYTE if self.cells[1] * frames.itemsize % 4 else WORD
        blobs[self.top] = top = Blob(np.empty((len(frames), self._outputs), parameters.dtype))
        arguments = frames, self.cells, word, self.layers, self.heads, parameters, top.data, _board_of(blobs)
        try:
            blobs["pictures"] = _forward(*arguments, "pictures" in blobs)
        except SystemError as error:  # what Numba makes of a Ctrl-C that comes while it returns a list
            raise error.__cause__ or error from None

    def backward(self, blobs: Blobs) -> None:
        diff = blobs[self.top].diff
        _backward(blobs["pictures"], diff, self.layers, self.heads, self.parameters.used(), _board_of(blobs))

    def gather_team(self, threads: int) -> Team:
        """Invite the threads that have nothing else to do to share a pass. The caller closes the team."""
        help = partial(stages.help, layers=self.layers, parameters=self.parameters.learned)
        return Team(help, stages.STAGES_A_LAYER * len(self.layers), threads)

    @cached_property
    def _outputs(self) -> int:
        return int(self.layers[-self.heads :]["outputs"].sum())

    def activation(self, blobs: Blobs, name: str) -> Floats:
        """Return the named layer's top, after its ReLU, as (N, channels, H, W)."""
        place = self.names.index(name)
        top = _picture(blobs["pictures"], place + 1)
        return top.data[top.grid, : self.layers[place]["outputs"]].transpose(0, 3, 1, 2)


def _board_of(blobs: Blobs) -> Ints:
    team: Team | None = blobs.get("team")
    return team.board if team else ALONE


@kernel
def _picture(pictures: list[Picture], place: int) -> Picture:
    """Indexing the list from Python would compile for half a second in each process."""
    return pictures[place]


# Cells are compared four bytes at a time where their width allows. Compiled code takes the type from these.
BYTE, WORD = np.zeros(0, np.uint8), np.zeros(0, np.int32)


@kernel
def _forward(
    frames: Array,
    cells: Ints,
    word: Array,
    layers: Array,
    heads: int,
    parameters: Floats,
    outputs: Floats,
    board: Ints,
    keep: bool,
) -> list[Picture] | None:
    pictures = List([distinct_cells(frames, cells, word, parameters)])
    column = 0
    for place, layer in enumerate(layers):
        bottom = pictures[layer.bottom]
        top = convolution.empty_top(layer, bottom.grid, len(bottom.data), parameters)
        convolution.forward(layer, parameters, bottom, top, board)
        pictures.append(top)
        if place >= len(layers) - heads:
            _copy_outputs(top, outputs[:, column : column + layer.outputs])
            column += layer.outputs
    return pictures if keep else None


@borrowing_kernel
def _copy_outputs(top: Picture, outputs: Floats) -> None:
    for n in range(len(outputs)):
        pointwise.copy(outputs[n], top.data[top.grid[n, 0, 0], : outputs.shape[1]])


@kernel
def _backward(
    pictures: list[Picture], output_diff: Floats, layers: Array, heads: int, parameters: Floats, board: Ints
) -> None:
    for place in range(1, len(pictures)):
        data, _, live, grid, patches, pairs, sums, norm_diffs = pictures[place]
        diff = aligned_empty(data.size, data)
        if place > len(layers) - heads:  # the others are cleared by the layer that reads them
            diff[:] = 0
        pictures[place] = Picture(
            data, diff.reshape(data.shape), live, grid, patches, pairs, sums, norm_diffs
        )
    column = 0
    for place in range(len(layers) - heads, len(layers)):
        top = pictures[place + 1]
        for n in range(len(output_diff)):
            for output in range(layers[place].outputs):
                top.diff[top.grid[n, 0, 0], output] += output_diff[n, column + output]
        column += layers[place].outputs
    for place in range(len(layers) - 1, -1, -1):
        layer = layers[place]
        bottom = pictures[layer.bottom]
        top = pictures[place + 1]
        found = convolution.room_for_products(layer, bottom, top)
        convolution.backward(layer, parameters, bottom, top, found, board)


@kernel
def distinct_cells(frames: Array, cells: Ints, word: Array, like: Floats) -> Picture:
    """Pad the frames, cut them into cells, and keep each distinct cell once. Bytes are scaled to 0..1.

    An 8x8 convolution with stride 4 over pixels is a 2x2 one with stride 1 over cells of 4x4.
    """
    tall, wide, above, left, height, width = cells
    padded = pointwise.padded(frames, above, left, height, width)
    words = wide * frames.itemsize // word.itemsize
    grid, distinct = distinct_windows(padded.view(word.dtype), tall, words, tall, words)
    data, live = pointwise.scaled(distinct.view(frames.dtype), 255 if frames.itemsize == 1 else 1, like)
    return input_picture(data, live, grid)
