"""The optimizers' rules, on vectors. Each returns the step, and its two averages."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nature_dqn.agent.backend import ADAM_BETAS
from nature_dqn.arrays import Floats
from nature_dqn.machine.compiling import inlined, kernel
from nature_dqn.machine.portable import whole_power
from nature_dqn.settings import SolverSettings

from .simd import SIXTEEN, flushed, load, prefetch, square_root, store, zeros

# What can be done with a gradient: write it out, add up its squares, or apply a rule.
WRITE, MEASURE, CENTERED_RMSPROP, RMSPROP, SGD, ADAM = range(6)
TERMS = 10  # the gradient's scale, the weight decay, the learning rate, and room for a rule's constants
# A dead unit's averages decay into denormal numbers, on which some processors are a hundred times slower.
# They are set to zero when they are long past changing a weight, and before their squares underflow.
SMALLEST_MEAN, SMALLEST_SQUARE = np.float32(1e-18), np.float32(1e-36)

Vector = Any
Constants = tuple[float, ...]


@inlined
def _centered_rmsprop(
    gradient: Vector, mean: Vector, square: Vector, rate: float, constants: Constants
) -> Vector:
    old, new, epsilon = constants[:3]
    mean = flushed(old * mean + new * gradient, SMALLEST_MEAN)
    square = flushed(old * square + new * gradient * gradient, SMALLEST_SQUARE)
    return rate * gradient / square_root(square - mean * mean + epsilon), mean, square


@inlined
def _rmsprop(gradient: Vector, square: Vector, unused: Vector, rate: float, constants: Constants) -> Vector:
    old, new, inside, outside = constants[:4]
    square = flushed(old * square + new * gradient * gradient, SMALLEST_SQUARE)
    return rate * gradient / (square_root(square + inside) + outside), square, unused


@inlined
def _sgd(gradient: Vector, velocity: Vector, unused: Vector, rate: float, constants: Constants) -> Vector:
    velocity = flushed(constants[0] * velocity + rate * gradient, SMALLEST_SQUARE)
    return velocity, velocity, unused


@inlined
def _adam(gradient: Vector, mean: Vector, square: Vector, rate: float, constants: Constants) -> Vector:
    old, new, old_square, new_square, unbias, unbias_square, epsilon = constants
    mean = flushed(old * mean + new * gradient, SMALLEST_MEAN)
    square = flushed(old_square * square + new_square * gradient * gradient, SMALLEST_SQUARE)
    return rate * unbias * mean / (square_root(square * unbias_square) + epsilon), mean, square


@kernel
def use_gradient(
    use: int, tile: Floats, factor: float, start: int, weights: Floats, averages: Floats, terms: Floats
) -> None:
    """Use `factor` × `tile`, the gradient of the weights from `start` on. `averages` is (1 or 2, weights).

    WRITE puts it in `averages`, and MEASURE adds its squares to the first 16 numbers there.
    """
    scale = tile.dtype.type(factor) * terms[0]
    decay = terms[1]
    rate = terms[2]
    constants = terms[3], terms[4], terms[5], terms[6], terms[7], terms[8], terms[9]
    has_two = len(averages) == 2
    second_start = averages.shape[1]
    squares = zeros(tile, SIXTEEN)
    for lane in range(0, tile.size, 16):
        at = start + lane
        gradient = scale * load(tile, lane, SIXTEEN)
        if use == WRITE:
            store(averages, at, gradient)
            continue
        if use == MEASURE:
            squares = squares + gradient * gradient
            continue
        prefetch(weights, at + tile.size, SIXTEEN)  # the next tile's, while the divider is busy
        prefetch(averages, at + tile.size, SIXTEEN)
        prefetch(averages, second_start + at + tile.size, SIXTEEN)
        weight = load(weights, at, SIXTEEN)
        first = load(averages, at, SIXTEEN)
        second = load(averages, second_start + at, SIXTEEN) if has_two else first
        gradient = gradient + decay * weight
        if use == CENTERED_RMSPROP:
            step, first, second = _centered_rmsprop(gradient, first, second, rate, constants)
        elif use == ADAM:
            step, first, second = _adam(gradient, first, second, rate, constants)
        elif use == RMSPROP:
            step, first, second = _rmsprop(gradient, first, second, rate, constants)
        else:
            step, first, second = _sgd(gradient, first, second, rate, constants)
        store(weights, at, weight - step)
        store(averages, at, first)
        if has_two:
            store(averages, second_start + at, second)
    if use == MEASURE:
        store(averages, 0, load(averages, 0, SIXTEEN) + squares)


class Rule(NamedTuple):
    use: int
    averages: tuple[str, ...]
    constants: Callable[[int], Constants]  # of the update with this number, counted from 1


def rule_for(settings: SolverSettings) -> Rule:
    if settings.optimizer == "sgd":
        return Rule(SGD, ("velocity",), lambda update: (settings.momentum,))
    if settings.optimizer == "adam":
        first, second = ADAM_BETAS

        def constants(update: int) -> Constants:
            corrections = 1 / (1 - whole_power(first, update)), 1 / (1 - whole_power(second, update))
            return first, 1 - first, second, 1 - second, *corrections, settings.adam_epsilon

        return Rule(ADAM, ("mean", "square"), constants)
    decays = (settings.rms_decay, 1 - settings.rms_decay)
    epsilon = settings.rms_epsilon
    if settings.optimizer == "caffe-rmsprop":
        return Rule(RMSPROP, ("square",), lambda update: (*decays, 0, epsilon))
    if settings.centered:
        return Rule(CENTERED_RMSPROP, ("mean", "square"), lambda update: (*decays, epsilon))
    return Rule(RMSPROP, ("square",), lambda update: (*decays, epsilon, 0))
