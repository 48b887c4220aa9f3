"""The compiled step on JAX, whose functions are pure: the variables' values go in and come out."""

import os
from typing import Any

import jax
import keras

from nature_dqn.errors import InputError
from nature_dqn.settings import SolverSettings

from .framework import TRACING, Function, Tensor, Variables


class Framework:
    doubles_single_state = False

    def __init__(self, settings: SolverSettings) -> None:
        if settings.float64:
            raise InputError("float64 needs KERAS_BACKEND=tensorflow: on JAX, Keras rounds to float32")
        self._threads = os.environ.setdefault("PJRT_NPROC", str(settings.thread_count))  # read once, by XLA
        self._device = jax.devices()[0]

    def compile(
        self, function: Function, reads: Variables, writes: Variables = (), any_batch: bool = False
    ) -> Function:
        def pure(written: list[Tensor], read: list[Tensor], *arrays: Any) -> tuple[list[Tensor], Any]:
            values = zip([*writes, *reads], written + read, strict=True)
            scope = keras.StatelessScope(values, initialize_variables=False)
            with TRACING, scope, jax.default_matmul_precision("highest"):  # no TF32
                result = function(*arrays)
                return [variable.value for variable in writes], result

        options = {"xla_gpu_deterministic_ops": True} if self._device.platform == "gpu" else None
        compiled = jax.jit(pure, donate_argnums=0, compiler_options=options)

        def call(*arrays: Any) -> Any:
            written, result = compiled([v.value for v in writes], [v.value for v in reads], *arrays)
            for variable, value in zip(writes, written, strict=True):
                variable.assign(value)
            return result

        return call

    def update_step(self, optimizer: keras.Optimizer, weights: Variables) -> Function:
        step: Function = optimizer.update_step  # XLA fuses it
        return step

    def value_and_gradient(self, function: Function, values: list[Tensor]) -> tuple[Any, list[Tensor]]:
        result, gradients = jax.value_and_grad(function, has_aux=True)(values)
        return result, gradients

    def platform(self) -> dict[str, str]:
        return {
            "framework": f"jax {jax.__version__}",
            "device": self._device.device_kind,
            "threads": self._threads,
        }
