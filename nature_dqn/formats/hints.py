"""What the user may tell us of a legacy file. Each hint is a keyword of `load_network`, and a flag."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Activation
from nature_dqn.settings.declaration import Declared, flag_name, flag_of, optional

from .distribution import Distribution


def _each(low: int, high: int, **words: int | str) -> Callable[[Any], tuple[Any, ...]]:
    """Return a parser of a list, or of text such as 4,2,1, whose items are numbers or else `words`."""

    def parse(value: Any) -> tuple[Any, ...]:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        items = re.split(r"[,\sx]+", text.strip("()[], ").lower())
        if not all(item in words or low <= int(item) <= high for item in items):
            raise ValueError
        return tuple(words[item] if item in words else int(item) for item in items)

    return parse


def _size(value: object) -> tuple[int, int]:
    sides = _each(1, 4096)(value)
    height, width = sides * 2 if len(sides) == 1 else sides
    return height, width


def _scale(value: object) -> float:
    numerator, _, denominator = str(value).partition("/")
    scale = float(numerator) / float(denominator or 1)
    if not 1e-9 <= scale <= 1e9:
        raise ValueError
    return scale


def _activations(value: object) -> tuple[Activation, ...]:
    if isinstance(value, list | tuple) and not isinstance(value, Activation):
        value = ",".join(map(str, value))
    return tuple(Activation.parse(item.strip().lower()) for item in str(value).split(","))


@dataclass(frozen=True, kw_only=True)
class Hints(Declared):
    """What a legacy weights file leaves open. None: go by the file, or else by the convention."""

    architecture: Path | None = optional(
        "The Keras JSON or YAML, or the Caffe prototxt, that goes with it.", "FILE", Path
    )
    entry: str | None = optional(
        "Which network of a checkpoint that holds several, such as best_model.", "NAME"
    )
    flatten: str | None = optional("The order in which the first dense layer reads.", choices=("chw", "hwc"))
    dueling: str | None = optional(
        "What a dueling head subtracts from the advantages.",
        choices=("avg", "max", "naive", "none"),
        flag="dueling_kind",
    )
    distribution: Distribution | None = optional(
        "The outputs of each action: C51's atoms with their lowest and highest return, or quantiles.",
        "51:-10:10|quantiles:200|none",
        Distribution.parse,
    )
    strides: tuple[int, ...] | None = optional("The stride of each convolution.", "4,2,1", _each(1, 4096))
    padding: tuple[int | str, ...] | None = optional(
        "Zeros around each convolution's input: a number, valid or same.",
        "1,0,0",
        _each(0, 64, valid=0, same="same"),
        flag="conv_padding",
    )
    pooling: tuple[int, ...] | None = optional(
        "The side of the max pooling after each convolution. 0: none.",
        "2,0,0",
        _each(0, 64),
        flag="max_pooling",
    )
    activation: tuple[Activation, ...] | None = optional(
        "The activation of all hidden layers, or of each: relu,relu,tanh.",
        "relu|leaky0.01|elu|tanh",
        _activations,
    )
    batch_norm: str | None = optional(
        "Whether a batch or layer normalization comes before or after the activation.",
        choices=("before", "after"),
    )
    input_size: tuple[int, int] | None = optional("Rows and columns of an observation.", "84x84", _size)
    input_scale: float | None = optional("The factor from bytes to the first layer's input.", "1/255", _scale)
    input_statistics: Path | None = optional(
        "What standardized its vectors: VecNormalize's .pkl, or an .npz of `mean` and `var`.",
        "FILE|none",
        Path,
    )
    frame_order: str | None = optional(
        "The order of a state's frames.", choices=("oldest-first", "newest-first")
    )
    flip: bool | None = optional(
        "Whether kernels are stored flipped, as Theano's are.",
        "true|false",
        lambda value: bool(("false", "true").index(str(value).lower())),
    )

    def refuse(self, name: str, files: str) -> None:
        """Refuse a hint that means nothing for these files."""
        if getattr(self, name) is not None:
            raise InputError(f"the hint {name} ({hint_flag(name)}) does not apply to {files}")


def hint_flag(name: str) -> str:
    return next(flag_of(flag_name(declared)) for declared in fields(Hints) if declared.name == name)


def spelled(name: str, *values: object) -> str:
    """Return how to give a hint, in Python and on the command line."""
    keywords = " or ".join(f"{name}={value!r}" for value in values)
    flags = " or ".join(f"{hint_flag(name)} {value}" for value in values)
    return f"{keywords} (flag: {flags})"


def contradiction(name: str, stated: object) -> InputError:
    return InputError(f"the file says that {name} is {stated}: leave out that hint ({hint_flag(name)})")
