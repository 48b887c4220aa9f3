"""A network is a chain of layers and one head.

Weights are a flat list in the order of `Architecture.parameters`. Convolutions are (out, in, h, w) and not
flipped; dense layers are (out, in), and flatten their input in (channel, row, column) order. A layer
normalization's scale and shift are (channels,), or (channels, rows, columns) if it is over the whole image.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from nature_dqn.arrays import Floats
from nature_dqn.errors import InputError

Shape = tuple[int, ...]
Pair = tuple[int, int]
Padding = tuple[Pair, Pair]  # (above, below), (left, right)
Dueling = Literal["avg", "max", "naive"]
# For each noisy layer by name, a factor for each input and for each output.
Noise = dict[str, tuple[Floats, Floats]]
NO_PADDING = (0, 0), (0, 0)
SMOOTH = "elu", "tanh", "sigmoid"  # the activations besides the ReLU, by Keras's names

# What a network may need that not every backend has. See `Architecture.features`.
LAYER_NORM = "layer normalization"
IMAGE_NORM = "layer normalization over a whole image"
PRELU = "PReLU slopes"
KERAS_MODEL = "a Keras model of your own"


def windows(sides: Shape, kernel: Pair, stride: Pair, padding: Padding) -> Shape:
    """Return how many rows and columns of windows fit in an image."""
    axes = zip(sides, kernel, stride, padding, strict=True)
    return tuple((side + sum(pad) - size) // step + 1 for side, size, step, pad in axes)


def same_padding(side: int, kernel: int, stride: int) -> Pair:
    """Return TensorFlow's `same` padding, before and after, which gives ceil(side / stride) outputs."""
    total = max(kernel - (side - 1) % stride - 1, 0)
    return total // 2, total - total // 2


class Activation(NamedTuple):
    """A layer's activation. As text it is linear, relu, leaky0.01, elu, elu0.5, tanh or sigmoid.

    A ReLU with `slopes` is a PReLU whose slopes are fixed. It has one for each channel, or one for each
    output before any pooling, in (channel, row, column) order. Its text, prelu, cannot be parsed.
    """

    name: str = "linear"  # or relu, or one of SMOOTH
    leak: float = 0.0  # the slope just below zero, of a ReLU or an ELU
    slopes: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: object) -> "Activation":
        if text == "elu":
            return cls("elu", 1.0)
        if text in ("linear", "relu", *SMOOTH):
            return cls(str(text))
        if match := re.fullmatch(r"(leaky|elu)(\d{1,3}(?:\.\d+)?)", str(text)):
            return cls(match[1].replace("leaky", "relu"), float(match[2]))
        raise ValueError(f"{text!r} is no activation")

    def __str__(self) -> str:
        if self.slopes:
            return "prelu"
        usual_leak = 1 if self.name == "elu" else 0
        if self.leak == usual_leak:
            return self.name
        return f"{self.name.replace('relu', 'leaky')}{self.leak:g}"


RELU = Activation("relu")
LINEAR = Activation("linear")


@dataclass(frozen=True)
class MaxPooling:
    """The largest value of each window. Padding adds windows, and never supplies their maximum."""

    kernel: Pair
    stride: Pair
    padding: Padding = NO_PADDING


@dataclass(frozen=True)
class LayerNorm:
    """Layer normalization (Ba et al. 2016) of a layer's sums, with a learned scale and shift.

    It comes before the activation, and is over the channels at each point of the image.
    """

    epsilon: float = 1e-5  # added to the variance
    whole_image: bool = False  # over the rows and columns too, with a scale and a shift for each output


class _Activated:
    """A layer's activation as three plain values, which backends in other packages read."""

    activation: Activation

    @property
    def relu(self) -> bool:
        return self.activation.name == "relu"

    @property
    def leak(self) -> float:
        return self.activation.leak

    @property
    def smooth(self) -> str:
        return self.activation.name if self.activation.name in SMOOTH else ""


@dataclass(frozen=True)
class Convolution(_Activated):
    """A convolution, any normalization, its activation, and any pooling, in that order."""

    filters: int
    kernel: Pair  # rows, columns
    stride: Pair
    padding: Padding = NO_PADDING
    activation: Activation = RELU
    pooling: MaxPooling | None = None
    norm: LayerNorm | None = None

    def unpooled_shape(self, shape: Shape) -> Shape:
        return self.filters, *windows(shape[1:], self.kernel, self.stride, self.padding)

    def output_shape(self, shape: Shape) -> Shape:
        shape = self.unpooled_shape(shape)
        pool = self.pooling
        return (self.filters, *windows(shape[1:], pool.kernel, pool.stride, pool.padding)) if pool else shape

    def weight_shape(self, shape: Shape) -> Shape:
        return self.filters, shape[0], *self.kernel


@dataclass(frozen=True)
class Dense(_Activated):
    """A fully connected layer, any normalization, and its activation."""

    units: int
    activation: Activation = RELU
    norm: LayerNorm | None = None

    def unpooled_shape(self, shape: Shape) -> Shape:
        return self.output_shape(shape)

    def output_shape(self, shape: Shape) -> Shape:
        return self.units, 1, 1

    def weight_shape(self, shape: Shape) -> Shape:
        return self.units, math.prod(shape)


@dataclass(frozen=True)
class Head:
    """The last dense layer, `q_values`, whose output reads as (actions, atoms).

    A dueling head has two, `value` and `advantage`, and gives V + A - (mean, max or nothing) of A over the
    actions. If `value_inputs` is 0 both read all features; otherwise `value` reads that many, and
    `advantage` the rest. So the hidden layers of two streams lie side by side in one layer of the chain.
    If that is a dense layer with normalization, each stream is normalized by itself.
    """

    actions: int
    atoms: int = 1  # above 1, the outputs are logits of a distribution over `support`
    support: tuple[float, float] = (0.0, 0.0)  # returns at the first and last atom
    dueling: Dueling | None = None
    value_inputs: int = 0
    policy: bool = False  # the outputs rank the actions, but are not Q-values
    quantiles: bool = False  # the atoms are evenly spaced quantiles of the return, and there is no support


class Parameter(NamedTuple):
    layer: str  # conv1, ..., ip1, ..., then q_values, or value and advantage
    role: str  # weight, bias, and on a noisy layer weight_sigma, bias_sigma; with normalization scale, shift
    shape: Shape
    trainable: bool = True  # the optimizer changes it

    @property
    def name(self) -> str:
        return f"{self.layer}.{self.role}"

    @property
    def is_bias(self) -> bool:
        """Whether `bias_rate_factor` and `bias_decay_factor` apply. Keras calls a shift beta."""
        return self.role in ("bias", "bias_sigma", "shift", "beta")

    @property
    def is_seed(self) -> bool:
        """Whether it is the two integers of a SeedGenerator in a Keras model."""
        return self.role.startswith("seed_generator_state")


@dataclass(frozen=True)
class Architecture:
    """All of a network but its weights. A network of vectors has the input shape (history, 1, features)."""

    input_shape: tuple[int, int, int]  # channels (a screen's frames), height, width
    layers: tuple[Convolution | Dense, ...]
    head: Head
    noisy: bool = False  # on every dense layer, the head's included
    takes_grids: bool = False  # its input is images of floats, which are neither pixels nor vectors

    def __post_init__(self) -> None:
        for name, shape in zip(self.layer_names, self.shapes[1:], strict=True):
            if min(shape) < 1:
                _, height, width = self.input_shape
                raise InputError(f"height {height} and width {width} are too small: {name} has no output")
        for name, layer, input_shape in zip(self.layer_names, self.layers, self.shapes, strict=False):
            _check_activation(name, layer.activation, layer.unpooled_shape(input_shape))
            if layer.norm and not 0 < layer.norm.epsilon < math.inf:
                raise InputError(f"the epsilon of {name}'s normalization must be positive and finite")

    @property
    def takes_vectors(self) -> bool:
        convolves = any(isinstance(layer, Convolution) for layer in self.layers)
        return self.input_shape[1] == 1 and not convolves and not self.takes_grids

    @property
    def features(self) -> set[str]:
        """What it needs that a backend has only if it says so."""
        features = set()
        for layer in self.layers:
            if layer.norm:
                features.add(IMAGE_NORM if _normalizes_image(layer) else LAYER_NORM)
            if layer.activation.slopes:
                features.add(PRELU)
        return features

    def second_stream(self, name: str) -> int:
        """Return where the advantage stream starts in a layer that holds two streams, and else 0."""
        is_last_hidden_layer = name in self.layer_names[-1:]
        if is_last_hidden_layer and isinstance(self.layers[-1], Dense):
            return self.head.value_inputs
        return 0

    @cached_property
    def layer_names(self) -> list[str]:
        kinds = ["conv" if isinstance(layer, Convolution) else "ip" for layer in self.layers]
        return [f"{kind}{kinds[: depth + 1].count(kind)}" for depth, kind in enumerate(kinds)]

    @cached_property
    def shapes(self) -> list[Shape]:
        """(channels, rows, columns) of the input and of each layer's output."""
        shapes: list[Shape] = [self.input_shape]
        for layer in self.layers:
            shapes.append(layer.output_shape(shapes[-1]))
        return shapes

    @cached_property
    def weight_shapes(self) -> dict[str, Shape]:
        """The weight's shape for each layer by name, the head's included."""
        chain = zip(self.layer_names, self.layers, self.shapes, strict=False)
        shapes = {name: layer.weight_shape(shape) for name, layer, shape in chain}
        head = self.head
        features = math.prod(self.shapes[-1])
        if not head.dueling:
            return shapes | {"q_values": (head.actions * head.atoms, features)}
        return shapes | {
            "value": (head.atoms, head.value_inputs or features),
            "advantage": (head.actions * head.atoms, features - head.value_inputs),
        }

    @cached_property
    def noisy_layers(self) -> list[str]:
        return [name for name, shape in self.weight_shapes.items() if self.noisy and len(shape) == 2]

    @cached_property
    def norm_shapes(self) -> dict[str, Shape]:
        """The shape of the scale and of the shift, for each normalized layer by name."""
        shapes = {}
        for name, layer, input_shape in zip(self.layer_names, self.layers, self.shapes, strict=False):
            if layer.norm:
                shape = layer.unpooled_shape(input_shape)
                shapes[name] = shape if _normalizes_image(layer) else shape[:1]
        return shapes

    @cached_property
    def parameters(self) -> list[Parameter]:
        parameters = []
        for name, shape in self.weight_shapes.items():
            roles = {"weight": shape, "bias": shape[:1]}
            if name in self.noisy_layers:
                roles |= {"weight_sigma": shape, "bias_sigma": shape[:1]}
            if name in self.norm_shapes:
                roles |= {"scale": self.norm_shapes[name], "shift": self.norm_shapes[name]}
            parameters += [Parameter(name, role, role_shape) for role, role_shape in roles.items()]
        return parameters

    @property
    def size(self) -> int:
        """The number of weights and biases."""
        return sum(math.prod(parameter.shape) for parameter in self.parameters)

    def check_shapes(self, shapes: Sequence[Shape]) -> None:
        """Refuse weights of these shapes unless they fit."""
        if len(shapes) != len(self.parameters):
            raise InputError(f"the network has {len(self.parameters)} weight arrays, not {len(shapes)}")
        for parameter, shape in zip(self.parameters, shapes, strict=True):
            if shape != parameter.shape:
                raise InputError(f"{parameter.name} must have shape {parameter.shape}, not {shape}")


def _normalizes_image(layer: Convolution | Dense) -> bool:
    return isinstance(layer, Convolution) and layer.norm is not None and layer.norm.whole_image


def _check_activation(layer_name: str, activation: Activation, shape: Shape) -> None:
    name, leak, slopes = activation
    if name not in ("linear", "relu", *SMOOTH) or not math.isfinite(leak):
        raise InputError(f"there is no activation {name!r} with leak {leak}")
    if not slopes:
        return
    if name != "relu" or leak or not all(map(math.isfinite, slopes)):
        raise InputError(f"{layer_name}'s slopes must be finite, and those of a ReLU without a leak")
    if len(slopes) not in (shape[0], math.prod(shape)):
        raise InputError(
            f"{layer_name} has {len(slopes)} slopes, but {shape[0]} channels and {math.prod(shape)} outputs"
        )
