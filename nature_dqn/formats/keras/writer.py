"""A `.keras` file: our chain as stock layers, which plain Keras loads, or the user's own model."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

# This import starts Keras quietly, so it comes first.
from nature_dqn_backends.keras import to_keras

# isort: split
import keras
from keras import layers

from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Convolution
from nature_dqn.network.model import Model
from nature_dqn.network.own import OwnArchitecture
from nature_dqn.network.streams import Weighted, support_row, trunk_and_streams
from nature_dqn.storage.atomic import replacing
from nature_dqn_backends.keras.blocks import CHANNELS_LAST, Block, in_keras_layout
from nature_dqn_backends.keras.framework import Tensor


def write_keras(path: Path, model: Model) -> None:
    """Write a model that maps states to Q-values.

    A chain takes (N, frames, height, width) in 0..255, grids of that layout as they are, or (N, features).
    The user's own model is written as they made it, with its own input and outputs.
    """
    # Keras insists on the suffix, so it cannot write the partial file itself.
    with TemporaryDirectory() as folder, replacing(path) as partial, silenced():
        saved = Path(folder, "model.keras")
        built = to_keras(model) if isinstance(model.architecture, OwnArchitecture) else _stock_model(model)
        try:
            built.save(saved)
        except (NotImplementedError, TypeError) as error:
            raise InputError(f"Keras cannot save this model: {error}") from error
        partial.write_bytes(saved.read_bytes())


def _stock_model(model: Model) -> keras.Model:
    architecture = model.architecture
    trunk, streams = trunk_and_streams(model)
    convolutions = [item for item in trunk if isinstance(item.layer, Convolution)]
    if architecture.takes_vectors:
        top = states = keras.Input((math.prod(architecture.input_shape),), name="features")
    else:
        top = states = keras.Input(architecture.input_shape, name="frames")
        if not architecture.takes_grids:
            top = layers.Rescaling(1 / 255, name="scaled")(top)
        if convolutions:  # on a CPU, TensorFlow convolves only with the channels last
            top = layers.Permute((3, 1, 2))(_chain(convolutions, layers.Permute((2, 3, 1))(top)))
        top = layers.Flatten(name="features", **CHANNELS_LAST)(top)
    top = _chain(trunk[len(convolutions) :], top)
    return keras.Model(states, _head(model, [_chain(stream, top) for stream in streams]), name="dqn")


def _chain(items: list[Weighted], top: Tensor) -> Tensor:
    for item in items:
        block = Block(item.name, item.layer, item.input_shape, "float32")
        top = block(top)
        for variable, weight in zip(block.variables, item.weights.values(), strict=True):
            variable.assign(in_keras_layout(weight))
    return top


def _head(model: Model, ends: list[Tensor]) -> Tensor:
    head = model.architecture.head
    top = ends[-1]
    if head.policy:
        return layers.Activation("softmax", name="policy")(top)
    if not head.dueling and head.atoms == 1:
        return top
    top = layers.Reshape((head.actions, head.atoms), name="by_action")(top)
    if head.dueling:
        offset = ends[0]
        if head.dueling != "naive":
            baseline = layers.GlobalMaxPooling1D if head.dueling == "max" else layers.GlobalAveragePooling1D
            offset = layers.Subtract()([offset, baseline(**CHANNELS_LAST)(top)])
        top = layers.Add(name="dueling")([top, layers.RepeatVector(head.actions)(offset)])
    if head.atoms > 1:
        top = top if head.quantiles else layers.Softmax(name="probabilities")(top)
        mean = layers.Dense(1, use_bias=False, trainable=False, name="mean_return")
        top = mean(top)
        mean.set_weights([support_row(model).T])
    return layers.Flatten(name="action_values", **CHANNELS_LAST)(top)
