"""A model as other frameworks see it: a trunk, then one stream of layers, or a dueling head's two."""

from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Floats

from .architecture import LINEAR, Convolution, Dense, Shape
from .model import Model


class Weighted(NamedTuple):
    """One of our layers with its weights."""

    name: str
    layer: Convolution | Dense
    weights: dict[str, Floats]  # by role: weight and bias, then scale and shift if it is normalized
    input_shape: Shape


def trunk_and_streams(model: Model) -> tuple[list[Weighted], list[list[Weighted]]]:
    """The streams are `q_values`, or `value` and `advantage`. A noisy network gives its mean weights."""
    model = model.without_noise()
    architecture = model.architecture
    weights: dict[str, dict[str, Floats]] = {name: {} for name in architecture.weight_shapes}
    for parameter, array in zip(architecture.parameters, model.weights, strict=True):
        weights[parameter.layer][parameter.role] = array.astype(np.float32)

    chain = zip(architecture.layer_names, architecture.layers, architecture.shapes, strict=False)
    trunk = [Weighted(name, layer, weights[name], shape) for name, layer, shape in chain]
    heads = [
        Weighted(name, Dense(shape[0], LINEAR), weights[name], architecture.shapes[-1])
        for name, shape in architecture.weight_shapes.items()
        if name not in architecture.layer_names
    ]
    split = architecture.head.value_inputs
    if not split:
        return trunk, [[head] for head in heads]
    *trunk, hidden = trunk  # it holds both streams' hidden layers, side by side
    value, advantage = heads
    return trunk, [_stream(hidden, slice(split), value), _stream(hidden, slice(split, None), advantage)]


def _stream(hidden: Weighted, part: slice, head: Weighted) -> list[Weighted]:
    weights = {role: array[part] for role, array in hidden.weights.items()}
    units = len(weights["bias"])
    activation = hidden.layer.activation
    layer = Dense(units, activation._replace(slopes=activation.slopes[part]), hidden.layer.norm)
    own_hidden = Weighted(f"{head.name}_hidden", layer, weights, hidden.input_shape)
    return [own_hidden, head._replace(input_shape=(units, 1, 1))]


def support_row(model: Model) -> Floats:
    """Return the (1, atoms) weights that turn probabilities, or quantiles, into their mean return."""
    head = model.architecture.head
    if head.quantiles:
        return np.full((1, head.atoms), 1 / head.atoms, np.float32)
    return np.linspace(*head.support, head.atoms, dtype=np.float32)[None]
