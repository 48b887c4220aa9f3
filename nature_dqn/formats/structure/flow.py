"""Following the frames through a stored architecture, layer by layer, without computing anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import NO_PADDING, SMOOTH, Activation, Padding

from .stored import LINEAR, LayerNormalization, NoChainError, Normalization, Pooling, Stage, Step, unsupported

MOST_NORMALIZED_CHANNELS = 4096


@dataclass(frozen=True, eq=False)
class Flow:
    """One of a model's inputs, and all that has been done to it. Each method takes the layer's name."""

    shape: tuple[int, ...] | None = None  # the input's, without the batch
    source: object = field(default_factory=object)  # the same in all that flows from one input
    # The present order of the input's axes. The first weighted layer shows which is c, h and w.
    axes: str = "012"
    flat: bool = False
    scale: float = 1.0
    shift: float = 0.0
    padding: Padding = NO_PADDING  # waiting for the next convolution
    normalization: Normalization | None = None  # waiting for the next dense layer
    stages: tuple[Stage, ...] = ()
    input_shape: tuple[int, int, int] | None = None
    is_normalized: bool = False  # a batch normalization was passed
    softmax: bool = False
    fault: InputError | None = None  # matters only if this input is the frames, not a target or a mask

    def through(self, name: str, what: str) -> "Flow":
        """Pass a layer that is not supported."""
        if self.stages:
            raise unsupported(name, what)
        return replace(self, fault=self.fault or unsupported(name, what))

    def rescaled(self, name: str, scale: float, shift: float = 0.0) -> "Flow":
        if (scale, shift) == (1, 0):
            return self
        if self.stages or (shift and self.padding != NO_PADDING):
            return self.through(name, "a scaling of something other than the pixels")
        return replace(self, scale=self.scale * scale, shift=self.shift * scale + shift)

    def permuted(self, name: str, order: Sequence[int]) -> "Flow":
        if self.flat or sorted(order) != [0, 1, 2] or self.padding != NO_PADDING:
            return self.through(name, "a permutation of something other than an image")
        return replace(self, axes="".join(self.axes[axis] for axis in order))

    def flattened(self) -> "Flow":
        return replace(self, flat=True)

    def reshaped(self, name: str, shape: Sequence[int]) -> "Flow":
        if sum(side != 1 for side in shape) <= 1:
            return self.flattened()
        if self.stages or len(shape) != 3 or min(shape) < 1 or self.axes != "012" or not self._holds(shape):
            return self.through(name, f"a reshape to {tuple(shape)}")
        return replace(self, shape=tuple(shape), flat=False)

    def _holds(self, shape: Sequence[int]) -> bool:
        """Whether the input is that image already, or a vector of its size."""
        if self.shape is None:
            return True
        sides = [side for side in self.shape if side != 1]
        return sides in ([side for side in shape if side != 1], [math.prod(shape)])

    def padded(self, name: str, padding: Padding) -> "Flow":
        if self.flat or self.padding != NO_PADDING:
            return self.through(name, "a padding that no convolution follows")
        return replace(self, padding=padding)

    def then(self, name: str, step: Step) -> "Flow":
        """Pass an activation, a max pooling or a normalization."""
        if isinstance(step, Activation) and step == LINEAR:
            return self
        if self.normalization and isinstance(step, Normalization):  # as Caffe's BatchNorm and Scale
            scale, shift = self.normalization
            return replace(
                self, normalization=Normalization(scale * step.scale, shift * step.scale + step.shift)
            )
        if self.softmax or self.normalization or self.padding != NO_PADDING:
            return self.through(
                name, "a layer directly after a softmax, a padding or a normalized activation"
            )
        if isinstance(step, Normalization):
            return replace(self, is_normalized=True)._normalized(name, step)
        if isinstance(step, LayerNormalization):
            return self._layer_normalized(name, step)
        last = self.stages[-1] if self.stages else None
        if isinstance(step, Pooling):
            if not last or self.flat or last.pooling:
                return self.through(name, "a max pooling that follows no convolution")
            return self._with_last(pooling=_turned(step) if self._is_transposed else step)
        if step.slopes and last and len(step.slopes) != last.units and (last.pooling or self.flat):
            return self.through(name, "a PReLU with a slope for each output of a pooling or flattening")
        # An activation that rises may as well come before a max pooling.
        if last and (last.activation == LINEAR or last.activation == step == Activation("relu")):
            if min((step.leak, *step.slopes)) < 0 and last.pooling:
                raise unsupported(name, "an activation with a negative slope after a max pooling")
            return self._with_last(activation=step._replace(leak=float(f"{step.leak:.7g}")))
        if last and last.activation == Activation("relu") and step.name in ("relu", "elu"):
            return self  # nothing is below zero any more
        return self.through(name, f"an activation ({step}) that follows no weighted layer")

    def activated(self, name: str, activation: object) -> "Flow":
        """Pass an activation that goes by Keras's name for it."""
        if activation in ("softmax", "log_softmax") and self.stages:
            return replace(self, softmax=True)
        # Keras's leaky_relu has the slope 0.2.
        if activation in (None, "linear", "relu", "leaky_relu", *SMOOTH):
            return self.then(name, Activation.parse(str(activation or "linear").replace("_relu", "0.2")))
        return self.through(name, f"a {activation!r} activation")

    @property
    def is_image(self) -> bool:
        return not self.flat and (bool(self.stages) or self.shape is None or len(self.shape) == 3)

    @property
    def _is_transposed(self) -> bool:
        return self.axes.index("w") < self.axes.index("h")

    def _normalized(self, name: str, step: Normalization) -> "Flow":
        """Fold it into the layer before, or the dense layer after.

        If neither is exact, it becomes a layer.
        """
        last, (scale, shift) = self.stages[-1] if self.stages else None, step
        if last and last.is_plain_sum and len(scale) == last.units:
            weight = np.einsum("o...,o->o...", last.weight, scale)
            return self._with_last(weight=weight, bias=last.bias * scale + shift)
        if not self.is_image:
            return replace(self, normalization=step)
        if len(scale) > MOST_NORMALIZED_CHANNELS:
            raise unsupported(name, f"a normalization of over {MOST_NORMALIZED_CHANNELS} channels")
        diagonal = np.diag(scale)[:, :, None, None]
        return self._with(
            Stage(name, diagonal, shift, stride=(1, 1), padding=NO_PADDING, is_normalization=True)
        )

    def _layer_normalized(self, name: str, step: LayerNormalization) -> "Flow":
        """It joins the layer before. After an activation or on the input, it gets a layer of its own."""
        last = self.stages[-1] if self.stages else None
        channels = len(step.scale)
        is_over_flat_image = self.flat and last is not None and last.is_convolution
        if is_over_flat_image or (last is None and (self.shape is None or len(self.shape) != 1)):
            return self.through(name, "a layer normalization of the frames, or of a flattened image")
        if (last and channels != last.units) or step.scale.ndim not in ((1, 3) if self.is_image else (1,)):
            return self.through(name, "a layer normalization over something other than the channels or all")
        if last and last.is_plain_sum:
            return self._with_last(norm=step)
        if channels > MOST_NORMALIZED_CHANNELS:
            raise unsupported(name, f"a normalization of over {MOST_NORMALIZED_CHANNELS} channels")
        identity = Stage(name, np.eye(channels), np.zeros(channels), norm=step, is_normalization=True)
        if not self.is_image:
            return self.connected(identity)
        weight = identity.weight[:, :, None, None]
        return self._with(replace(identity, weight=weight, stride=(1, 1), padding=NO_PADDING))

    def in_our_order(self, array: Array) -> Array:
        """Return an array that is laid out like the present image as (channels, rows, columns)."""
        return np.asarray(np.einsum(f"{self.axes}->chw", array))

    def convolved(self, stage: Stage, channels_first: bool = True) -> "Flow":
        if not stage.is_convolution or self.flat:
            raise unsupported(stage.name, "a convolution of something other than an image")
        flow = self.with_channels_at(stage.name, 0 if channels_first else 2)
        if self.padding != NO_PADDING:
            if stage.padding != NO_PADDING:
                raise unsupported(stage.name, "a padded convolution after a padding layer")
            stage = replace(stage, padding=self.padding)
        if flow._is_transposed:
            stage = _transposed(stage)
        return replace(flow, padding=NO_PADDING)._with(stage)

    def connected(self, stage: Stage) -> "Flow":
        sides = [side for side in self.shape or () if side != 1]
        is_vector = not self.stages and len(sides) <= 1
        if stage.is_convolution or not (self.flat or is_vector) or self.padding != NO_PADDING:
            raise unsupported(stage.name, "a dense layer on an image that is padded, or not flattened")
        if self.normalization:
            scale, shift = self.normalization
            if len(scale) != stage.inputs:
                raise InputError(f"layer {stage.name!r} does not fit the batch normalization before it")
            stage = replace(stage, weight=stage.weight * scale, bias=stage.bias + stage.weight @ shift)
        flow = replace(self, flat=True, normalization=None)
        if self.stages:
            return flow._with(stage)
        if is_vector:  # its length is the layer's
            return replace(flow, shape=None)._labelled(0)._with(stage)
        shape = self.shape or ()
        if len(shape) == 2:  # a window of vectors, as in keras-rl
            return replace(flow, shape=(shape[0], 1, shape[1]))._labelled(0)._with(stage)
        # Without a convolution to tell, the frames are the shorter of the outer axes.
        return flow._labelled(self.axes.index("2" if shape[-1] < shape[0] else "0"))._with(stage)

    def with_channels_at(self, name: str, position: int) -> "Flow":
        """Note which axis a layer takes for the channels, and refuse it if an earlier one took another."""
        flow = self._labelled(position)
        if flow.axes[position] != "c":
            raise unsupported(name, "a layer that takes the rows or columns of its image for the channels")
        return flow

    def _labelled(self, channel_position: int) -> "Flow":
        if self.fault:
            raise self.fault
        if "c" in self.axes:
            return self
        if self.shape is not None and len(self.shape) != 3:
            raise NoChainError(
                f"its input has shape {self.shape}, which is neither a vector nor a stack of grey frames"
            )
        channel = self.axes[channel_position]
        order = channel + "012".replace(channel, "")
        axes = self.axes.translate(str.maketrans(order, "chw"))
        if self.shape is None:
            return replace(self, axes=axes)
        frames, height, width = (self.shape[int(axis)] for axis in order)
        return replace(self, axes=axes, input_shape=(frames, height, width))

    def _with(self, stage: Stage) -> "Flow":
        if self.softmax:
            raise unsupported(stage.name, "a weighted layer after a softmax")
        return replace(self, stages=(*self.stages, stage))

    def _with_last(self, **changes: Any) -> "Flow":
        return replace(self, stages=(*self.stages[:-1], replace(self.stages[-1], **changes)))


def _turned(pooling: Pooling) -> Pooling:
    (tall, wide), (down, across), padding, _ = pooling
    padding = (padding[1], padding[0]) if isinstance(padding, tuple) else padding
    return pooling._replace(kernel=(wide, tall), stride=(across, down), padding=padding)


def _transposed(stage: Stage) -> Stage:
    stride = stage.stride and (stage.stride[1], stage.stride[0])
    padding = (stage.padding[1], stage.padding[0]) if isinstance(stage.padding, tuple) else stage.padding
    return replace(stage, weight=stage.weight.swapaxes(2, 3), stride=stride, padding=padding)
