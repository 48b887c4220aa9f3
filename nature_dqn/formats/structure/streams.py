"""A model as other frameworks see it: a trunk, then one stream of layers, or a dueling head's two."""

from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.network.architecture import LINEAR, Convolution, Dense, Shape
from nature_dqn.network.model import Model


class Weighted(NamedTuple):
    """One of our layers with its weights."""

    name: str
    layer: Convolution | Dense
    weight: Floats
    bias: Floats
    input_shape: Shape


def trunk_and_streams(model: Model) -> tuple[list[Weighted], list[list[Weighted]]]:
    """The streams are `q_values`, or `value` and `advantage`. A noisy network gives its mean weights."""
    model = model.without_noise()
    architecture, arrays = model.architecture, [weight.astype(np.float32) for weight in model.weights]
    depth, split = len(architecture.layers), architecture.head.value_inputs
    layers = []
    for index, name in enumerate(architecture.weight_shapes):
        weight, bias = arrays[2 * index : 2 * index + 2]
        layer = architecture.layers[index] if index < depth else Dense(len(bias), LINEAR)
        layers.append(Weighted(name, layer, weight, bias, architecture.shapes[min(index, depth)]))
    trunk, heads = layers[:depth], layers[depth:]
    if not split:
        return trunk, [[head] for head in heads]
    *trunk, hidden = trunk  # it holds both streams' hidden layers, side by side
    streams = []
    for head, part in zip(heads, (slice(split), slice(split, None)), strict=True):
        weight, bias = hidden.weight[part], hidden.bias[part]
        own = Weighted(
            f"{head.name}_hidden",
            Dense(len(bias), activation=hidden.layer.activation),
            weight,
            bias,
            hidden.input_shape,
        )
        streams.append([own, head._replace(input_shape=(len(bias), 1, 1))])
    return trunk, streams


def support_row(model: Model) -> Floats:
    """Return the (1, atoms) weights that turn probabilities, or quantiles, into their mean return."""
    head = model.architecture.head
    if head.quantiles:
        return np.full((1, head.atoms), 1 / head.atoms, np.float32)
    return np.linspace(*head.support, head.atoms, dtype=np.float32)[None]
