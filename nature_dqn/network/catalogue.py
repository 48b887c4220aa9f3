"""The networks that `--network` names, or spells out as text."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from nature_dqn.errors import InputError, suggestion
from nature_dqn.settings import Settings

from .architecture import (
    RELU,
    Activation,
    Architecture,
    Convolution,
    Dense,
    Head,
    LayerNorm,
    MaxPooling,
    same_padding,
)

Layers = tuple[Convolution | Dense, ...]

NETWORKS = {
    "nature": "32x8/4p{padding},64x4/2,64x3,512",
    "nips": "16x8/4,32x4/2,256",
    "linear": "",
    "mario": "16x8,32x4/2,256",
    "simple": "{twice_the_width}linear",
}
FROM_INIT = "init"  # stands for layers that only the `init` file can describe
MOST_WEIGHTS = 100_000_000  # the optimizer's state must fit in a checkpoint
_NUMBER = r"[1-9]\d{0,8}"
_LAYER = re.compile(
    rf"""
    (?P<count>{_NUMBER})
    (?:
        x(?P<kernel>{_NUMBER})
        (?:/(?P<stride>{_NUMBER}))?
        (?:p(?P<zeros>\d{{1,3}})|(?P<same>same))?
        (?:max(?P<pooling>{_NUMBER}))?
    )?
    (?P<norm>ln)?
    (?P<activation>linear|tanh|sigmoid|elu|(?:leaky|elu)\d(?:\.\d+)?)?
    """,
    re.VERBOSE,
)


def build_architecture(settings: Settings, actions: int) -> Architecture:
    layers = _layers(settings)
    head = plain_head(settings, actions)
    if settings.dueling:
        head = replace(head, dueling="avg")
        if layers and isinstance(hidden := layers[-1], Dense):  # each stream gets a hidden layer
            layers = (*layers[:-1], replace(hidden, units=2 * hidden.units))
            head = replace(head, value_inputs=hidden.units)
    takes_grids = settings.observation == "grid"
    architecture = Architecture(settings.input_shape, layers, head, settings.noisy, takes_grids)
    if architecture.size > MOST_WEIGHTS:
        raise InputError(f"the network has {architecture.size:,} weights, over the limit of {MOST_WEIGHTS:,}")
    return architecture


def plain_head(settings: Settings, actions: int) -> Head:
    """Return what the outputs mean under these settings, without any dueling streams."""
    head = Head(actions)
    if settings.distributional:
        head = replace(head, atoms=settings.atoms, support=(settings.v_min, settings.v_max))
    if settings.quantiles:
        head = replace(head, atoms=settings.quantiles, quantiles=True)
    return head


def _layers(settings: Settings) -> Layers:
    text = settings.network
    if text in NETWORKS:
        text = NETWORKS[text].format(padding=settings.padding, twice_the_width=2 * settings.width)
    elif not text:
        raise InputError("network is empty. The one without hidden layers is called linear.")
    layers: list[Convolution | Dense] = []
    shape: tuple[int, ...] = settings.input_shape
    for word in filter(None, text.split(",")):
        if not (match := _LAYER.fullmatch(word)):
            raise InputError(
                f"network must be one of {', '.join(NETWORKS)}, or layers such as 32x8/4,64x4/2,256, "
                f"not {word!r}.{suggestion(word, NETWORKS)}"
            )
        if match["kernel"] and (settings.vectors or (layers and isinstance(layers[-1], Dense))):
            raise InputError(
                f"network {settings.network} convolves a vector. Give dense layers, such as 64,64."
            )
        layers.append(_layer(match, shape))
        shape = layers[-1].output_shape(shape)
    return tuple(layers)


def _layer(match: re.Match[str], shape: tuple[int, ...]) -> Convolution | Dense:
    count = int(match["count"])
    activation = Activation.parse(match["activation"] or "relu")
    norm = LayerNorm() if match["norm"] else None
    if not match["kernel"]:
        return Dense(count, activation, norm)

    kernel = int(match["kernel"])
    stride = int(match["stride"] or 1)
    if match["same"]:
        rows, columns = (same_padding(side, kernel, stride) for side in shape[1:])
    else:
        zeros = int(match["zeros"] or 0)
        rows = columns = (zeros, zeros)
    pooling = None
    if match["pooling"]:
        window = int(match["pooling"])
        pooling = MaxPooling((window, window), (window, window))
    return Convolution(count, (kernel, kernel), (stride, stride), (rows, columns), activation, pooling, norm)


def network_settings(architecture: Architecture, settings: Settings) -> dict[str, Any]:
    """Return the `network` and `padding` that give these layers, preferring those in `settings`."""
    spellings = [settings.network, *NETWORKS, *(_text(architecture, same) for same in (False, True))]
    for network in spellings:
        for padding in (settings.padding, *range(8)):
            with suppress(InputError):
                named = replace(settings, network=network, padding=padding)
                if build_architecture(named, architecture.head.actions) == architecture:
                    return {"network": network, "padding": padding}
    return {"network": FROM_INIT}


def _text(architecture: Architecture, same: bool) -> str:
    def word(layer: Convolution | Dense) -> str:
        if isinstance(layer, Dense):
            is_two_streams = layer is architecture.layers[-1] and architecture.head.dueling
            return str(layer.units // 2 if is_two_streams else layer.units)
        padding = "same" if same else f"p{layer.padding[0][0]}".removesuffix("p0")
        pooling = f"max{layer.pooling.kernel[0]}" if layer.pooling else ""
        return f"{layer.filters}x{layer.kernel[0]}/{layer.stride[0]}".removesuffix("/1") + padding + pooling

    def ending(layer: Convolution | Dense) -> str:
        norm = "ln" if layer.norm else ""
        return norm if layer.activation == RELU else f"{norm}{layer.activation}"

    return ",".join(word(layer) + ending(layer) for layer in architecture.layers)
