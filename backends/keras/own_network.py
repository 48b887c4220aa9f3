"""The user's own model as a `Network`."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Self

import keras
import numpy as np
from keras import ops

from nature_dqn.agent.backend import Net
from nature_dqn.arrays import Array
from nature_dqn.errors import InputError, printable
from nature_dqn.network.architecture import Noise, Parameter
from nature_dqn.network.own import OwnArchitecture

from .anatomy import finalize, named_layers, named_variables, q_output, recording
from .building import rebuilt
from .framework import Tensor
from .network import model_inputs

# The two networks start from one list of weights, yet must not draw the same random numbers. So these bits
# of the target network's seeds are flipped when they are set, and flipped back when they are read.
_FLIPPED_SEED_BITS: dict[Net, Array] = {"online": np.array([0, 0]), "target": np.array([0x2545F491, 0])}


class OwnNetwork:
    def __init__(
        self, architecture: OwnArchitecture, net: Net = "online", doubles_single_state: bool = False
    ) -> None:
        self._architecture = architecture
        self._flipped_seed_bits = _FLIPPED_SEED_BITS[net]
        self.model = rebuilt(architecture)
        self._layers = named_layers(self.model)
        variables = named_variables(self.model)
        for stored, built in zip_longest(architecture.parameters, variables):
            if stored != built:
                raise InputError(
                    f"{printable(architecture.builder or 'the config')} does not build the model that these "
                    f"weights are of: it has {built} in place of {stored}"
                )
        self.variables = list(variables.values())
        self.convolutions = {name for name, layer in self._layers.items() if hasattr(layer, "kernel_size")}
        self._doubles_single_state = doubles_single_state and bool(self.convolutions)

    @classmethod
    def pair(cls, architecture: OwnArchitecture, dtype: str, doubles_single_state: bool) -> tuple[Self, Self]:
        """Return an online and a target network."""
        if dtype != "float32":
            raise InputError("float64 is only for the built-in layers, not for a Keras model of your own")
        online = cls(architecture, "online", doubles_single_state)
        target = cls(architecture, "target", doubles_single_state)
        if set(map(id, online.variables)) & set(map(id, target.variables)):
            raise InputError(
                "the network's function must make new layers at each call, or the target network would share "
                "the online one's weights. Make or load them inside it."
            )
        return online, target

    def outputs(self, states: Tensor, training: bool = False) -> Tensor:
        count = states.shape[0]
        if self._doubles_single_state and count == 1 and not training:
            return self.outputs(ops.concatenate([states, states]))[:1]
        head = self._architecture.head
        outputs = self.model(model_inputs(states, self._architecture, "float32"), training=training)
        q = q_output(self.model, outputs, head, count)
        return ops.reshape(ops.cast(q, "float32"), (count, head.actions, head.atoms))

    def activations(self, states: Tensor) -> list[Tensor]:
        layers = {name: self._layers[name] for name in self._architecture.layer_names}
        with recording(layers) as tops:
            self.model(model_inputs(states, self._architecture, "float32"), training=False)
        return [_channels_first(tops[name], layer) for name, layer in layers.items()]

    def to_neutral(self, array: Array) -> Array:
        return np.array(array)

    def from_neutral(self, array: Array) -> Array:
        return np.array(array, np.float32)

    def get_weights(self) -> list[Array]:
        pairs = zip(self._architecture.parameters, self.variables, strict=True)
        return [self._with_seeds_flipped(parameter, np.array(variable)) for parameter, variable in pairs]

    def set_weights(self, weights: Sequence[Array]) -> None:
        triples = zip(self._architecture.parameters, self.variables, weights, strict=True)
        for parameter, variable, weight in triples:
            variable.assign(self._with_seeds_flipped(parameter, weight).astype(variable.dtype))
        finalize(self.model)

    def _with_seeds_flipped(self, parameter: Parameter, array: Array) -> Array:
        return array.astype(np.int64) ^ self._flipped_seed_bits if parameter.is_seed else array

    def set_noise(self, noise: Noise) -> None:
        """Only our own layers are noisy."""


def _channels_first(top: Tensor, layer: keras.Layer) -> Tensor:
    return top if getattr(layer, "data_format", "") == "channels_first" else ops.moveaxis(top, -1, 1)
