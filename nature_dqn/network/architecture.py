"""A network is a chain of layers and one head.

Weights are a flat list in the order of `Architecture.parameters`. Convolutions are (out, in, h, w) and not
flipped; dense layers are (out, in), and flatten their input in (channel, row, column) order.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from nature_dqn.errors import InputError

Shape = tuple[int, ...]
Pair = tuple[int, int]
Padding = tuple[Pair, Pair]  # (above, below), (left, right)
Dueling = Literal["avg", "max", "naive"]
NO_PADDING = (0, 0), (0, 0)
SMOOTH = "elu", "tanh", "sigmoid"  # the activations besides the ReLU, by Keras's names


def windows(sides: Shape, kernel: Pair, stride: Pair, padding: Padding) -> Shape:
    """Return how many rows and columns of windows fit in an image."""
    axes = zip(sides, kernel, stride, padding, strict=True)
    return tuple((side + sum(pad) - size) // step + 1 for side, size, step, pad in axes)


def same_padding(side: int, kernel: int, stride: int) -> Pair:
    """Return TensorFlow's `same` padding, before and after, which gives ceil(side / stride) outputs."""
    total = max(kernel - (side - 1) % stride - 1, 0)
    return total // 2, total - total // 2


class Activation(NamedTuple):
    """A layer's activation. As text it is linear, relu, leaky0.01, elu, elu0.5, tanh or sigmoid."""

    name: str = "linear"  # or relu, or one of SMOOTH
    leak: float = 0.0  # the slope just below zero, of a ReLU or an ELU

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
class Convolution:
    """A convolution, its activation, and any pooling after that."""

    filters: int
    kernel: Pair  # rows, columns
    stride: Pair
    padding: Padding = NO_PADDING
    activation: Activation = RELU
    pooling: MaxPooling | None = None

    def unpooled_shape(self, shape: Shape) -> Shape:
        return self.filters, *windows(shape[1:], self.kernel, self.stride, self.padding)

    def output_shape(self, shape: Shape) -> Shape:
        shape, pool = self.unpooled_shape(shape), self.pooling
        return (self.filters, *windows(shape[1:], pool.kernel, pool.stride, pool.padding)) if pool else shape

    def weight_shape(self, shape: Shape) -> Shape:
        return self.filters, shape[0], *self.kernel


@dataclass(frozen=True)
class Dense:
    """A fully connected layer and its activation."""

    units: int
    activation: Activation = RELU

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
    role: str  # weight, bias, and on a noisy layer weight_sigma, bias_sigma
    shape: Shape

    @property
    def name(self) -> str:
        return f"{self.layer}.{self.role}"

    @property
    def is_bias(self) -> bool:
        return len(self.shape) == 1


@dataclass(frozen=True)
class Architecture:
    """All of a network but its weights. A network of vectors has the input shape (history, 1, features)."""

    input_shape: tuple[int, int, int]  # frames, height, width
    layers: tuple[Convolution | Dense, ...]
    head: Head
    noisy: bool = False  # on every dense layer, the head's included

    def __post_init__(self) -> None:
        for layer in self.layers:
            kind, leak = layer.activation
            if kind not in ("linear", "relu", *SMOOTH) or not math.isfinite(leak):
                raise InputError(f"there is no activation {kind!r} with leak {leak}")
        for name, shape in zip(self.layer_names, self.shapes[1:], strict=True):
            if min(shape) < 1:
                _, height, width = self.input_shape
                raise InputError(f"height {height} and width {width} are too small: {name} has no output")

    @property
    def takes_vectors(self) -> bool:
        return self.input_shape[1] == 1 and not any(isinstance(layer, Convolution) for layer in self.layers)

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
        head, features = self.head, math.prod(self.shapes[-1])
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
    def parameters(self) -> list[Parameter]:
        return [
            Parameter(name, role + suffix, role_shape)
            for name, shape in self.weight_shapes.items()
            for suffix in (("", "_sigma") if name in self.noisy_layers else ("",))
            for role, role_shape in (("weight", shape), ("bias", shape[:1]))
        ]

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
