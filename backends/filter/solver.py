"""The solver owns the iteration count and the history, and turns a backward pass into a step."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.machine.jobs import SMALLEST_NETWORK, Job, thread_number
from nature_dqn.settings import SolverSettings

from .blob import Blobs, aligned_zeros
from .rules import MEASURE, TERMS, WRITE, rule_for
from .sweep import order_of, sweep, tasks_of
from .tower import Tower

Sweep = Callable[[], bool]  # does tasks until none is left, and returns whether all are finished


def _finish(work: Sweep) -> None:
    while not work():
        time.sleep(0)


class Solver:
    def __init__(self, tower: Tower, settings: SolverSettings) -> None:
        self._tower = tower
        self._parameters = tower.parameters
        self._settings = settings
        self._threads = settings.thread_count if self._parameters.size >= SMALLEST_NETWORK else 1
        self._rule = rule_for(settings)
        self._tasks = tasks_of(tower.layers)
        self._dtype = self._parameters.learned.dtype
        self.iteration = 0
        self._averages = aligned_zeros((len(self._rule.averages), self._parameters.size), self._dtype)
        self.history = dict(zip(self._rule.averages, self._averages, strict=True))
        self._step: Sweep | None = None  # the one under way
        # Clipping needs the gradient's norm before the step. What is found for that is not found again.
        self._kept = aligned_zeros((self._parameters.size if settings.max_grad_norm else 0,), self._dtype)
        self._ones = np.ones((2, TERMS), self._dtype)

    def gradient(self, blobs: Blobs) -> Floats:
        """Return a backward pass's gradient, laid out like the parameters."""
        gradient = np.zeros((1, self._parameters.size), self._dtype)
        self._sweep_now(blobs, WRITE, gradient, self._kept[:0])
        return np.asarray(gradient[0])

    def clipping_scale(self, blobs: Blobs) -> float:
        if not (bound := self._settings.max_grad_norm):
            return 1
        squares = np.zeros((len(self._tasks), 16), self._dtype)
        self._sweep_now(blobs, MEASURE, squares, self._kept)
        return bound / max(math.sqrt(squares.sum()), bound)

    def step(self, blobs: Blobs, scale: float, rate: float) -> None:
        """Start to apply the backward pass that `clipping_scale` saw last.

        That goes on beside the game, until `wait` is called.
        """
        settings = self._settings
        self.iteration += 1
        self._parameters.changed()
        constants = self._rule.constants(self.iteration)
        unused = [0] * (TERMS - 3 - len(constants))
        bias_decay = settings.weight_decay * settings.bias_decay_factor
        for_weights = [scale, settings.weight_decay, rate, *constants, *unused]
        for_biases = [scale, bias_decay, rate * settings.bias_rate_factor, *constants, *unused]
        terms = np.array([for_weights, for_biases], self._dtype)
        self._step = self._sweep(blobs, self._rule.use, self._averages, terms, self._kept)
        self._offer_to_helpers(self._step)

    def wait(self) -> None:
        """Help to finish the step.

        Its tasks are counted in compiled code, so Ctrl-C cannot repeat or lose one.
        """
        if step := self._step:
            _finish(step)
        if self._step is step:  # another thread may have started the next
            self._step = None

    def _sweep_now(self, blobs: Blobs, use: int, out: Floats, kept: Floats) -> None:
        work = self._sweep(blobs, use, out, self._ones, kept)
        self._offer_to_helpers(work)
        _finish(work)

    def _offer_to_helpers(self, work: Sweep) -> None:
        for _ in range(self._threads - 1):
            Job(work, self._threads)

    def _sweep(self, blobs: Blobs, use: int, out: Floats, terms: Floats, kept: Floats) -> Sweep:
        parameters = self._parameters
        counters = np.zeros(len(self._tasks) + 1, np.int64)
        shared = blobs["pictures"], self._tower.layers, self._tasks, counters, parameters.noise
        work = partial(sweep, *shared, use, parameters.learned, out, terms, kept)
        return lambda: work(order_of(len(self._tasks), thread_number(), self._threads))
