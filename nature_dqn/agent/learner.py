"""The plain learner: it samples, finds the targets and updates, in that order."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nature_dqn.arrays import Array, Floats, StateDict
from nature_dqn.errors import InputError, RunError
from nature_dqn.network.heads import expected_values
from nature_dqn.network.initializers import factorised_noise
from nature_dqn.network.model import Model
from nature_dqn.parts import load_part
from nature_dqn.randomness import stream
from nature_dqn.settings import LearnerSettings

from . import schedules, targets
from .backend import Losses, Net, OptimizerState
from .network import Network
from .replay.batch import Batch, PackedBatch
from .replay.replay import Replay

Outputs = dict[str, Floats]  # by the name of the target rule's argument


class Inputs(NamedTuple):
    """What a backend learns from: it moves filter × outputs(states) towards the target."""

    states: Array
    filter: Floats  # (N, actions), one-hot at the action taken
    target: Floats  # (N, actions, atoms), zero at the other actions
    sample_weights: Floats


class Learner(Network):
    """A network that learns by Q-learning, with a target network beside it."""

    settings: LearnerSettings

    def __init__(self, model: Model, settings: LearnerSettings, seed: int = 0) -> None:
        super().__init__(model, settings)
        self._rule = targets.standard_rule(model.architecture.head, settings.double)
        if settings.target_rule:
            self._rule = load_part("target_rule", settings.target_rule)
        self.rule_arguments = targets.arguments_of(self._rule)
        self.bootstrap_net: Net = "target" if settings.target_network else "online"
        self.on_gradient: Callable[[list[Floats]], None] | None = None  # is shown each update's gradient
        self.updates = 0
        self._seed, self._noise_draws = seed, 0
        self._apply_noise()

    def learn(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        rewards: ArrayLike,
        next_states: ArrayLike,
        terminals: ArrayLike,
    ) -> float:
        """Make one update from these one-step transitions, and return the loss before it.

        Rewards are not clamped, and the target network changes only when `copy_to_target` is called.
        """
        states, next_states = self._checked(states), self._checked(next_states)
        count = self.architecture.head.actions
        if not np.isin(actions, np.arange(count)).all():
            raise InputError(f"actions must be indices from 0 to {count - 1}")
        discounts, weights = np.where(terminals, 0.0, self.settings.discount), np.ones(len(states))
        batch = Batch(
            states, np.asarray(actions, int), np.asarray(rewards, float), discounts, next_states, weights
        )
        if len(next_states) != len(states) or {part.shape for part in batch[1:4]} != {weights.shape}:
            raise InputError("states, actions, rewards, next_states and terminals must be equally many")
        losses = self.update(self.inputs(batch), (self.updates + 1) * self.settings.update_every)
        self.redraw_noise()
        return losses.total

    def learn_from(self, replay: Replay, elapsed: int) -> float:
        """Make one update from the replay's next minibatch, `elapsed` steps after learning started."""
        packed = replay.sample(elapsed)
        losses = self.update(self.inputs_from(packed, replay.reward_scale), elapsed)
        replay.sampler.learned(packed.ids, losses.errors)
        return losses.total

    def prepare(self, replay: Replay) -> None:
        """Get ready for the steps up to the next update."""
        self.redraw_noise()

    def inputs_from(self, packed: PackedBatch, reward_scale: float) -> Inputs:
        return self.inputs(packed.unpack().rescaled(reward_scale))

    def inputs(self, batch: Batch, known: Outputs | None = None) -> Inputs:
        """Apply the target rule. `known` holds those of its arguments that have been found already."""
        known, head = known or {}, self.architecture.head
        outputs = {
            name: known[name] if name in known else self.rule_argument(name, batch)
            for name in self.rule_arguments
        }
        result, count = self._rule(batch, **outputs), len(batch.actions)
        try:
            if isinstance(result, tuple):
                filter, target = np.reshape(result[0], (count, head.actions)), result[1]
            else:
                filter = (batch.actions[:, None] == np.arange(head.actions)).astype(np.float64)
                target = filter[:, :, None] * np.reshape(result, (count, 1, head.atoms))
            return Inputs(
                batch.states, filter, target.reshape(count, head.actions, head.atoms), batch.weights
            )
        except ValueError as error:
            raise InputError(f"the target rule must return a target for each transition: {error}") from error

    def rule_argument(self, name: str, batch: Batch) -> Floats:
        states = batch.next_states if name.startswith("next") else batch.states
        outputs = self.backend.outputs(states, self.bootstrap_net if "target" in name else "online")
        return outputs if self.architecture.head.atoms > 1 else outputs[..., 0]

    def update(self, inputs: Inputs, elapsed: int) -> Losses:
        """Make one step of the optimizer."""
        if self.on_gradient:
            self.on_gradient(self.backend.gradients(*inputs))
        self.versions["online"] += 1
        losses = self.backend.update(*inputs, schedules.learning_rate(self.settings, elapsed))
        self.updates += 1
        if not math.isfinite(losses.total):
            raise RunError(f"the loss is no longer finite at update {self.updates}: the network has diverged")
        return losses

    def copy_to_target(self) -> None:
        """Set the target network to the online one, or move it `target_tau` of the way there."""
        self.versions["target"] += 1
        if self.settings.target_tau == 1:
            self.backend.copy_to_target()
        else:
            self.backend.blend_into_target(self.settings.target_tau)

    def validate(self, batch: Batch) -> tuple[float, float]:
        """Return V, the mean of max Q̂(s′, ·), and the mean size of the clamped TD error."""
        head, settings = self.architecture.head, self.settings
        next_target_q = expected_values(head, self.backend.outputs(batch.next_states, self.bootstrap_net))
        next_q = self.q_values(batch.next_states) if settings.double else next_target_q
        taken = self.q_values(batch.states)[np.arange(len(batch.actions)), batch.actions]
        errors = np.abs(targets.double_q_learning(batch, next_q, next_target_q) - taken)
        bound = settings.clip_delta if settings.loss == "huber" else math.inf
        return float(next_target_q.max(axis=1).mean()), float(np.minimum(errors, bound).mean())

    def redraw_noise(self) -> None:
        self._noise_draws += 1
        self._apply_noise()

    def _apply_noise(self) -> None:
        if self.architecture.noisy:
            rng = stream(self._seed, "noise", self._noise_draws)
            for net in self.versions:
                self.versions[net] += 1
                self.backend.set_noise(factorised_noise(self.architecture, rng), net)

    def get_target_weights(self) -> list[Floats]:
        return self.backend.get_weights("target")

    def state(self) -> StateDict:
        return {
            "online": self.get_weights(),
            "target": self.get_target_weights(),
            "averages": self.backend.get_optimizer_state().averages,
            "updates": self.updates,
            "noise_draws": self._noise_draws,
        }

    def restore(self, state: StateDict) -> None:
        self.set_weights(state["online"], state["target"])
        self.backend.set_optimizer_state(OptimizerState(state["updates"], state["averages"]))
        self.updates, self._noise_draws = state["updates"], state["noise_draws"]
        self._apply_noise()
