"""A net runs its layers over named blobs."""

from collections.abc import Callable
from contextlib import closing

import numpy as np

from nature_dqn.arrays import Array, Floats
from nature_dqn.machine.jobs import SMALLEST_NETWORK
from nature_dqn.network.architecture import Architecture
from nature_dqn.settings import SolverSettings

from .blob import Blob, Blobs
from .parameters import NoisyParameters, Parameters
from .wiring import head_layers, layouts_of, loss_layers, tower_of

SMALLEST_SHARED_BATCH = 8  # states; a smaller pass is over before another thread wakes


class Net:
    """Each pass has its own blobs, so that several can be under way at once."""

    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None:
        self._dtype = np.dtype(np.float64 if settings.float64 else np.float32)
        kind = NoisyParameters if architecture.noisy else Parameters
        self.parameters = kind(architecture, layouts_of(architecture), self._dtype)
        self.tower = tower_of(architecture, self.parameters, settings.conv_gradient_factor)
        self._threads = settings.thread_count if self.parameters.size >= SMALLEST_NETWORK else 1
        self._q_layers = [self.tower, *head_layers(architecture)]
        self.loss_layers = list(loss_layers(architecture, settings))

    def forward(self, frames: Array, keep: bool = False) -> Blobs:
        """Run as far as `q_values`. With `keep`, the tower's inner blobs are there too."""
        blobs: Blobs = {"frames": Blob(frames)}
        if keep:
            blobs["pictures"] = None
        return self._run(self._forward, blobs)

    def forward_backward(
        self, frames: Array, filter: Floats, target: Floats, sample_weights: Floats
    ) -> Blobs:
        """Run to `loss` and back, leaving each blob's diff. The solver finds the weights' from those."""
        blobs: Blobs = {
            "frames": Blob(frames),
            "filter": Blob(np.asarray(filter[:, :, None], self._dtype)),
            "target": Blob(np.asarray(target, self._dtype)),
            "sample_weights": Blob(np.asarray(sample_weights, self._dtype)),
            "pictures": None,
        }
        return self._run(self._forward_backward, blobs)

    def _run(self, one_pass: Callable[[Blobs], None], blobs: Blobs) -> Blobs:
        """Other threads may share a pass that is long enough."""
        if self._threads > 1 and len(blobs["frames"].data) >= SMALLEST_SHARED_BATCH:
            blobs["team"] = self.tower.gather_team(self._threads)
            with closing(blobs["team"]):
                one_pass(blobs)
        else:
            one_pass(blobs)
        return blobs

    def _forward(self, blobs: Blobs) -> None:
        for layer in self._q_layers:
            layer.forward(blobs)

    def _forward_backward(self, blobs: Blobs) -> None:
        layers = self._q_layers + self.loss_layers
        with np.errstate(all="ignore"):  # whoever reads the loss reports one that is not finite
            for layer in layers:
                layer.forward(blobs)
            for layer in reversed(layers):
                layer.backward(blobs)
