"""What Keras leaves to the framework under it: compiling a function, and differentiating one."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Protocol

import keras

from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError
from nature_dqn.settings import SolverSettings

Tensor = Any
Variables = Sequence[keras.Variable]
Function = Callable[..., Any]


class Framework(Protocol):
    def __init__(self, settings: SolverSettings) -> None: ...

    def compile(self, function: Function, reads: Variables, writes: Variables = ()) -> Function:
        """Compile a function of arrays that uses these variables."""

    def update_step(self, optimizer: keras.Optimizer, weights: Variables) -> Function:
        """Return the optimizer's `update_step`, or a quicker kernel for the same rule."""

    def differentiate(
        self, measure: Callable[[], tuple[Tensor, Tensor]], model: keras.Model
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Return both results of `measure`, and the first one's gradient by the model's trainable weights."""

    def platform(self) -> dict[str, str]: ...


def start_framework(settings: SolverSettings) -> Framework:
    name = keras.backend.backend()
    if name not in ("tensorflow", "jax"):
        raise InputError(f"KERAS_BACKEND must be tensorflow or jax, not {name}")
    with silenced():
        framework: Framework = import_module(f"{__package__}.on_{name}").Framework(settings)
    return framework
