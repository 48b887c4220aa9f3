"""The learner: a network, its target network and its optimizer."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nature_dqn.arrays import Array, Floats, StateDict
from nature_dqn.errors import RunError
from nature_dqn.network.heads import expected_values
from nature_dqn.network.initializers import factorised_noise
from nature_dqn.network.model import Model
from nature_dqn.randomness import stream
from nature_dqn.settings import LearnerSettings

from . import schedules, targets
from .backend import Losses, Net, OptimizerState
from .given_batch import given_batch
from .network import Network
from .replay.batch import Batch, LegalActions
from .target_rule import TARGET_RULE, Output, TargetRule


class Inputs(NamedTuple):
    """What a backend learns from: it moves filter × outputs(states) towards the target."""

    states: Array
    filter: Floats  # (N, actions), one-hot at the action taken
    target: Floats  # (N, actions, atoms), zero at the other actions
    sample_weights: Floats


class Learner(Network):
    """A `Network` that learns by Q-learning, with a target network beside it."""

    settings: LearnerSettings

    def __init__(self, model: Model, settings: LearnerSettings, seed: int = 0) -> None:
        super().__init__(model, settings)
        head = model.architecture.head
        if settings.target_rule:
            rule = TARGET_RULE.plug_in(settings.target_rule, seed)
        else:
            rule = TARGET_RULE.built_in(targets.standard_rule(head, settings.double))
        self.bootstrap_net: Net = "target" if settings.target_network else "online"
        self.target_rule = TargetRule(rule, head, self.bootstrap_net)
        self.wanted_outputs = self.target_rule.outputs  # what `inputs` needs from the networks
        self.on_gradient: Callable[[list[Floats]], None] | None = None  # is shown each update's gradient
        self.updates = 0
        self.errors: Floats = np.zeros(0)  # of each transition in the latest update
        self._seed = seed
        self._noise_draws = 0
        self._apply_noise()

    def learn(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        terminals: ArrayLike,
        weights: ArrayLike | None = None,
        next_masks: ArrayLike | None = None,
        masks: ArrayLike | None = None,
    ) -> float:
        """Make one update from these one-step transitions, and return the loss before it.

        `weights` are importance weights, and `next_masks` the (N, actions) legal actions in the next states.
        `masks` are those in the states, which only your own loss or target rule can need.
        Afterwards `errors` has each transition's absolute TD error, or its loss under a distributional head.
        Rewards are not clamped, and the target network changes only when `copy_to_target` is called.
        """
        batch, legal = given_batch(
            self.checked_states(states),
            actions,
            rewards,
            self.checked_states(next_states),
            np.where(terminals, 0.0, self.settings.discount),
            weights,
            masks,
            next_masks,
            self.architecture.head.actions,
        )
        losses = self.update(self.inputs(batch, legal), (self.updates + 1) * self.settings.update_every)
        self.resample_noise()
        return losses.total

    def inputs(
        self, batch: Batch, legal: LegalActions | None = None, known: dict[str, Floats] | None = None
    ) -> Inputs:
        """Apply the target rule. `known` holds those of its outputs that have been found already."""
        outputs = dict(known or {})
        for output in self.wanted_outputs:
            if output.name not in outputs:
                outputs[output.name] = self.find_output(output, batch)
        filter, target = self.target_rule(batch, legal, outputs)
        return Inputs(batch.states, filter, target, batch.weights)

    def find_output(self, output: Output, batch: Batch) -> Floats:
        return self.backend.outputs(output.states_in(batch), output.net)

    def anticipate(self, inputs: Inputs) -> None:
        """Optional hint: the backend may precompute the gradient of these inputs."""
        self.backend.anticipate(*inputs)

    def update(self, inputs: Inputs, elapsed: int) -> Losses:
        """Make one step of the optimizer, `elapsed` steps after learning started."""
        if self.on_gradient:
            self.on_gradient(self._gradients(inputs))
        self.versions["online"] += 1
        losses = self._step(inputs, schedules.learning_rate(self.settings, elapsed))
        self.updates += 1
        self.errors = losses.errors
        if not math.isfinite(losses.total):
            raise RunError(f"the loss is no longer finite at update {self.updates}: the network has diverged")
        return losses

    def _gradients(self, inputs: Any) -> list[Floats]:
        return self.backend.gradients(*inputs)

    def _step(self, inputs: Any, learning_rate: float) -> Losses:
        states, filter, target, sample_weights = inputs
        return self.backend.update(states, filter, target, sample_weights, learning_rate)

    def copy_to_target(self) -> None:
        """Set the target network to the online one, or move it `target_tau` of the way there."""
        self.versions["target"] += 1
        if self.settings.target_tau == 1:
            self.backend.copy_to_target()
        else:
            self.backend.blend_into_target(self.settings.target_tau)

    def reset_optimizer(self) -> None:
        """Forget the optimizer's averages, and start Adam's bias correction again."""
        averages = self.backend.get_optimizer_state().averages
        zeros = {name: [np.zeros_like(array) for array in arrays] for name, arrays in averages.items()}
        self.backend.set_optimizer_state(OptimizerState(0, zeros))

    def validate(self, batch: Batch, legal: LegalActions | None = None) -> tuple[float, float]:
        """Return V, the mean of max Q̂(s′, ·), and the mean size of the clamped TD error."""
        settings = self.settings
        next_outputs = self.backend.outputs(batch.next_states, self.bootstrap_net)
        next_target_q = expected_values(self.architecture.head, next_outputs)
        next_q = self.q_values(batch.next_states) if settings.double else next_target_q
        if legal:
            next_q = np.where(legal.next_mask, next_q, -np.inf)
            next_target_q = np.where(legal.next_mask, next_target_q, -np.inf)
        taken = self.q_values(batch.states)[np.arange(len(batch.actions)), batch.actions]
        errors = np.abs(targets.double_q_learning(batch, next_q, next_target_q) - taken)
        bound = settings.clip_delta if settings.loss == "huber" else math.inf
        return float(next_target_q.max(axis=1).mean()), float(np.minimum(errors, bound).mean())

    def resample_noise(self) -> None:
        """Only noisy layers have any."""
        self._noise_draws += 1
        self._apply_noise()

    def _apply_noise(self) -> None:
        if self.architecture.noisy:
            rng = stream(self._seed, "noise", self._noise_draws)
            for net in self.versions:
                self.versions[net] += 1
                self.backend.set_noise(factorised_noise(self.architecture, rng), net)

    def get_target_weights(self) -> list[Floats]:
        """Return the target network's weights, as `get_weights` does the online network's."""
        return self.backend.get_weights("target")

    def state(self) -> StateDict:
        optimizer = self.backend.get_optimizer_state()
        return {
            "online": self.get_weights(),
            "target": self.get_target_weights(),
            "averages": optimizer.averages,
            "optimizer_updates": optimizer.updates,  # since it was last reset
            "updates": self.updates,
            "noise_draws": self._noise_draws,
            "target_rule": self.target_rule.part.state(),
        }

    def restore(self, state: StateDict) -> None:
        self.set_weights(state["online"], state["target"])
        self.backend.set_optimizer_state(OptimizerState(state["optimizer_updates"], state["averages"]))
        self.updates = state["updates"]
        self._noise_draws = state["noise_draws"]
        self.target_rule.part.restore(state["target_rule"])
        self._apply_noise()
