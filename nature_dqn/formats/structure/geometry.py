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

USUAL_SIZES = (84, 84), (80, 80), (105, 80), (64, 64)
USUAL_STRIDES = 4, 2, 1  # and 1 from there on
LARGEST_SIDE = 4096
MOST_TRIED = 5000
Choice = Padding | int | str  # a number of zeros all round, or "same"
MODES: tuple[Choice, ...] = 0, "same"


class Geometry(NamedTuple):
    """One way to lay a file's convolutions over an input."""

    input_shape: tuple[int, int, int]
    convolutions: tuple[Convolution, ...]
    findings: dict[str, Finding]


def fit(network: StoredNetwork, hints: Hints) -> dict[str, Geometry]:
    """Return the geometries that fit equally well, each under the flags that choose it."""
    stages = [stage for stage in network.chain if stage.is_convolution]
    features = network.chain[len(stages)].inputs
    sizes, size_status = _sizes(network, hints)
    if not stages:
        return {"": _without_convolutions(features, sizes[0], size_status)}
    if network.input_shape and network.input_shape[0] != (frames := stages[0].inputs):
        raise InputError(f"its input has {network.input_shape[0]} frames, but its first layer reads {frames}")
    own = [stage for stage in stages if not stage.is_normalization]
    strides, stride_status = _strides(own, hints)
    if stride_status == "assumed" and not _covers(own, strides[-1]):
        sizes = sizes[:1]  # such kernels are no DQN's, so a fit at another size would be chance
    choices, padding_status = _paddings(own, network, hints)

    def fitting(sizes: Sequence[Pair], paddings: Iterable[Sequence[Choice]], why: str) -> dict[str, Geometry]:
        found: dict[str, Geometry] = {}
        for size, steps, zeros, pool_padding in product(sizes, strides, paddings, MODES):
            shape = stages[0].inputs, *size
            layers, output = _convolutions(stages, steps, zeros, pool_padding, shape, network.same)
            is_new = all((shape, layers) != other[:2] for other in found.values())
            if min(output) > 0 and math.prod(output) == features and is_new:
                real = [layer for layer, stage in zip(layers, stages, strict=True) if stage in own]
                findings = {
                    "input_size": Finding(size, size_status),
                    "strides": Finding(list(steps), stride_status),
                    "padding": Finding([layer.padding for layer in real], padding_status, why),
                }
                found.setdefault(_flags(size, steps, zeros), Geometry(shape, layers, findings))
        return found

    if padding_status != "assumed":
        found = fitting(sizes, product(*choices), "")
    else:
        uniform = [[mode] * len(own) for mode in (MODES if network.same else (0,))]
        found = fitting(sizes, uniform, "one mode throughout fits the first dense layer")
        found = found or fitting(
            sizes[:1], islice(product(*choices), MOST_TRIED), "it fits the first dense layer"
        )
        if found and not network.same:  # Caffe's and Chainer's paddings are numbers, so many always fit
            least = min(found, key=lambda flags: _zeros(found[flags]))
            return {least: found[least]}
    if not found:
        raise _misfit(stages[0], features, sizes, strides[0], stride_status == size_status == "read")
    return found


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
    if stated or given:
        return ([stated], "read") if stated else ([given], "given")
    usual = [(stride, stride) for stride in (USUAL_STRIDES + (1,) * len(stages))[: len(stages)]]
    if any(stage.pooling for stage in stages):  # pooling often takes the place of strides
        return [usual] * _covers(stages, usual) + [[(1, 1)] * len(stages)], "assumed"
    return [usual], "assumed"


def _covers(stages: Sequence[Stage], strides: Sequence[Pair]) -> bool:
    """Whether these strides skip no pixel."""
    return all(min(stage.kernel) >= stride[0] for stage, stride in zip(stages, strides, strict=True))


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
    is_stated = all(stage.padding is not None for stage in stages)
    return choices, "read" if is_stated else "given" if given else "assumed"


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
    layers, chosen = [], zip(strides, paddings, strict=True)
    for stage in stages:
        stride, choice = ((1, 1), 0) if stage.is_normalization else next(chosen)
        before = [side // 2 for side in stage.kernel] if same == "theano" else None
        padding = _padding(stage.name, choice, shape, stage.kernel, stride, before)
        if choice == "same" and same == "pytorch":  # it pads both sides alike
            padding = (max(padding[0]),) * 2, (max(padding[1]),) * 2
        layer = Convolution(stage.units, stage.kernel, stride, padding, activation=stage.activation)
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


def _zeros(geometry: Geometry) -> int:
    return sum(sum(pair) for layer in geometry.convolutions for pair in layer.padding)


def _flags(size: Pair, strides: Sequence[Pair], paddings: Sequence[Choice]) -> str:
    stated = not all(isinstance(choice, int | str) for choice in paddings)
    padding = "" if stated else f" --conv-padding {','.join(map(str, paddings))}"
    return f"--input-size {size[0]}x{size[1]} --strides {','.join(str(rows) for rows, _ in strides)}{padding}"


def _misfit(
    first: Stage, features: int, sizes: Sequence[Pair], strides: Sequence[Pair], stated: bool
) -> InputError:
    frames = " or ".join(f"{height}x{width}" for height, width in sizes)
    steps = ",".join(str(rows) for rows, _ in strides)
    message = (
        f"its first dense layer reads {features} values, which frames of {frames} and strides {steps} do "
        "not give"
    )
    if stated:
        return InputError(message)
    colour = " Its 3 input channels may be colours, which are not supported." * (first.inputs == 3)
    return InputError(
        f"{message}.{colour} The file does not store its sizes: pass {spelled('architecture', 'FILE')}, or "
        f"{spelled('input_size', 'ROWSxCOLUMNS')}, {spelled('strides', 'A,B,...')} and, if it has max "
        f"pooling, {spelled('pooling', 'A,B,...')}"
    )
