"""The Backend protocol, on two Keras models and an optimizer."""

from collections.abc import Iterator, Sequence

import keras
import numpy as np
from keras import ops

from nature_dqn.agent.backend import Losses, Net, OptimizerState
from nature_dqn.arrays import Array, Floats
from nature_dqn.machine.anticipation import Anticipation
from nature_dqn.network.architecture import Architecture
from nature_dqn.network.initializers import Noise
from nature_dqn.settings import SolverSettings

from .framework import Tensor, start_framework
from .losses import losses_and_errors
from .network import QNetwork, assign_neutral, to_neutral
from .optimizers import OPTIMIZERS

Gradient = tuple[Tensor, Tensor, list[Tensor]]  # with the loss and the errors before it


class KerasBackend:
    def __init__(self, architecture: Architecture, settings: SolverSettings) -> None:
        self._settings, self._dtype = settings, "float64" if settings.float64 else "float32"
        self._architecture = architecture
        self._framework = framework = start_framework(settings)
        self._nets = {net: QNetwork(architecture, self._dtype) for net in ("online", "target")}
        self._online = online = self._nets["online"]
        self._optimizer = OPTIMIZERS[settings.optimizer](settings)
        self._optimizer.build(online.trainable_weights)
        self._update_step = framework.update_step(self._optimizer, online.trainable_weights)

        self._outputs = {
            net: framework.compile(model.call, model.weights) for net, model in self._nets.items()
        }
        self._activations = framework.compile(online.activations, online.weights)
        self._compiled_gradient = framework.compile(self._differentiate, online.weights)
        self._step = framework.compile(
            self._descend, (), online.trainable_weights + self._optimizer.variables
        )
        self._blend = framework.compile(
            self._move_target, online.weights, self._nets["target"].trainable_weights
        )
        self._gradient = Anticipation(self._find_gradient, settings.thread_count)

    def _differentiate(self, states: Tensor, filter: Tensor, target: Tensor, weights: Tensor) -> Gradient:
        def measure() -> tuple[Tensor, Tensor]:
            filtered = filter[:, :, None] * self._online.call(states)
            losses, errors = losses_and_errors(filtered, target, self._settings)
            return (ops.mean if self._settings.averages_loss else ops.sum)(weights * losses), errors

        loss, errors, gradients = self._framework.differentiate(measure, self._online)
        if (factor := self._settings.conv_gradient_factor) != 1:
            pairs = zip(gradients, self._architecture.parameters, strict=True)
            gradients = [
                gradient * (factor if spec.layer.startswith("conv") else 1) for gradient, spec in pairs
            ]
        return loss, errors, gradients

    def _descend(self, rate: Tensor, *gradients: Tensor) -> None:
        settings = self._settings
        if bound := settings.max_grad_norm:
            norm = ops.sqrt(sum(ops.sum(gradient * gradient) for gradient in gradients))
            gradients = tuple(gradient * (bound / ops.maximum(norm, bound)) for gradient in gradients)
        for gradient, variable in zip(gradients, self._online.trainable_weights, strict=True):
            is_bias = variable.ndim == 1
            if decay := settings.weight_decay * (settings.bias_decay_factor if is_bias else 1):
                gradient += decay * variable
            self._update_step(gradient, variable, rate * (settings.bias_rate_factor if is_bias else 1))
        self._optimizer.iterations.assign_add(1)

    def _fed(self, array: Array) -> Array:
        return array if array.dtype == np.uint8 else np.asarray(array, self._dtype)

    def _find_gradient(self, states: Array, *floats: Floats) -> Gradient:
        gradient: Gradient = self._compiled_gradient(*map(self._fed, (states, *floats)))
        return gradient

    def outputs(self, states: Array, net: Net = "online") -> Floats:
        return np.array(self._outputs[net](self._fed(states)))

    def activations(self, states: Array) -> dict[str, Floats]:
        tops = map(np.array, self._activations(self._fed(states)))
        return dict(zip(self._architecture.layer_names, tops, strict=True))

    def anticipate(self, states: Array, filter: Floats, target: Floats, sample_weights: Floats) -> None:
        self._gradient.start(states, filter, target, sample_weights)

    def update(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats, learning_rate: float
    ) -> Losses:
        inputs, rate = (states, filter, target, sample_weights), np.asarray(learning_rate, self._dtype)
        loss, errors, _ = self._gradient.result(inputs, lambda found: self._step(rate, *found[2]))
        return Losses(float(loss), np.array(errors))

    def gradients(
        self, states: Array, filter: Floats, target: Floats, sample_weights: Floats
    ) -> list[Floats]:
        return to_neutral(self._find_gradient(states, filter, target, sample_weights)[2])

    def get_weights(self, net: Net = "online") -> list[Floats]:
        return to_neutral(self._nets[net].trainable_weights)

    def set_weights(self, weights: Sequence[Floats], net: Net = "online") -> None:
        assign_neutral(self._to_change(net).trainable_weights, weights)

    def copy_to_target(self) -> None:
        for target, online in self._weight_pairs():
            target.assign(ops.copy(online))

    def blend_into_target(self, tau: float) -> None:
        self._blend(np.asarray([tau], self._dtype))

    def _move_target(self, tau: Tensor) -> None:
        for target, online in self._weight_pairs():
            target.assign_add(tau * (online - target))

    def _weight_pairs(self) -> Iterator[tuple[keras.Variable, keras.Variable]]:
        return zip(self._nets["target"].trainable_weights, self._online.trainable_weights, strict=True)

    def set_noise(self, noise: Noise, net: Net = "online") -> None:
        self._to_change(net).set_noise(noise)

    def _to_change(self, net: Net) -> QNetwork:
        if net == "online":
            self._gradient.drop()
        return self._nets[net]

    def get_optimizer_state(self) -> OptimizerState:
        averages = {name: to_neutral(variables) for name, variables in self._optimizer.averages.items()}
        return OptimizerState(int(self._optimizer.iterations), averages)

    def set_optimizer_state(self, state: OptimizerState) -> None:
        self._optimizer.iterations.assign(state.updates)
        for name, variables in self._optimizer.averages.items():
            assign_neutral(variables, state.averages[name])

    def platform(self) -> dict[str, str]:
        return {"keras": keras.__version__, **self._framework.platform()}
