"""What a reader finds in a file: its weighted layers, and how much is known of the rest."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from nature_dqn.arrays import Array, Floats
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import NO_PADDING, Activation, LayerNorm, Padding, Pair

LINEAR, RELU = Activation(), Activation("relu")
# Stands for the activation of the hidden layers, where a file shows its place but not its kind.
UNNAMED = Activation("unnamed")
# read: the file states it. inferred: it follows from the file. assumed: a convention. given: a hint.
# played: it won a trial at the game. weighed: its outputs on real screens show it.
# unknown: there is no safe convention, and the value is a stand-in.
Status = Literal["read", "inferred", "assumed", "given", "played", "weighed", "unknown"]


class Finding(NamedTuple):
    """One fact about a file, such as its strides, and how we know it."""

    value: Any
    status: Status
    reason: str = ""


class Pooling(NamedTuple):
    """Max pooling as a file states it, before the size of its input is known."""

    kernel: Pair
    stride: Pair
    padding: Padding | Literal["same"] | None = NO_PADDING  # None: the file does not say
    rounds_up: bool = False  # a last window may hang over the edge, as in Caffe


class Normalization(NamedTuple):
    """Batch normalization in play, where it is a fixed scale and shift of each channel."""

    scale: Floats
    shift: Floats

    @classmethod
    def of(
        cls, mean: Array, variance: Array, epsilon: float, gamma: Any = 1, beta: Any = 0
    ) -> "Normalization":
        scale = gamma / np.sqrt(variance.astype(np.float64) + epsilon)
        return cls(scale, beta - mean * scale)


class LayerNormalization(NamedTuple):
    """Its arrays are (channels,), or (channels, rows, columns) if it is over the whole image."""

    scale: Floats
    shift: Floats
    epsilon: float


def prelu(slopes: Array) -> Activation:
    """Return a ReLU with these slopes below zero: one for all, for each channel, or for each output."""
    values = tuple(slopes.astype(np.float32).ravel().tolist())
    return Activation("relu", values[0]) if len(values) == 1 else Activation("relu", slopes=values)


Step = Activation | Pooling | Normalization | LayerNormalization  # what may come between two weighted layers


@dataclass(frozen=True, eq=False)
class Stage:
    """A stored layer with weights: a convolution, (out, in, h, w), or a dense layer, (out, in).

    A stride or padding of None is one that the file does not state.
    """

    name: str
    weight: Floats
    bias: Floats
    activation: Activation = LINEAR
    stride: Pair | None = None
    padding: Padding | Literal["same"] | None = None
    pooling: Pooling | None = None
    norm: LayerNormalization | None = None  # before the activation
    is_normalization: bool = False  # it is not in the file, but carries a normalization after an activation
    steps: tuple[Step, ...] = ()  # what follows it in a file without an architecture, until it is chained

    @classmethod
    def of(cls, name: str, weight: Array, bias: Array | None = None) -> "Stage":
        if weight.ndim not in (2, 4) or not weight.size:
            raise unsupported(name, f"a layer with weights of shape {weight.shape}")
        bias = np.zeros(len(weight), weight.dtype) if bias is None else bias
        if bias.shape != weight.shape[:1]:
            raise InputError(f"layer {name!r} has {len(weight)} units, but biases of shape {bias.shape}")
        if weight.dtype.kind != "f" or bias.dtype.kind != "f":
            raise unsupported(name, f"a layer with weights of type {weight.dtype}")
        return cls(name, weight, bias)

    @property
    def is_convolution(self) -> bool:
        return self.weight.ndim == 4

    @property
    def units(self) -> int:
        return int(self.weight.shape[0])

    @property
    def inputs(self) -> int:
        return int(self.weight.shape[1])

    @property
    def is_plain_sum(self) -> bool:
        """Whether nothing follows its weights and biases yet."""
        return self.activation == LINEAR and not self.pooling and not self.norm

    @property
    def layer_norm(self) -> LayerNorm | None:
        return LayerNorm(self.norm.epsilon, whole_image=self.norm.scale.ndim == 3) if self.norm else None

    @property
    def kernel(self) -> Pair:
        return self.weight.shape[2], self.weight.shape[3]


@dataclass
class StoredNetwork:
    """The network that a reader found in a file, in the file's own layout.

    `findings` has a `head` of q-values, policy or dueling. A dueling head has a `dueling` finding too, and
    either a value stream or, as in keras-rl, V in its last layer's first output. Several outputs for each
    action have a `distribution` finding.
    """

    chain: tuple[Stage, ...]  # from the input to the layer that ranks the actions
    findings: dict[str, Finding]
    value_stream: tuple[Stage, ...] = ()
    fork: int = 0  # how many stages of the chain feed the value stream too
    input_shape: tuple[int, int, int] | None = None  # frames, height, width
    input_scale: float = 1.0  # by the file's own layers
    input_shift: float = 0.0  # added to the scaled pixels
    producer: str = ""
    # How the framework pads for `same`, if it has that mode.
    same: Literal["tensorflow", "theano", "pytorch"] | None = None
    game_settings: dict[str, Any] = field(default_factory=dict)  # the library's usual preprocessing

    def found(self, **findings: Finding) -> "StoredNetwork":
        self.findings |= findings
        return self


class NoChainError(InputError):
    """The network may be sound, but it is no chain of our layers."""


def unsupported(name: str, what: str) -> NoChainError:
    return NoChainError(f"layer {name!r} is {what}, which is not supported")
