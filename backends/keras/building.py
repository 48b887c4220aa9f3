"""Builds the user's model, from their function or from a config, apart from the program's own state."""

import json
import math
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import keras
import numpy as np

from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError, printable
from nature_dqn.network.architecture import Shape
from nature_dqn.network.catalogue import MOST_WEIGHTS
from nature_dqn.network.own import Builder, OwnArchitecture

from .stock import foreign_part

T = TypeVar("T")


def isolated(work: Callable[[], T], seed: int = 0) -> T:
    """Do work that makes layers, so that its result depends on the seed and not on what came before.

    Keras seeds its layers from Python's generator, so that is seeded and put back. It keeps the counters
    behind names such as dense_3, and its own generator, for each thread, so the work gets a new thread.
    """
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002  The user's function may use the global generator
    try:
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def model_input_shape(input_shape: tuple[int, int, int], vectors: bool) -> Shape:
    channels, height, width = input_shape
    return (channels * height * width,) if vectors else (height, width, channels)


def from_function(function: Builder, shape: Shape, actions: int, seed: int = 0) -> keras.Model:
    def build() -> keras.Model:
        model = function(shape, actions)
        if not isinstance(model, keras.Model):
            raise InputError(f"the network's function must return a keras.Model, not {type(model).__name__}")
        _call_once(model, shape)
        return model

    return isolated(build, seed)


def from_config(config: Any) -> keras.Model:
    """Build a parsed config of Keras 2 or 3, or refuse it. No code runs but Keras's."""
    if not isinstance(config, dict) or config.get("class_name") not in ("Functional", "Model", "Sequential"):
        raise InputError("the config is not that of a functional or a Sequential model")
    config = without_compilation(config)
    if part := foreign_part(config):
        raise InputError(f"the model has {part}, which holds code, names a file or is not part of Keras")

    def build() -> keras.Model:
        copy = json.loads(json.dumps(config))  # Keras changes the config that it is given
        if "module" in config:
            return keras.saving.deserialize_keras_object(copy, safe_mode=True)
        return _from_keras_2(copy)

    def size() -> int:
        with keras.StatelessScope(initialize_variables=False):  # takes no memory for the weights
            return sum(math.prod(variable.shape) for variable in build().variables)

    try:
        with silenced():  # even on JAX, Keras imports TensorFlow for this
            check_size(isolated(size))
            return isolated(build)
    except InputError:
        raise
    except Exception as error:  # the config may come from a damaged file
        raise InputError(f"Keras cannot build the model: {printable(error)[:300]}") from error


def _from_keras_2(config: dict[str, Any]) -> keras.Model:
    """Keras 2 wrote no modules, and only a model's own `from_config` reads such layers."""
    inner = config["config"]
    if config["class_name"] != "Sequential":
        return keras.Model.from_config(inner)
    if isinstance(inner, list):  # before Keras 2.2.3
        inner = {"layers": inner}
    # Keras 3 misreads an input shape that is given on any layer but an InputLayer.
    first = inner["layers"][0]
    if first["class_name"] != "InputLayer" and "batch_input_shape" in first["config"]:
        shape = first["config"]["batch_input_shape"]
        inner["layers"].insert(0, {"class_name": "InputLayer", "config": {"batch_input_shape": shape}})
    for layer in inner["layers"][1:]:
        layer["config"].pop("batch_input_shape", None)
    return keras.Sequential.from_config(inner)


def rebuilt(architecture: OwnArchitecture) -> keras.Model:
    """Return a new model of this architecture. Its weights are still to be set."""
    shape = model_input_shape(architecture.input_shape, architecture.vectors)
    if architecture.config is not None:
        model = from_config(json.loads(architecture.config))
        isolated(lambda: _call_once(model, shape))
        return model
    if architecture.function is None:
        raise InputError(
            f"the network needs the code of {printable(architecture.builder)}, which was not given"
        )
    return from_function(architecture.function, shape, architecture.head.actions)


def check_size(size: int) -> None:
    if size > MOST_WEIGHTS:
        raise InputError(f"the network has {size:,} weights, over the limit of {MOST_WEIGHTS:,}")


def without_compilation(config: Any) -> Any:
    """Drop the optimizer and loss of a model that was compiled. We use our own."""
    if isinstance(config, dict):
        return {key: without_compilation(item) for key, item in config.items() if key != "compile_config"}
    return [without_compilation(item) for item in config] if isinstance(config, list) else config


def _call_once(model: keras.Model, shape: Shape) -> None:
    """Layers make their weights in their first call."""
    expected = f"(N, {', '.join(map(str, shape))})"
    try:
        model(keras.ops.zeros((2, *shape)), training=False)
    except Exception as error:  # each framework has its own errors for shapes that do not fit
        raise InputError(
            f"the model must take one input of shape {expected}, but failed on it: {error}"
        ) from error
