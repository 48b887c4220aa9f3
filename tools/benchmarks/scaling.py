"""Predicts what more cores would give one run, from the times of its parts on one thread."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from nature_dqn.runs.training import Training
from nature_dqn_backends.filter import convolution, patches, tower
from nature_dqn_backends.filter.backend import FilterBackend

from . import parts


class Cycle(NamedTuple):
    """Milliseconds of one update and its steps."""

    play: float  # the game, acting and all of the loop's Python. One thread does these in order.
    replay: float
    serial_pass: float  # of the forward and backward pass: finding its distinct windows, and its loss
    shared_pass: float
    serial_targets: float
    shared_targets: float
    optimizer: float  # with the weights' gradient and any noise
    prefetches: bool  # the batch, its targets and its gradient are found while the game plays

    @property
    def work(self) -> float:
        return sum(self[:-1])

    def chain(self, cores: float) -> float:
        """Return the longest run of work in which each piece waits for the one before."""
        one_pass = self.serial_pass + self.shared_pass / cores
        if self.prefetches:
            return self.optimizer / cores + max(self.play, one_pass)
        targets = self.serial_targets + self.shared_targets / cores
        return self.play + self.replay + targets + one_pass + self.optimizer / cores

    def gain(self, cores: int) -> float:
        """Over one core. It is an upper bound: sharing is taken to be free, and memory to keep up."""
        return self.work / max(self.work / cores, self.chain(cores))


def measure_cycle(game: str, preset: str, steps: int) -> Cycle:
    training = parts.training_of(game, preset=preset, threads=1, learn_start=2_000)
    times = parts.time_in_each(training, steps)
    serial_pass, serial_forward = _serial_shares(training)
    settings = training.settings
    return Cycle(
        play=times["game"] + times["acting"] + times["the rest"],
        replay=times["replay"],
        serial_pass=times["forward and back"] * serial_pass,
        shared_pass=times["forward and back"] * (1 - serial_pass),
        serial_targets=times["target"] * serial_forward,
        shared_targets=times["target"] * (1 - serial_forward),
        optimizer=times["weight gradient and optimizer"] + times["noise"],
        prefetches=settings.target_network
        and not (settings.prioritized or settings.noisy or settings.double),
    )


def _serial_shares(training: Training) -> tuple[float, float]:
    """Return the share of a whole pass, and of a forward one, that only its leader can do."""
    agent = training.agent
    backend = agent.learner.backend
    assert isinstance(backend, FilterBackend)
    inputs = agent.updater.inputs_for(agent.replay.sample(agent.steps, 1), agent.steps)
    net = backend.net()
    blobs = net.forward_backward(*inputs)

    indexing = _seconds(
        partial(tower.distinct_cells, inputs.states, net.tower.cells, tower.WORD, net.parameters.learned)
    )
    for layer in net.tower.layers:
        bottom = blobs["pictures"][layer["bottom"]]
        grid = convolution.padded_grid(layer, bottom.grid, len(bottom.data) - 1)
        find_windows = partial(patches.distinct_windows, grid, *layer["window"], *layer["stride"])
        indexing += _seconds(find_windows) + _seconds(
            partial(patches.distinct_pairs, find_windows()[1], len(bottom.data))
        )

    def loss() -> None:
        for layer in net.loss_layers:
            layer.forward(blobs)
        for layer in reversed(net.loss_layers):
            layer.backward(blobs)

    whole = _seconds(partial(net.forward_backward, *inputs))
    forward = _seconds(partial(net.forward, inputs.states))
    return (indexing + _seconds(loss)) / whole, indexing / forward


def _seconds(call: Callable[[], object], repeats: int = 20) -> float:
    call()
    started = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - started) / repeats
