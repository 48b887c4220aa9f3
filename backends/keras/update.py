"""The loss, its gradient and the optimizer's step, as functions of tensors that the framework compiles."""

from collections.abc import Callable
from typing import NamedTuple

import keras
from keras import ops

from nature_dqn.agent.backend import LossBatch, OwnLoss
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Architecture
from nature_dqn.settings import SolverSettings

from .framework import Framework, Tensor, Variables
from .losses import losses_and_errors, own_losses_and_errors
from .network import Network, model_inputs
from .optimizers import OPTIMIZERS
from .state import Changes, without_side_effects


class Gradient(NamedTuple):
    loss: Tensor
    errors: Tensor
    gradients: list[Tensor]  # one for each trainable variable
    changes: Changes  # to batch statistics and seeds. They take effect only with the step.


class Update:
    def __init__(
        self,
        architecture: Architecture,
        settings: SolverSettings,
        framework: Framework,
        online: Network,
        target: Network,
    ) -> None:
        self._architecture = architecture
        self._settings = settings
        self._framework = framework
        self._online = online
        self._target = target
        pairs = zip(architecture.parameters, online.variables, strict=True)
        self._parameters = [parameter for parameter in architecture.parameters if parameter.trainable]
        self.trainable = [variable for parameter, variable in pairs if parameter.trainable]
        self.optimizer = OPTIMIZERS[settings.optimizer](settings)
        self.optimizer.build(self.trainable)
        self._update_step = framework.update_step(self.optimizer, self.trainable)
        # What each kind of gradient reads. `Gradient.changes` counts through the longer list.
        self.online_variables = list(online.model.variables)
        self.all_variables = self.online_variables + target.model.variables

    def named_gradient(self, states: Tensor, filter: Tensor, target: Tensor, weights: Tensor) -> Gradient:
        """Differentiate the loss that the settings name."""

        def measure() -> tuple[Tensor, Tensor]:
            filtered = filter[:, :, None] * self._online.outputs(states, training=True)
            return losses_and_errors(filtered, target, self._settings)

        return self._gradient(measure, weights, self.online_variables)

    def _gradient(
        self, measure: Callable[[], tuple[Tensor, Tensor]], weights: Tensor, variables: Variables
    ) -> Gradient:
        settings = self._settings

        def loss_of(values: list[Tensor]) -> tuple[Tensor, tuple[Tensor, Changes]]:
            with without_side_effects(variables, zip(self.trainable, values, strict=True)) as changes:
                losses, errors = measure()
                losses = weights * losses
                for penalty in self._online.model.losses:  # from regularizers and `add_loss`
                    losses += ops.sum(penalty)
            loss = ops.mean(losses) if settings.averages_loss else ops.sum(losses)
            return loss, (errors, changes)

        values = [variable.value for variable in self.trainable]
        (loss, (errors, changes)), gradients = self._framework.value_and_gradient(loss_of, values)
        for place, parameter in enumerate(self._parameters):
            if settings.conv_gradient_factor != 1 and parameter.layer in self._online.convolutions:
                gradients[place] *= settings.conv_gradient_factor
        return Gradient(loss, errors, gradients, changes)

    def step(self, rate: Tensor, *gradients: Tensor) -> None:
        settings = self._settings
        if bound := settings.max_grad_norm:
            norm = ops.sqrt(sum(ops.sum(gradient * gradient) for gradient in gradients))
            gradients = tuple(gradient * (bound / ops.maximum(norm, bound)) for gradient in gradients)
        for parameter, variable, gradient in zip(self._parameters, self.trainable, gradients, strict=True):
            decay_factor = settings.bias_decay_factor if parameter.is_bias else 1
            rate_factor = settings.bias_rate_factor if parameter.is_bias else 1
            if decay := settings.weight_decay * decay_factor:
                gradient += decay * variable
            self._update_step(gradient, variable, rate * rate_factor)
            if variable.constraint:
                variable.assign(variable.constraint(variable))
        self.optimizer.iterations.assign_add(1)

    def own_gradient(self, loss: OwnLoss, *arrays: Tensor) -> Gradient:
        """Differentiate the user's loss. The arrays are the fields of a `LossBatch`."""
        batch = LossBatch(*arrays)
        dtype = keras.backend.standardize_dtype(batch.weights.dtype)
        batch = batch._replace(
            states=model_inputs(batch.states, self._architecture, dtype),
            next_states=model_inputs(batch.next_states, self._architecture, dtype),
        )

        def measure() -> tuple[Tensor, Tensor]:
            models = self._online.model, self._target.model
            result = loss(*models, batch)
            if sum(len(model.variables) for model in models) > len(self.all_variables):
                raise InputError(
                    "the loss used a layer that had no weights yet, so they would not be learned. "
                    "Call or build every layer in the function that makes the model."
                )
            return own_losses_and_errors(result, batch.weights.shape[0], dtype)

        return self._gradient(measure, batch.weights, self.all_variables)
