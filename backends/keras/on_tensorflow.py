"""The compiled step on TensorFlow."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from nature_dqn.settings import SolverSettings

from .framework import Function, Tensor, Variables


class Framework:
    def __init__(self, settings: SolverSettings) -> None:
        with suppress(RuntimeError):  # the first use of TensorFlow in a process fixes its threads
            tf.config.threading.set_intra_op_parallelism_threads(settings.thread_count)
            tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.config.experimental.enable_tensor_float_32_execution(False)
        self._gpus = tf.config.get_visible_devices("GPU")
        if self._gpus:
            tf.config.experimental.enable_op_determinism()
        tf.config.list_logical_devices()  # starts the devices now, while their messages are hidden

    def compile(self, function: Function, reads: Variables, writes: Variables = ()) -> Function:
        # XLA fuses the optimizer's many passes over the weights into one, but convolves slower than oneDNN.
        if writes:
            fused: Function = tf.function(function, autograph=False, jit_compile=True)
            return fused

        @cache
        def traced(*kinds: tuple[tuple[int, ...], Any]) -> Any:
            specs = [tf.TensorSpec((None, *shape), dtype) for shape, dtype in kinds]  # any batch size
            return tf.function(function, autograph=False).get_concrete_function(*specs)

        def call(*arrays: Any) -> Any:
            return traced(*((array.shape[1:], array.dtype) for array in arrays))(*map(tf.constant, arrays))

        return call

    def differentiate(
        self, measure: Callable[[], tuple[Tensor, Tensor]], model: keras.Model
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        with tf.GradientTape() as tape:
            loss, errors = measure()
        return loss, errors, tape.gradient(loss, model.trainable_weights)

    def platform(self) -> dict[str, str]:
        details = tf.config.experimental.get_device_details(self._gpus[0]) if self._gpus else {}
        return {
            "framework": f"tensorflow {tf.__version__}",
            "device": details.get("device_name", "gpu" if self._gpus else "cpu"),
            "threads": str(tf.config.threading.get_intra_op_parallelism_threads()),
        }
