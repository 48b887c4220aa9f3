"""What the 2015 program printed about its layers, and two figures that tell a plateau from a broken run."""

from typing import Any

import numpy as np

from nature_dqn.agent.backend import ShowsActivations
from nature_dqn.agent.learner import Learner
from nature_dqn.arrays import Array, Floats
from nature_dqn.network.architecture import Architecture

Figures = dict[str, float | None]
_STATES_AT_ONCE = 100  # bounds the memory that their activations take

# The columns, as the manual's reference shows them.
MEANINGS = {
    "weight_mean_LAYER": "The mean size of the layer's weights, without its biases",
    "weight_max_LAYER": "The largest size among them",
    "gradient_mean_LAYER": "The mean size of their gradient in the latest update",
    "gradient_max_LAYER": "The largest size in it",
    "dead_LAYER": "The share of a hidden layer's units or filters that no validation state excites",
    "q_spread": "The standard deviation of Q over the validation states, averaged over the actions",
}


def columns(architecture: Architecture) -> list[str]:
    names = []
    for pattern in MEANINGS:
        if pattern == "q_spread":
            names.append(pattern)
            continue
        layers = architecture.layer_names if pattern == "dead_LAYER" else architecture.weight_shapes
        names += [pattern.replace("LAYER", layer) for layer in layers]
    return names


def sizes(name: str, architecture: Architecture, arrays: list[Floats]) -> Figures:
    """Return the mean and the largest absolute value for each layer's weights. Biases are left out."""
    figures: Figures = {}
    for parameter, array in zip(architecture.parameters, arrays, strict=True):
        if parameter.role == "weight":
            absolute = np.abs(array)
            figures[f"{name}_mean_{parameter.layer}"] = float(absolute.mean(dtype=np.float64))
            figures[f"{name}_max_{parameter.layer}"] = float(absolute.max())
    return figures


def responses(learner: Learner, states: Array) -> Figures:
    """Return each layer's share of units that no state excites, and how much Q varies between the states."""
    parts = [states[start : start + _STATES_AT_ONCE] for start in range(0, len(states), _STATES_AT_ONCE)]
    q_values = np.concatenate([learner.q_values(part) for part in parts])
    excited: dict[str, Any] = {}
    for part in parts if isinstance(learner.backend, ShowsActivations) else ():
        for layer, outputs in learner.activations(part).items():
            excited[layer] = excited.get(layer, False) | outputs.any(axis=(0, *range(2, outputs.ndim)))
    dead: Figures = {f"dead_{layer}": 1 - float(units.mean()) for layer, units in excited.items()}
    return dead | {"q_spread": float(q_values.std(axis=0, dtype=np.float64).mean())}
