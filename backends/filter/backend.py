"""The Backend protocol, on an online net with its solver, and a stable net for the bootstrap values."""

import math
from collections.abc import Sequence
from functools import partial

import numba
import numpy as np

from nature_dqn.agent.backend import Losses, OptimizerState
from nature_dqn.agent.backend import Net as NetName
from nature_dqn.arrays import Array, Floats
from nature_dqn.errors import InputError
from nature_dqn.machine.anticipation import Anticipation
from nature_dqn.machine.jobs import Job
from nature_dqn.network.architecture import Architecture, Noise
from nature_dqn.settings import SolverSettings

from .abilities import FEATURES, refusal
from .blob import Blobs
from .net import Net
from .parameters import Parameters
from .simd import HAS_FUSED_MULTIPLY_ADD
from .solver import Solver

LARGEST_PASS = 64  # states; the blobs of more would not fit in the cache


class FilterBackend:
    features = FEATURES

    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None:
        if lack := refusal(architecture):
            raise InputError(f"the filter backend cannot do {lack}: use --backend keras")
        self._architecture = architecture
        self._threads = settings.thread_count
        self._online = Net(architecture, settings)
        self._stable = Net(architecture, settings)
        self._solver = Solver(self._online.tower, settings)
        self._gradient = Anticipation(self._find_gradient, settings.thread_count)

    def net(self, name: NetName = "online") -> Net:
        """Return a net, with no step of the solver still under way in it."""
        if name == "target":
            return self._stable
        self._solver.wait()
        return self._online

    def outputs(self, states: Array, net: NetName = "online") -> Floats:
        forward = self.net(net).forward
        if len(states) <= LARGEST_PASS:
            return np.asarray(forward(states)["q_values"].data)
        parts = np.array_split(states, math.ceil(len(states) / LARGEST_PASS))
        jobs = [Job(partial(forward, part), self._threads) for part in reversed(parts)]
        # The helpers start at the other end, so that this thread seldom waits for one.
        return np.concatenate([job.result()["q_values"].data for job in reversed(jobs)])

    def activations(self, states: Array) -> dict[str, Floats]:
        net = self.net()
        architecture = self._architecture
        blobs = net.forward(states, keep=True)
        tops = {name: net.tower.activation(blobs, name) for name in architecture.layer_names}
        is_dense = {name: len(shape) == 2 for name, shape in architecture.weight_shapes.items()}
        return {name: top[:, :, 0, 0] if is_dense[name] else top for name, top in tops.items()}

    def anticipate(self, states: Array, filter: Floats, target: Floats, sample_weights: Floats) -> None:
        self._gradient.start(states, filter, target, sample_weights)

    def update(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats, learning_rate: float
    ) -> Losses:
        inputs = states, filter, target, sample_weights
        blobs, _ = self._gradient.result(inputs, lambda found: self._solver.step(*found, learning_rate))
        return Losses(float(blobs["loss"].data), blobs["errors"].data)

    def gradients(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats
    ) -> list[Floats]:
        blobs = self.net().forward_backward(states, filter, target, sample_weights)
        return self._online.parameters.neutral(self._solver.gradient(blobs))

    def _find_gradient(self, states: Array, *floats: Floats) -> tuple[Blobs, float]:
        blobs = self.net().forward_backward(states, *floats)
        return blobs, self._solver.clipping_scale(blobs)

    def _parameters_to_change(self, net: NetName) -> Parameters:
        if net == "online":
            self._gradient.drop()
        return self.net(net).parameters

    def get_weights(self, net: NetName = "online") -> list[Floats]:
        parameters = self.net(net).parameters
        return parameters.neutral(parameters.learned)

    def set_weights(self, weights: Sequence[Floats], net: NetName = "online") -> None:
        parameters = self._parameters_to_change(net)
        parameters.fill(parameters.learned, weights)

    def copy_to_target(self) -> None:
        self._stable.parameters.learned[:] = self.net().parameters.learned
        self._stable.parameters.changed()

    def blend_into_target(self, tau: float) -> None:
        target = self._stable.parameters.learned
        target += tau * (self.net().parameters.learned - target)
        self._stable.parameters.changed()

    def set_noise(self, noise: Noise, net: NetName = "online") -> None:
        if net == "online":
            self._gradient.drop()
            self._online.parameters.set_noise(noise)  # the solver's step goes on meanwhile
            return
        self._stable.parameters.set_noise(noise)
        # No step of the solver changes this net, so a helper may apply its noise at any time.
        Job(self._stable.parameters.used, self._threads)

    def get_optimizer_state(self) -> OptimizerState:
        parameters = self.net().parameters
        averages = {name: parameters.neutral(flat) for name, flat in self._solver.history.items()}
        return OptimizerState(self._solver.iteration, averages)

    def set_optimizer_state(self, state: OptimizerState) -> None:
        parameters = self._parameters_to_change("online")
        self._solver.iteration = state.updates
        for name, flat in self._solver.history.items():
            parameters.fill(flat, state.averages[name])

    def platform(self) -> dict[str, str]:
        return {"numba": numba.__version__, "fused multiply-add": "yes" if HAS_FUSED_MULTIPLY_ADD else "no"}
