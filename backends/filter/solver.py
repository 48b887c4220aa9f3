"""The solver owns the iteration count and the history, and turns gradients into steps."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.jobs import Job, finish
from nature_dqn.settings import SolverSettings

from .blob import Blob, Blobs, aligned_zeros
from .net import Net
from .rules import rule_for

PART_SIZE = 300_000  # weights; a large layer is cut up so that both cores get a share


class Part(NamedTuple):
    """Some of a layer's parameters. Parts are independent, so any thread may do them in any order."""

    find_gradient: Callable[[], None]
    slices: list[tuple[Blob, slice]]


class Solver:
    def __init__(self, net: Net, settings: SolverSettings) -> None:
        self._net, self._settings, self._threads = net, settings, settings.thread_count
        self._rule = rule_for(settings)
        self.iteration = 0
        self.history = {
            name: [aligned_zeros(blob.data.shape, net.dtype) for blob in net.parameters]
            for name in self._rule.averages
        }
        self._places = {id(blob): place for place, blob in enumerate(net.parameters)}
        self._jobs: list[Job[Any]] = []

    def step(self, blobs: Blobs, rate: float) -> None:
        """Start an update from a forward pass. It goes on beside the game, until `wait` is called."""
        self.iteration += 1
        self._net.is_stale = True
        if bound := self._settings.max_grad_norm:
            parts = self.find_gradients(blobs)
            norm = math.sqrt(
                sum(float(np.einsum("i,i", *[b.diff.reshape(-1)] * 2)) for b in self._net.parameters)
            )
            terms = self._terms(bound / max(norm, bound), rate)
            self._jobs = [Job(partial(self._apply, part, terms), self._threads) for part in parts]
        else:
            terms = self._terms(1, rate)
            self._jobs = [
                Job(partial(self._learn, part, terms), self._threads) for part in self._parts(blobs)
            ]

    def wait(self) -> None:
        jobs, self._jobs = self._jobs, []
        finish(jobs)

    def find_gradients(self, blobs: Blobs) -> list[Part]:
        """Leave the gradient in each parameter's `diff`."""
        started = [(part, Job(part.find_gradient, self._threads)) for part in self._parts(blobs)]
        finish([job for _, job in started])
        return [part for part, _ in started]

    def _parts(self, blobs: Blobs) -> Iterator[Part]:
        for layer in self._net.backward(blobs):
            weights = [blob for blob in layer.parameters.values() if blob.data.ndim == 4]
            biases = [blob for blob in layer.parameters.values() if blob.data.ndim != 4]
            tiles = layer.weight.data
            span = max(1, PART_SIZE // tiles[0].size)
            for start in range(0, len(tiles), span):
                taps = slice(start, start + span)
                yield Part(partial(layer.weight_backward, blobs, taps), [(blob, taps) for blob in weights])
            yield Part(partial(layer.bias_backward, blobs), [(blob, slice(None)) for blob in biases])

    def _terms(self, scale: float, rate: float) -> tuple[Floats, Floats]:
        """Return the rule's terms for weights and for biases."""
        settings, constants = self._settings, self._rule.constants(self.iteration)
        bias_decay, bias_rate = (
            settings.weight_decay * settings.bias_decay_factor,
            rate * settings.bias_rate_factor,
        )
        return (
            np.array([scale, settings.weight_decay, rate, *constants], self._net.dtype),
            np.array([scale, bias_decay, bias_rate, *constants], self._net.dtype),
        )

    def _learn(self, part: Part, terms: tuple[Floats, Floats]) -> None:
        part.find_gradient()
        self._apply(part, terms)

    def _apply(self, part: Part, terms: tuple[Floats, Floats]) -> None:
        for blob, taps in part.slices:
            averages = tuple(arrays[self._places[id(blob)]][taps].ravel() for arrays in self.history.values())
            self._rule.apply(
                blob.data[taps].ravel(), blob.diff[taps].ravel(), averages, terms[blob.data.ndim != 4]
            )
