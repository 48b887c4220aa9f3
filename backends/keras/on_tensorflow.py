"""The compiled step on TensorFlow."""

import os
import platform
from contextlib import suppress
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from nature_dqn.machine.compiling import TARGET_FEATURES
from nature_dqn.settings import SolverSettings

from .framework import TRACING, Function, Tensor, Variables


def convolves_one_state_slowly() -> bool:
    """On x86 without AVX-512, oneDNN convolves a batch of one 100 times slower than a batch of two."""
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    uses_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "0") != "0"
    return is_x86 and uses_onednn and "+avx512f" not in TARGET_FEATURES


class Framework:
    def __init__(self, settings: SolverSettings) -> None:
        # Each operation is split over the cores, and a second one beside it fills the gaps.
        with suppress(RuntimeError):  # the first use of TensorFlow in a process fixes its threads
            tf.config.threading.set_intra_op_parallelism_threads(settings.thread_count)
            tf.config.threading.set_inter_op_parallelism_threads(min(settings.thread_count, 2))
        tf.config.experimental.enable_tensor_float_32_execution(False)
        self._gpus = tf.config.get_visible_devices("GPU")
        if self._gpus:
            tf.config.experimental.enable_op_determinism()
        tf.config.list_logical_devices()  # starts the devices now, while their messages are hidden
        self.doubles_single_state = not self._gpus and convolves_one_state_slowly()

    def compile(
        self, function: Function, reads: Variables, writes: Variables = (), any_batch: bool = False
    ) -> Function:
        @cache
        def traced(*kinds: tuple[tuple[int | None, ...], Any]) -> Any:
            specs = [tf.TensorSpec(shape, dtype) for shape, dtype in kinds]
            with TRACING:
                return tf.function(function, autograph=False).get_concrete_function(*specs)

        def call(*arrays: Any) -> Any:
            shapes = [array.shape for array in arrays]
            if any_batch and len(arrays[0]) > 1:  # one graph serves all such batches
                shapes = [(None, *shape[1:]) for shape in shapes]
            kinds = [(tuple(shape), array.dtype) for shape, array in zip(shapes, arrays, strict=True)]
            return traced(*kinds)(*map(tf.convert_to_tensor, arrays))

        return call

    def update_step(self, optimizer: keras.Optimizer, weights: Variables) -> Function:
        if not getattr(optimizer, "centered", False):
            step: Function = optimizer.update_step
            return step
        # TensorFlow has the 2015 rule as one kernel, which passes over the weights 4 times, not 14.
        means = optimizer.averages["mean"]
        squares = optimizer.averages["square"]
        slots = {
            id(weight): [v.handle for v in (weight.value, mean.value, square.value)]
            for weight, mean, square in zip(weights, means, squares, strict=True)
        }
        scratch = {id(weight): tf.Variable(tf.zeros_like(weight)) for weight in weights}

        def fused(gradient: Tensor, weight: keras.Variable, rate: Tensor) -> None:
            var, mg, ms = slots[id(weight)]
            tf.raw_ops.ResourceApplyCenteredRMSProp(
                var=var, mg=mg, ms=ms, mom=scratch[id(weight)].handle, grad=gradient,
                lr=rate, rho=optimizer.rho, momentum=0.0, epsilon=optimizer.epsilon,
            )  # fmt: skip

        return fused

    def value_and_gradient(self, function: Function, values: list[Tensor]) -> tuple[Any, list[Tensor]]:
        with tf.GradientTape() as tape:
            result = function(values)
        gradients = tape.gradient(result[0], values, unconnected_gradients="zero")
        return result, [tf.convert_to_tensor(gradient) for gradient in gradients]  # an embedding's is sparse

    def platform(self) -> dict[str, str]:
        details = tf.config.experimental.get_device_details(self._gpus[0]) if self._gpus else {}
        return {
            "framework": f"tensorflow {tf.__version__}",
            "device": details.get("device_name", "gpu" if self._gpus else "cpu"),
            "threads per operation": str(tf.config.threading.get_intra_op_parallelism_threads()),
            "oneDNN": os.environ.get("TF_ENABLE_ONEDNN_OPTS", "default"),
        }
