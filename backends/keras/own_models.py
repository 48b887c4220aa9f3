"""Between Keras models that we did not design and our `Model`."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import layers

from nature_dqn.arrays import Array
from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError, printable
from nature_dqn.network.architecture import Head
from nature_dqn.network.model import Model
from nature_dqn.network.own import Builder, OwnArchitecture
from nature_dqn.randomness import stream
from nature_dqn.settings import SolverSettings

from .anatomy import finalize, hidden_layers, named_layers, named_variables, q_output
from .building import check_size, from_config, from_function, isolated, model_input_shape, without_compilation
from .framework import start_framework
from .own_network import OwnNetwork
from .state import without_side_effects


def model_from_function(
    function: Builder,
    name: str,
    input_shape: tuple[int, int, int],
    head: Head,
    *,
    vectors: bool = False,
    grids: bool = False,
    seed: int = 0,
    threads: int = 0,
) -> Model:
    """Return the function's model with its initial weights, or refuse it if its shapes are wrong.

    `name` is the function's module:function, and `input_shape` is (channels, height, width). A framework's
    `threads` are fixed at its first use, which this may be.
    """
    start_framework(SolverSettings(threads=threads))
    shape = model_input_shape(input_shape, vectors)
    keras_seed = int(stream(seed, "keras model").integers(2**32))
    built = from_function(function, shape, head.actions, keras_seed)
    model = _described(built, str(name), input_shape, head, vectors, grids)
    return model.with_code(function)


def model_from_config(
    config: str | bytes | dict[str, Any],
    weights: Mapping[str, Sequence[Array]] | Callable[[keras.Model], None],
    *,
    channels_first: bool = False,
    newest_first: bool = False,
    scale: float = 1.0,
    offset: float = 0.0,
    grids: bool = False,
    output: str | None = None,
    head: Head | None = None,
    threads: int = 0,
) -> Model:
    """Return the model of another program's config, of Keras 2 or 3, or refuse it unless it is all stock.

    `weights` has each top-level layer's arrays by its name, the trainable ones first, as in HDF5 files.
    Or it is a function that sets them in the built model. The model is fed `scale` × our input + `offset`,
    so one that takes bytes has a scale of 255. `newest_first` is the order of its frames. `output` names the
    Q-values if there are several outputs, and `head` is needed only if they have atoms.
    """
    start_framework(SolverSettings(threads=threads))
    foreign = from_config(config if isinstance(config, dict) else json.loads(config))
    if not foreign.built or len(foreign.inputs) != 1:
        raise InputError("the model must have one input, of a known shape")
    if callable(weights):
        weights(foreign)
    else:
        _set_weights_by_layer(foreign, weights)
    finalize(foreign)

    shape = tuple(foreign.inputs[0].shape[1:])
    input_shape = _stored_shape(shape, channels_first)
    vectors = len(shape) < 3 or (len(shape) == 3 and input_shape[1] == 1 and not grids)

    def adapted() -> keras.Model:
        top = inputs = keras.Input(model_input_shape(input_shape, vectors), name="our_input")
        if (scale, offset) != (1, 0):
            top = layers.Rescaling(scale, offset, name="our_scale")(top)
        if vectors:
            top = layers.Reshape(input_shape, name="our_frames")(top)
            top = layers.Permute((2, 3, 1), name="our_channels_last")(top)
        if newest_first:
            top = keras.ops.flip(top, axis=3)
        if channels_first or len(shape) < 3:
            top = layers.Permute((3, 1, 2), name="our_channels_first")(top)
        if len(shape) < 3:
            top = layers.Reshape(shape, name="our_vectors")(top)
        return keras.Model(inputs, _chosen_output(foreign, foreign(top), output), name="adapted")

    built = isolated(adapted)
    head = head or Head(built.outputs[0].shape[1])
    model = _described(built, "", input_shape, head, vectors, grids)
    if model.missing_code is not None:
        raise InputError("Keras cannot save this model as it was loaded")
    return model


def to_keras(model: Model) -> keras.Model:
    """Return the Keras model that a `Model` with an `OwnArchitecture` holds, with its weights."""
    assert isinstance(model.architecture, OwnArchitecture)
    network = OwnNetwork(model.architecture)
    network.set_weights(model.weights)
    return network.model


def _described(
    built: keras.Model, name: str, input_shape: tuple[int, int, int], head: Head, vectors: bool, grids: bool
) -> Model:
    variables = named_variables(built)
    count = 3
    inputs = keras.ops.zeros((count, *model_input_shape(input_shape, vectors)))

    def examine() -> tuple[str, ...]:
        for training in (False, True):
            with without_side_effects(built.variables):
                q_output(built, built(inputs, training=training), head, count)
        if len(named_variables(built)) > len(variables):
            raise InputError("the model makes weights only in training mode. Build those layers beforehand.")
        with without_side_effects(built.variables):
            return hidden_layers(built, inputs, head)

    architecture = OwnArchitecture(
        input_shape,
        (),
        head,
        takes_grids=grids,
        builder=name,
        config=None,
        variables=tuple(variables),
        hidden_layers=isolated(examine),
        vectors=vectors,
    )
    check_size(architecture.size)
    if not architecture.weight_shapes and name:
        raise InputError("the model has no trainable weights")
    weights = [
        np.array(variable, np.int64 if parameter.is_seed else None)
        for parameter, variable in variables.items()
    ]
    stock = Model(replace(architecture, config=_stock_config(built)), weights)
    return stock if _builds_again(stock, built) else Model(architecture, weights)


def _stock_config(model: keras.Model) -> str | None:
    """Return the model's config as JSON, unless it is plain that the model has the user's code in it."""
    for layer in named_layers(model).values():
        # Keras would save the user's own function called relu as if it were Keras's.
        parts = [type(layer), *filter(inspect.isfunction, vars(layer).values())]
        if not all(str(part.__module__).startswith("keras.") for part in parts):
            return None
    try:
        with silenced():  # even on JAX, Keras imports TensorFlow for this
            return json.dumps(without_compilation(keras.saving.serialize_keras_object(model)))
    except (TypeError, ValueError, NotImplementedError):  # it holds an object that has no config
        return None


def _builds_again(model: Model, built: keras.Model) -> bool:
    """Whether the model's config is allowed, and with its weights gives the outputs of the original."""
    try:
        again = to_keras(model)
    except InputError:
        return False
    architecture = model.architecture
    shape = model_input_shape(architecture.input_shape, architecture.takes_vectors)
    inputs = keras.ops.array(np.random.default_rng(0).random((2, *shape), np.float32))

    def outputs(of: keras.Model) -> Array:
        with without_side_effects(of.variables):
            return np.array(q_output(of, of(inputs, training=False), architecture.head, 2))

    return np.allclose(outputs(again), outputs(built), atol=1e-6, equal_nan=True)


def _set_weights_by_layer(model: keras.Model, weights: Mapping[str, Sequence[Array]]) -> None:
    names = {layer.name for layer in model.layers}
    if unused := [name for name, arrays in weights.items() if len(arrays) and name not in names]:
        raise InputError(f"the model has no place for the weights of {printable(unused[0])}")
    for layer in model.layers:
        variables = layer.trainable_weights + layer.non_trainable_weights
        arrays = weights.get(layer.name, ())
        expected = [tuple(variable.shape) for variable in variables]
        found = [array.shape for array in arrays]
        if found != expected:
            raise InputError(
                f"the weights of {printable(layer.name)} must have shapes {expected}, not {found}"
            )
        for variable, array in zip(variables, arrays, strict=True):
            variable.assign(array)


def _stored_shape(shape: tuple[Any, ...], channels_first: bool) -> tuple[int, int, int]:
    """Return (channels, height, width) for a model's input: (features,), (history, features) or an image."""
    if None in shape or not 1 <= len(shape) <= 3:
        raise InputError(f"the model's input must be vectors or images of a known size, not {shape}")
    if len(shape) == 1:
        return 1, 1, shape[0]
    if len(shape) == 2:
        return shape[0], 1, shape[1]
    return (shape[0], shape[1], shape[2]) if channels_first else (shape[2], shape[0], shape[1])


def _chosen_output(model: keras.Model, outputs: Any, name: str | None) -> Any:
    if len(flat := keras.tree.flatten(outputs)) == 1:
        return flat[0]
    named = outputs if isinstance(outputs, Mapping) else dict(zip(model.output_names, flat, strict=True))
    if (name or "q") not in named:
        raise InputError(f"the model has several outputs, {list(named)}, and none is named {name or 'q'}")
    return named[name or "q"]
