"""A `.keras` file of stock layers, which plain Keras loads."""

import math
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nature_dqn.arrays import Floats
from nature_dqn.console.silence import silenced
from nature_dqn.formats.structure.streams import Weighted, support_row, trunk_and_streams
from nature_dqn.network.architecture import NO_PADDING, Convolution, MaxPooling, same_padding
from nature_dqn.network.model import Model
from nature_dqn.storage.atomic import replacing

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
with silenced():
    import keras
    from keras import layers

Tensor = Any
_LAST = {"data_format": "channels_last"}


def write_keras(path: Path, model: Model) -> None:
    """Write a model that maps states to Q-values: (N, frames, height, width) in 0..255, or (N, features)."""
    # Keras insists on the suffix, so it cannot write the partial file itself.
    with TemporaryDirectory() as folder, replacing(path) as partial:
        with silenced():
            _keras_model(model).save(saved := Path(folder, "model.keras"))
        partial.write_bytes(saved.read_bytes())


def _keras_model(model: Model) -> keras.Model:
    architecture, (trunk, streams) = model.architecture, trunk_and_streams(model)
    convolutions = [item for item in trunk if isinstance(item.layer, Convolution)]
    if architecture.takes_vectors:
        top = states = keras.Input((math.prod(architecture.input_shape),), name="features")
    else:
        states = keras.Input(architecture.input_shape, name="frames")
        top = layers.Rescaling(1 / 255, name="scaled")(states)
        if convolutions:  # on a CPU, TensorFlow convolves only with the channels last
            top = layers.Permute((3, 1, 2))(_chain(convolutions, layers.Permute((2, 3, 1))(top)))
        top = layers.Flatten(name="features", **_LAST)(top)
    top = _chain(trunk[len(convolutions) :], top)
    return keras.Model(states, _head(model, [_chain(stream, top) for stream in streams]), name="dqn")


def _chain(items: list[Weighted], top: Tensor) -> Tensor:
    for name, layer, weight, bias, shape in items:
        kind, leak = layer.activation
        options = {"name": name, "activation": None if leak else kind}
        if isinstance(layer, Convolution):
            if layer.padding != NO_PADDING:
                top = layers.ZeroPadding2D(layer.padding, **_LAST)(top)
            convolution = layers.Conv2D(layer.filters, layer.kernel, layer.stride, **options, **_LAST)
            top = _applied(convolution, top, weight.transpose(2, 3, 1, 0), bias)
        else:
            top = _applied(layers.Dense(layer.units, **options), top, weight.T, bias)
        if leak:
            top = (layers.ELU if kind == "elu" else layers.LeakyReLU)(leak)(top)
        if isinstance(layer, Convolution) and layer.pooling:
            top = _pooled(top, layer.pooling, layer.unpooled_shape(shape)[1:])
    return top


def _applied(layer: keras.Layer, bottom: Tensor, *weights: Floats) -> Tensor:
    top = layer(bottom)
    layer.set_weights(weights)
    return top


def _pooled(top: Tensor, pooling: MaxPooling, sides: tuple[int, ...]) -> Tensor:
    is_same = pooling.padding == tuple(map(same_padding, sides, pooling.kernel, pooling.stride))
    if not is_same and pooling.padding != NO_PADDING:
        lowest = -3e38  # JSON has no -inf
        top = keras.ops.pad(top, ((0, 0), *pooling.padding, (0, 0)), constant_values=lowest)
    return layers.MaxPooling2D(pooling.kernel, pooling.stride, "same" if is_same else "valid", **_LAST)(top)


def _head(model: Model, ends: list[Tensor]) -> Tensor:
    head, top = model.architecture.head, ends[-1]
    if head.policy:
        return layers.Activation("softmax", name="policy")(top)
    if not head.dueling and head.atoms == 1:
        return top
    top = layers.Reshape((head.actions, head.atoms), name="by_action")(top)
    if head.dueling:
        offset = ends[0]
        if head.dueling != "naive":
            baseline = layers.GlobalMaxPooling1D if head.dueling == "max" else layers.GlobalAveragePooling1D
            offset = layers.Subtract()([offset, baseline(**_LAST)(top)])
        top = layers.Add(name="dueling")([top, layers.RepeatVector(head.actions)(offset)])
    if head.atoms > 1:
        top = top if head.quantiles else layers.Softmax(name="probabilities")(top)
        mean = layers.Dense(1, use_bias=False, trainable=False, name="mean_return")
        top = _applied(mean, top, support_row(model).T)
    return layers.Flatten(name="action_values", **_LAST)(top)
