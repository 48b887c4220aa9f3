"""The Backend protocol, on an online net with its solver, and a stable net for the bootstrap values."""

from collections.abc import Sequence

import llvmlite.binding
import numba
import numpy as np

from nature_dqn.agent.backend import Losses, OptimizerState
from nature_dqn.agent.backend import Net as NetName
from nature_dqn.arrays import Array, Floats
from nature_dqn.network.architecture import Architecture
from nature_dqn.network.fillers import Noise
from nature_dqn.settings import SolverSettings

from .net import Net
from .solver import Solver


class FilterBackend:
    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None:
        self._online, self._stable = Net(architecture, settings), Net(architecture, settings)
        self._solver = Solver(self._online, settings)

    def net(self, name: NetName = "online") -> Net:
        """Return a net, with no update still under way in it."""
        if name == "target":
            return self._stable
        self._solver.wait()
        return self._online

    def outputs(self, states: Array, net: NetName = "online") -> Floats:
        q_values: Floats = self.net(net).forward(states)["q_values"].data.copy()
        return q_values

    def update(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats, learning_rate: float
    ) -> Losses:
        with np.errstate(all="ignore"):  # the caller reports a loss that is not finite
            blobs = self.net().forward_to_loss(states, filter, target, sample_weights)
            self._solver.step(blobs, learning_rate)
        return Losses(float(blobs["loss"].data), blobs["errors"].data)

    def gradients(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats
    ) -> list[Floats]:
        net = self.net()
        self._solver.find_gradients(net.forward_to_loss(states, filter, target, sample_weights))
        return net.neutral([blob.diff for blob in net.parameters])

    def get_weights(self, net: NetName = "online") -> list[Floats]:
        source = self.net(net)
        return source.neutral([blob.data for blob in source.parameters])

    def set_weights(self, weights: Sequence[Floats], net: NetName = "online") -> None:
        destination = self.net(net)
        destination.fill([blob.data for blob in destination.parameters], weights)

    def copy_to_target(self) -> None:
        for online, stable in zip(self.net().parameters, self._stable.parameters, strict=True):
            stable.data[...] = online.data
        self._stable.is_stale = True

    def set_noise(self, noise: Noise, net: NetName = "online") -> None:
        self.net(net).set_noise(noise)

    def get_optimizer_state(self) -> OptimizerState:
        net = self.net()
        averages = {name: net.neutral(arrays) for name, arrays in self._solver.history.items()}
        return OptimizerState(self._solver.iteration, averages)

    def set_optimizer_state(self, state: OptimizerState) -> None:
        net = self.net()
        self._solver.iteration = state.updates
        for name, arrays in self._solver.history.items():
            net.fill(arrays, state.averages[name])

    def platform(self) -> dict[str, str]:
        return {"numba": numba.__version__, "processor": llvmlite.binding.get_host_cpu_name()}
