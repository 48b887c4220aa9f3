"""Initial weights and noise. They are drawn here, so that one seed gives every backend the same run."""

import math

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.machine.portable import gaussians
from nature_dqn.randomness import TorchRandom
from nature_dqn.settings import Settings

from .architecture import Architecture, Noise, Parameter, Shape


def initial_weights(architecture: Architecture, settings: Settings, rng: TorchRandom) -> list[Floats]:
    def uniform(bound: float, shape: Shape) -> Floats:
        return rng.random(shape) * 2 * bound - bound

    def fill(parameter: Parameter) -> Floats:
        # A normalization draws nothing, so the other weights are those of the same network without it.
        if parameter.role == "scale":
            return np.ones(parameter.shape)
        if parameter.role == "shift":
            return np.zeros(parameter.shape)
        bound = 1 / math.sqrt(math.prod(architecture.weight_shapes[parameter.layer][1:]))
        if parameter.role.endswith("_sigma"):
            return np.full(parameter.shape, settings.noisy_sigma * bound)
        if settings.filler == "own" and settings.network not in ("mario", "simple"):
            return uniform(bound, parameter.shape)  # Torch7's default, for biases too
        if parameter.is_bias:
            return np.zeros(parameter.shape)
        gain = settings.filler_gain
        if settings.filler == "he":
            return gain * rng.normal(math.sqrt(2) * bound, parameter.shape)
        if settings.filler == "lecun":  # a variance of 1 / fan-in
            return gain * uniform(math.sqrt(3) * bound, parameter.shape)
        if settings.filler == "xavier":
            outputs, inputs, *kernel = parameter.shape
            return gain * uniform(math.sqrt(6 / ((inputs + outputs) * math.prod(kernel))), parameter.shape)
        if parameter.layer in architecture.layer_names:
            return rng.normal(settings.filler_std, parameter.shape)
        return uniform(math.sqrt(3) * bound, parameter.shape)  # Caffe's xavier, for the head

    return [fill(parameter).astype(np.float32) for parameter in architecture.parameters]


def factorised_noise(architecture: Architecture, rng: np.random.Generator) -> Noise:
    """Draw sign(x) sqrt|x| of unit Gaussians (Fortunato et al. 2018)."""
    sizes = [size for name in architecture.noisy_layers for size in architecture.weight_shapes[name]]
    drawn = gaussians(rng, sum(sizes)).astype(np.float32)
    factors = np.copysign(np.sqrt(np.abs(drawn)), drawn)
    noise = {}
    for name in architecture.noisy_layers:
        outputs, inputs = architecture.weight_shapes[name]
        noise[name] = factors[:inputs], factors[inputs : inputs + outputs]
        factors = factors[inputs + outputs :]
    return noise
