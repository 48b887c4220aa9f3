"""What a backend must do. It knows nothing of games, replay, discounts or schedules."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from nature_dqn.arrays import Array, Floats
from nature_dqn.errors import InputError, suggestion
from nature_dqn.network.architecture import Architecture, Noise
from nature_dqn.settings import SolverSettings

Net = Literal["online", "target"]
ADAM_BETAS = 0.9, 0.999


class Losses(NamedTuple):
    total: float  # weighted, and summed or averaged, without weight decay
    errors: Floats  # (N,) unweighted: the sum of |target - filtered output|, or the cross-entropy


class OptimizerState(NamedTuple):
    """`averages` maps a name to one array per parameter, in the neutral layout (zeros if not trainable).

    With g the gradient of the loss, clipped to `max_grad_norm`, plus the weight decay:

    rmsprop        mean (if centred), square   w -= rate g / sqrt(square - mean² + ε)
    caffe-rmsprop  square                      w -= rate g / (sqrt(square) + ε)
    sgd            velocity                    velocity = momentum velocity + rate g;  w -= velocity
    adam           mean, square                w -= rate mean' / (sqrt(square') + ε), ' being bias-corrected
    """

    updates: int
    averages: dict[str, list[Floats]]


class Backend(Protocol):
    """An online and a target network, and an optimizer for the first. Weights and noise start as zeros.

    `states` is (N, channels, height, width): bytes, which are divided by 255, or floats, which are fed as
    they are. `filter` is (N, actions), `target` (N, actions, atoms) and `sample_weights` (N,). The Huber and
    squared losses compare filter × outputs with the target. The cross-entropy is that of the target with the
    softmax of filter × outputs, over the atoms or, where there is only one, over the actions. The quantile
    loss is the Huber loss of each pair of a filtered output and a target, weighted as in Dabney et al.
    (2018), summed over the outputs and averaged over the targets.

    `outputs(states, "target")` may be called from another thread at any time. If the target network changes
    meanwhile, that result is thrown away. Arrays that are returned belong to the caller.

    A class attribute `features` may list those of `Architecture.features` that the backend has. It is never
    given a network that needs another.
    """

    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None: ...

    def outputs(self, states: Array, net: Net = "online") -> Floats:
        """Return (N, actions, atoms)."""

    def update(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats, learning_rate: float
    ) -> Losses:
        """Make one step of the optimizer, and return the losses from before it."""

    def anticipate(self, states: Array, filter: Floats, target: Floats, sample_weights: Floats) -> None:
        """A hint that the next `update` will probably get these arrays. It may precompute the gradient."""

    def gradients(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats
    ) -> list[Floats]:
        """Return the gradient that `update` would start from, before clipping and decay. Changes nothing."""

    def get_weights(self, net: Net = "online") -> list[Floats]: ...

    def set_weights(self, weights: Sequence[Floats], net: Net = "online") -> None: ...

    def copy_to_target(self) -> None: ...

    def blend_into_target(self, tau: float) -> None:
        """Add tau (online - target) to the target's weights. Only `target_tau` needs this."""

    def set_noise(self, noise: Noise, net: Net = "online") -> None:
        """From now on add the sigmas to the weights, scaled by the factors of their outputs and inputs."""

    def get_optimizer_state(self) -> OptimizerState: ...

    def set_optimizer_state(self, state: OptimizerState) -> None: ...

    def platform(self) -> dict[str, str]:
        """Return all that the last bits of a result depend on: library versions, device, threads."""


@runtime_checkable
class ShowsActivations(Protocol):
    """A backend may offer this. Without it, a run logs no dead units."""

    def activations(self, states: Array) -> dict[str, Floats]:
        """Return the online network's hidden layers by name: (N, channels, rows, columns), or (N, units)."""


class LossBatch(NamedTuple):
    """What the user's loss learns from.

    A backend is given NumPy arrays, with the states as they are stored. It gives the loss tensors, with the
    states as the model takes them: floats, (N, features) or with the channels last, and pixels from 0 to 1.
    """

    states: Any
    actions: Any  # (N,) indices
    returns: Any  # (N,) the reward, or the discounted rewards of up to n steps
    discounts: Any  # (N,) on the value of the next state; 0 at a terminal
    next_states: Any
    weights: Any  # (N,) importance weights. The backend applies them, and the loss should not.
    masks: Any  # (N, actions), true at the legal actions
    next_masks: Any


# (model, target_model, batch) -> (N,) losses, or (losses, errors)
OwnLoss = Callable[[Any, Any, LossBatch], Any]


@runtime_checkable
class LearnsOwnLoss(Protocol):
    """A backend may offer this. Without it, a loss can only be chosen by name.

    Both methods raise an `InputError` if the loss returns another shape, and have then changed nothing.
    """

    def own_update(self, loss: OwnLoss, batch: LossBatch, learning_rate: float) -> Losses:
        """Like `update`. The errors are the sizes of the loss's own errors, or else of its losses."""

    def own_gradients(self, loss: OwnLoss, batch: LossBatch) -> list[Floats]:
        """Like `gradients`. It changes nothing, so it also serves to check a loss before training."""


@cache
def find_backend(name: str) -> EntryPoint:
    """Look a backend up without importing it."""
    installed = entry_points(group="nature_dqn.backends")
    if name not in installed.names:
        names = sorted(installed.names)
        raise InputError(f"backend must be one of {', '.join(names)}, not {name!r}.{suggestion(name, names)}")
    return installed[name]


def quickest_backend(architecture: Architecture) -> str:
    """Return the backend for a user who named none: filter, unless the network needs what that lacks."""
    abilities = import_module(f"{find_backend('filter').module}.abilities")
    return "keras" if abilities.refusal(architecture) else "filter"


def create_backend(architecture: Architecture, settings: SolverSettings) -> Backend:
    backend_class = find_backend(settings.backend).load()
    if missing := architecture.features - set(getattr(backend_class, "features", ())):
        raise InputError(f"the {settings.backend} backend cannot do {min(missing)}: use --backend keras")
    backend: Backend = backend_class(architecture, settings)
    if getattr(settings, "target_tau", 1) < 1 and not hasattr(backend, "blend_into_target"):
        raise InputError(f"the {settings.backend} backend cannot do target_tau: it lacks blend_into_target")
    return backend
