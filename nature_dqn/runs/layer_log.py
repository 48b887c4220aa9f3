"""What the 2015 program printed about its layers, and two figures that tell a plateau from a broken run."""

from typing import Any

import numpy as np

from nature_dqn.agent.backend import ShowsActivations
from nature_dqn.agent.learner import Learner
from nature_dqn.arrays import Array, Floats
from nature_dqn.network.architecture import Architecture

Figures = dict[str, float | None]
_STATES_AT_ONCE = 100  # bounds the memory that their activations take


def columns(architecture: Architecture) -> list[str]:
    sizes = ("weight_mean", "weight_max", "gradient_mean", "gradient_max")
    return [
        *(f"{size}_{layer}" for size in sizes for layer in architecture.weight_shapes),
        *(f"dead_{layer}" for layer in architecture.layer_names),
        "q_spread",
    ]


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
