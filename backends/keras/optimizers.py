"""Keras's RMSprop is the 2015 rule as it stands. The others place a term elsewhere than Keras's versions."""

import math
from typing import ClassVar

import keras
from keras import ops

from nature_dqn.agent.backend import ADAM_BETAS
from nature_dqn.settings import SolverSettings

from .framework import Tensor, Variables


class Rule(keras.optimizers.Optimizer):  # type: ignore[misc]
    AVERAGES: ClassVar[tuple[str, ...]]

    def __init__(self, settings: SolverSettings) -> None:
        super().__init__(learning_rate=0.0)  # the rate comes with each step
        self._settings = settings

    def build(self, variables: Variables) -> None:
        super().build(variables)
        self.averages = {name: self.add_optimizer_variables(variables, name) for name in self.AVERAGES}

    def _averages_of(self, variable: keras.Variable) -> list[keras.Variable]:
        return [self.averages[name][self._get_variable_index(variable)] for name in self.AVERAGES]


class CaffeRMSprop(Rule):
    """Epsilon is outside the root."""

    AVERAGES = ("square",)

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        (square,) = self._averages_of(variable)
        decay = self._settings.rms_decay
        square.assign(decay * square + (1 - decay) * gradient * gradient)
        variable.assign_sub(learning_rate * gradient / (ops.sqrt(square) + self._settings.rms_epsilon))


class CaffeSGD(Rule):
    """The velocity is kept without momentum too, and points uphill."""

    AVERAGES = ("velocity",)

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        (velocity,) = self._averages_of(variable)
        velocity.assign(self._settings.momentum * velocity + learning_rate * gradient)
        variable.assign_sub(velocity)


class Adam(Rule):
    """Epsilon is added after the bias correction, as in Kingma and Ba's Algorithm 1."""

    AVERAGES = ("mean", "square")

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        mean, square = self._averages_of(variable)
        first, second = ADAM_BETAS
        mean.assign(first * mean + (1 - first) * gradient)
        square.assign(second * square + (1 - second) * gradient * gradient)
        update = ops.cast(self.iterations + 1, variable.dtype)
        unbias, unbias_square = (-1 / ops.expm1(update * math.log(beta)) for beta in ADAM_BETAS)
        root = ops.sqrt(square * unbias_square) + self._settings.adam_epsilon
        variable.assign_sub(learning_rate * unbias * mean / root)


class RMSprop(keras.optimizers.RMSprop):  # type: ignore[misc]
    """Keras's own, with its averages under the names that all backends use."""

    def __init__(self, settings: SolverSettings) -> None:
        super().__init__(
            0.0, rho=settings.rms_decay, epsilon=settings.rms_epsilon, centered=settings.centered
        )

    @property
    def averages(self) -> dict[str, Variables]:
        return ({"mean": self._average_gradients} if self.centered else {}) | {"square": self._velocities}


OPTIMIZERS: dict[str, type[Rule | RMSprop]] = {
    "rmsprop": RMSprop,
    "caffe-rmsprop": CaffeRMSprop,
    "sgd": CaffeSGD,
    "adam": Adam,
}
