"""What Keras leaves to the framework under it: compiling a function, and differentiating one."""

from collections.abc import Callable, Sequence
from importlib import import_module
from threading import RLock
from typing import Any, Protocol

import keras

from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError
from nature_dqn.settings import SolverSettings

Tensor = Any
Variables = Sequence[keras.Variable]
Function = Callable[..., Any]


# Held while a function is traced. Keras keeps notes on a layer during a call, which two threads would mix up.
TRACING = RLock()


class Framework(Protocol):
    doubles_single_state: bool  # whether a batch of two is convolved much sooner than a batch of one

    def __init__(self, settings: SolverSettings) -> None: ...

    def compile(
        self, function: Function, reads: Variables, writes: Variables = (), any_batch: bool = False
    ) -> Function:
        """Compile a function of arrays that uses these variables.

        With `any_batch`, the function does not need to know the length of the arrays' first axis.
        """

    def update_step(self, optimizer: keras.Optimizer, weights: Variables) -> Function:
        """Return the optimizer's `update_step`, or a quicker kernel for the same rule."""

    def value_and_gradient(self, function: Function, values: list[Tensor]) -> tuple[Any, list[Tensor]]:
        """Return the pair that `function(values)` gives, and the gradient of its first part."""

    def platform(self) -> dict[str, str]: ...


def start_framework(settings: SolverSettings) -> Framework:
    name = keras.backend.backend()
    if name not in ("tensorflow", "jax"):
        raise InputError(f"KERAS_BACKEND must be tensorflow or jax, not {name}")
    with silenced():
        framework: Framework = import_module(f"{__package__}.on_{name}").Framework(settings)
    return framework
