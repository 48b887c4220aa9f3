"""A Q-network on a backend, ready to be asked."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nature_dqn.arrays import Array, Floats
from nature_dqn.errors import InputError
from nature_dqn.network.heads import expected_values
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import require_our_ending, save_model
from nature_dqn.settings import SolverSettings
from nature_dqn.storage.atomic import make_folder
from nature_dqn.storage.paths import StrPath, user_path

from .backend import Net, ShowsActivations, create_backend, quickest_backend


class Network:
    """Gives Q-values and activations for states.

    States are (N, channels, height, width), oldest frame first: bytes, which are divided by 255, or floats,
    which are fed as they are. A network of vectors also takes (N, features). Those and grids may have any
    type, and are never scaled.
    """

    def __init__(self, model: Model, settings: SolverSettings) -> None:
        self.settings = settings
        self.architecture = model.architecture
        self.game_settings = model.game_settings
        self.provenance = model.provenance
        self.backend = create_backend(model.architecture, settings)
        self.versions: dict[Net, int] = {"online": 0, "target": 0}  # each rises when its network changes
        self.set_weights(model.weights)

    def __repr__(self) -> str:
        architecture = self.architecture
        facts = [
            f"{architecture.input_shape} -> {architecture.head.actions} actions",
            f"{architecture.size:,} weights",
            f"{self.settings.backend} backend",
        ]
        if task := self.game_settings.get("env") or self.game_settings.get("game"):
            facts.insert(0, task)
        return f"<{type(self).__name__}: {', '.join(facts)}>"

    @staticmethod
    def for_play(model: Model, backend: str = "", threads: int = 0) -> "Network":
        """Return the model's network, with its mean weights if it is noisy.

        Without a `backend`, on the quickest.
        """
        backend = backend or quickest_backend(model.architecture)
        return Network(model.without_noise(), SolverSettings(backend=backend, threads=threads))

    def without_noise(self) -> "Network":
        """Return a network that plays the mean weights as they are now."""
        return Network(self.model().without_noise(), self.settings) if self.architecture.noisy else self

    def q_values(self, states: ArrayLike) -> Floats:
        """Return the (N, actions) Q-values of N states."""
        return expected_values(self.architecture.head, self.backend.outputs(self.checked_states(states)))

    def activations(self, states: ArrayLike) -> dict[str, Floats]:
        """Return each hidden layer's output by name: (N, channels, rows, columns), or (N, units)."""
        if not isinstance(self.backend, ShowsActivations):
            raise InputError(f"the {self.settings.backend} backend cannot show activations")
        return self.backend.activations(self.checked_states(states))

    def get_weights(self) -> list[Floats]:
        """Return [w1, b1, ...]. Convolutions are (out, in, h, w), and dense layers (out, in)."""
        return self.backend.get_weights()

    def set_weights(self, online: Sequence[ArrayLike], target: Sequence[ArrayLike] | None = None) -> None:
        """Take lists such as `get_weights` gives. Without `target`, the target network gets `online` too."""
        nets: dict[Net, Sequence[ArrayLike]] = {
            "online": online,
            "target": online if target is None else target,
        }
        for weights in nets.values():
            self.architecture.check_shapes([np.shape(weight) for weight in weights])
        for net, weights in nets.items():
            self.versions[net] += 1
            self.backend.set_weights([np.asarray(weight) for weight in weights], net)

    def model(self) -> Model:
        """Return the network as it is now."""
        return Model(self.architecture, self.get_weights(), self.game_settings, self.provenance)

    def save(self, path: StrPath) -> None:
        """Write a weights file that `load_network`, `eval` and `train --init` take."""
        require_our_ending(path)
        make_folder(user_path(path).parent)
        save_model(user_path(path), self.model())

    def checked_states(self, states: ArrayLike) -> Array:
        """Return the states as a backend takes them."""
        array = np.asarray(states)
        shape = self.architecture.input_shape
        if array.dtype.kind in "biuf" and self.game_settings.get("observation") == "grid":
            array = self._as_grids(array)
        elif array.dtype.kind in "biuf" and self.architecture.takes_vectors:
            array = self._as_vectors(array)
        if array.shape[1:] != shape or not len(array):
            wanted = (math.prod(shape),) if self.architecture.takes_vectors else shape
            raise InputError(f"states must have shape (N, {', '.join(map(str, wanted))}), not {array.shape}")
        if array.dtype != np.uint8 and array.dtype.kind != "f":
            raise InputError(f"states must be uint8 pixels or floats, not {array.dtype}")
        return array

    def _as_vectors(self, array: Array) -> Array:
        history, _, features = shape = self.architecture.input_shape
        if array.shape[1:] not in ((history * features,), (history, features)):
            return array
        return array.reshape(-1, *shape).astype(np.result_type(array, np.float32))

    def _as_grids(self, array: Array) -> Array:
        """Grids are also taken as their environment gives them, where the shape tells which is meant."""
        channels, rows, columns = shape = self.architecture.input_shape
        if array.shape[1:] == (rows, columns) and channels == 1:
            array = array[:, None]
        elif array.shape[1:] == (rows, columns, channels) != shape:
            array = np.moveaxis(array, -1, 1)
        return array.astype(np.result_type(array, np.float32), copy=False)
