"""Input size, strides and padding: as the file states them, or else the usual ones that fit."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, contradiction, spelled
from nature_dqn.network.architecture import Convolution, MaxPooling, Padding, Pair, Shape, same_padding

from .stored import Finding, Pooling, Stage, Status, StoredNetwork

# A fit at one of the first three sizes can be trusted. The fourth is common enough to put that in doubt.
USUAL_SIZES = (84, 84), (80, 80), (105, 80), (64, 64)
RARER_SIZES = (110, 84), (96, 96), (42, 42), (128, 128), (210, 160)
USUAL_KERNELS = (8, 8), (4, 4), (3, 3)
USUAL_STRIDES = 4, 2, 1  # and 1 from there on
LARGEST_SIDE = 4096
LARGEST_GUESSED_STRIDE = 5
MOST_TRIED = 1000  # lists of strides, or of paddings
Choice = Padding | int | str  # a number of zeros all round, or "same"
MODES: tuple[Choice, ...] = 0, "same"


class Geometry(NamedTuple):
    """One way to lay a file's convolutions over an input."""

    input_shape: tuple[int, int, int]
    convolutions: tuple[Convolution, ...]
    findings: dict[str, Finding]

    @property
    def is_vector(self) -> bool:
        return self.input_shape[1] == 1 and not self.convolutions


Geometries = dict[str, Geometry]  # each under the flags that choose it, the likeliest first


def fit(network: StoredNetwork, hints: Hints) -> tuple[Geometries, bool]:
    """Return the geometries that fit the first dense layer, and whether the first can be trusted.

    Many fit by chance. So one is trusted only if it is the usual design, or the only one at a known size.
    """
    if not network.chain[0].is_convolution:
        sizes, status = _sizes(network, hints)
        return {"": _without_convolutions(network.chain[0].inputs, sizes[0], status)}, True
    search = _Search(network, hints)
    usual = search.fitting(search.sizes, search.strides, search.uniform_paddings())
    if len(usual) == 1 and search.is_usual_size(next(iter(usual.values())).input_shape[1:]):
        return usual, True
    is_size_known = search.size_status != "assumed"
    sizes = search.sizes if is_size_known else (*USUAL_SIZES, *RARER_SIZES)
    found = search.fitting(sizes, search.strides, search.uniform_paddings())
    if not usual:
        found = search.fitting(sizes[:1], search.strides, search.mixed_paddings()) | found
    if search.stride_status == "assumed" and not (found and search.has_usual_kernels):
        found |= search.fitting(sizes, _possible_strides(search.own), search.uniform_paddings())
    if not found:
        raise search.misfit()
    ranked = sorted(found, key=lambda flags: _oddness(found[flags], sizes))
    return {flags: found[flags] for flags in ranked}, is_size_known and len(found) == 1


class _Search:
    """What is known or usual of a network's size, strides and paddings, and trying them out."""

    def __init__(self, network: StoredNetwork, hints: Hints) -> None:
        self.same = network.same
        self.stages = [stage for stage in network.chain if stage.is_convolution]
        self.own = [stage for stage in self.stages if not stage.is_normalization]
        self.features = network.chain[len(self.stages)].inputs
        self.channels = self.stages[0].inputs
        self.sizes, self.size_status = _sizes(network, hints)
        if network.input_shape and network.input_shape[0] != self.channels:
            raise InputError(
                f"its input has {network.input_shape[0]} frames, but its first layer reads {self.channels}"
            )
        self.strides, self.stride_status = _strides(self.own, hints)
        self.paddings, self.padding_status = _paddings(self.own, network, hints)

    @property
    def has_usual_kernels(self) -> bool:
        return all(stage.kernel == kernel for stage, kernel in zip(self.own, USUAL_KERNELS, strict=False))

    def is_usual_size(self, size: Shape) -> bool:
        if size == self.sizes[0]:
            return True
        return size in USUAL_SIZES[:3] and (self.has_usual_kernels or self.stride_status != "assumed")

    def uniform_paddings(self) -> list[Sequence[Choice]]:
        if self.padding_status != "assumed":
            return self.mixed_paddings()
        return [[mode] * len(self.own) for mode in (MODES if self.same else (0,))]

    def mixed_paddings(self) -> list[Sequence[Choice]]:
        return list(islice(product(*self.paddings), MOST_TRIED))

    def fitting(
        self, sizes: Sequence[Pair], strides: Iterable[Sequence[Pair]], paddings: Iterable[Sequence[Choice]]
    ) -> Geometries:
        found: Geometries = {}
        seen = set()
        pool_paddings = MODES if any(stage.pooling for stage in self.stages) else MODES[:1]
        for size, steps, zeros, pool_padding in product(sizes, strides, paddings, pool_paddings):
            shape = self.channels, *size
            layers, output = _convolutions(self.stages, steps, zeros, pool_padding, shape, self.same)
            if min(output) < 1 or math.prod(output) != self.features or (shape, layers) in seen:
                continue
            seen.add((shape, layers))
            real = [layer for layer, stage in zip(layers, self.stages, strict=True) if stage in self.own]
            reason = "it fits the first dense layer" if self.padding_status == "assumed" else ""
            findings = {
                "input_size": Finding(size, self.size_status),
                "strides": Finding(list(steps), self.stride_status),
                "padding": Finding([layer.padding for layer in real], self.padding_status, reason),
            }
            found.setdefault(_flags(size, steps, zeros), Geometry(shape, layers, findings))
        return found

    def misfit(self) -> InputError:
        frames = " or ".join(f"{height}x{width}" for height, width in self.sizes)
        message = f"its first dense layer reads {self.features} values, which frames of {frames} do not give"
        if self.stride_status != "assumed":
            message += f" with strides {','.join(str(rows) for rows, _ in self.strides[0])}"
        if self.stride_status == self.size_status == "read":
            return InputError(message)
        return InputError(f"{message}. The file does not store its sizes: pass {HOW_TO_SIZE}")


HOW_TO_SIZE = (
    f"{spelled('architecture', 'FILE')}, or {spelled('input_size', 'ROWSxCOLUMNS')}, "
    f"{spelled('strides', 'A,B,...')} and, if it has max pooling, {spelled('pooling', 'A,B,...')}"
)


def _possible_strides(stages: Sequence[Stage]) -> list[Sequence[Pair]]:
    """Return all that skip no pixel, or none if they are too many to try."""
    largest = [min(*stage.kernel, LARGEST_GUESSED_STRIDE) for stage in stages]
    if math.prod(largest) > MOST_TRIED:
        return []
    return list(product(*([(step, step) for step in range(1, most + 1)] for most in largest)))


def _oddness(geometry: Geometry, sizes: Sequence[Pair]) -> tuple[float, int]:
    """Most strides are half their kernel, and some the whole. Of equals, less padding comes first."""
    oddness = sizes.index(geometry.input_shape[1:]) / 2
    for layer in geometry.convolutions:
        kernel = layer.kernel[0]
        stride = layer.stride[0]
        oddness += 0.5 if stride == kernel > 1 else abs(math.log2(stride / max(kernel // 2, 1)))
    zeros = sum(sum(pair) for layer in geometry.convolutions for pair in layer.padding)
    return oddness, zeros


def _without_convolutions(features: int, size: Pair, status: Status) -> Geometry:
    frames, left_over = divmod(features, math.prod(size))
    if not left_over:
        return Geometry((frames, *size), (), {"input_size": Finding(size, status)})
    if status != "assumed":
        raise InputError(
            f"its first layer reads {features} values, which inputs of {size[0]}x{size[1]} do not give"
        )
    return Geometry((1, 1, features), (), {"input_size": Finding((1, features), "inferred", "a vector")})


def _sizes(network: StoredNetwork, hints: Hints) -> tuple[Sequence[Pair], Status]:
    if network.input_shape is None:
        return ([hints.input_size], "given") if hints.input_size else (USUAL_SIZES, "assumed")
    size = network.input_shape[1:]
    if not all(isinstance(side, int) and 1 <= side <= LARGEST_SIDE for side in size):
        raise InputError(f"its frames measure {size}, and the limit is 1 to {LARGEST_SIDE} a side")
    if hints.input_size not in (None, size):
        raise contradiction("input_size", size)
    return [size], "read"


def _strides(stages: Sequence[Stage], hints: Hints) -> tuple[list[list[Pair]], Status]:
    stated = [stage.stride for stage in stages if stage.stride]
    given = [(stride, stride) for stride in _one_each("strides", hints.strides, stages)]
    if not all(1 <= step <= LARGEST_SIDE for stride in stated for step in stride):
        raise InputError(f"its strides are {stated}, and the limit is 1 to {LARGEST_SIDE}")
    if stated and given and stated != given:
        raise contradiction("strides", stated)
    if stated:
        return [stated], "read"
    if given:
        return [given], "given"
    usual = [(stride, stride) for stride in (USUAL_STRIDES + (1,) * len(stages))[: len(stages)]]
    skips_pixels = any(min(stage.kernel) < step for stage, (step, _) in zip(stages, usual, strict=True))
    candidates = []
    if stages[0].kernel == USUAL_KERNELS[0] and not skips_pixels:
        candidates.append(usual)
    if any(stage.pooling for stage in stages):  # pooling often takes the place of strides
        candidates.append([(1, 1)] * len(stages))
    return candidates, "assumed"


def _one_each(name: str, given: tuple[Any, ...] | None, stages: Sequence[Stage]) -> tuple[Any, ...]:
    if given and len(given) == 1 and name == "padding":
        return given * len(stages)
    if given and len(given) != len(stages):
        raise InputError(f"it has {len(stages)} convolutions, but {name} has {len(given)} values")
    return given or ()


def _paddings(
    stages: Sequence[Stage], network: StoredNetwork, hints: Hints
) -> tuple[list[Sequence[Choice]], Status]:
    """Return the paddings that each convolution may have."""
    given = _one_each("padding", hints.padding, stages)
    choices: list[Sequence[Choice]] = []
    for index, stage in enumerate(stages):
        if stage.padding is not None:
            if given and _spelled_out(given[index]) != stage.padding:
                raise contradiction("padding", [stage.padding for stage in stages])
            choices.append([stage.padding])
        elif given:
            choices.append([given[index]])
        else:
            has_modes = network.same in ("tensorflow", "theano")
            choices.append(MODES if has_modes else range(min(stage.kernel) // 2 + 1))
    if all(stage.padding is not None for stage in stages):
        return choices, "read"
    return choices, "given" if given else "assumed"


def _spelled_out(choice: Choice) -> Padding | str:
    return ((choice, choice), (choice, choice)) if isinstance(choice, int) else choice


def _convolutions(
    stages: Sequence[Stage],
    strides: Sequence[Pair],
    paddings: Sequence[Choice],
    pool_padding: Choice,
    shape: Shape,
    same: str | None,
) -> tuple[tuple[Convolution, ...], Shape]:
    """Return the layers, and the shape of their output."""
    layers = []
    chosen = zip(strides, paddings, strict=True)
    for stage in stages:
        stride, choice = ((1, 1), 0) if stage.is_normalization else next(chosen)
        before = [side // 2 for side in stage.kernel] if same == "theano" else None
        padding = _padding(stage.name, choice, shape, stage.kernel, stride, before)
        if choice == "same" and same == "pytorch":  # it pads both sides alike
            padding = (max(padding[0]),) * 2, (max(padding[1]),) * 2
        layer = Convolution(
            stage.units, stage.kernel, stride, padding, stage.activation, norm=stage.layer_norm
        )
        if stage.pooling and min(unpooled := layer.output_shape(shape)) > 0:
            layer = replace(layer, pooling=_pooling(stage.name, stage.pooling, pool_padding, unpooled, same))
        layers.append(layer)
        shape = layer.output_shape(shape)
        if min(shape) < 1:
            break
    return tuple(layers), shape


def _padding(
    name: str, choice: Choice, shape: Shape, kernel: Pair, stride: Pair, before: Sequence[int] | None
) -> Padding:
    """Theano's `same` differs from TensorFlow's in having a fixed amount `before`."""
    padding = _spelled_out(choice)
    if isinstance(padding, str):
        pairs = list(map(same_padding, shape[1:], kernel, stride))
        if before:
            pairs = [(first, max(sum(pair) - first, 0)) for first, pair in zip(before, pairs, strict=True)]
        padding = pairs[0], pairs[1]
    if not all(isinstance(zeros, int) and 0 <= zeros <= LARGEST_SIDE for pair in padding for zeros in pair):
        raise InputError(f"layer {name!r} has padding {padding}, and the limit is {LARGEST_SIDE}")
    return padding


def _pooling(name: str, stored: Pooling, unstated: Choice, shape: Shape, same: str | None) -> MaxPooling:
    kernel, stride, choice, rounds_up = stored
    if not all(isinstance(side, int) and 1 <= side <= LARGEST_SIDE for side in (*kernel, *stride)):
        raise InputError(
            f"the pooling after {name!r} measures {kernel} by {stride}: the limit is 1 to {LARGEST_SIDE}"
        )
    before = [max(side - 1 - side % 2, 0) for side in kernel] if same == "theano" else None
    pairs = list(_padding(name, choice or unstated, shape, kernel, stride, before))
    for axis, (first, last) in enumerate(pairs):
        overhang = -(shape[1 + axis] + first + last - kernel[axis]) % stride[axis]
        if rounds_up and last + overhang < kernel[axis]:  # a window must hold some of the image
            pairs[axis] = first, last + overhang
        if max(first, last) >= kernel[axis]:
            raise InputError(f"the pooling after {name!r} has more padding than window")
    return MaxPooling(kernel, stride, (pairs[0], pairs[1]))


def _flags(size: Pair, strides: Sequence[Pair], paddings: Sequence[Choice]) -> str:
    stated = not all(isinstance(choice, int | str) for choice in paddings)
    padding = "" if stated else f" --conv-padding {','.join(map(str, paddings))}"
    return f"--input-size {size[0]}x{size[1]} --strides {','.join(str(rows) for rows, _ in strides)}{padding}"
