"""Imports Keras, with the settings that are read only then, and without the framework's chatter."""

import os
import platform
import sys

from nature_dqn.console.silence import silenced
from nature_dqn.errors import InputError

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Either framework would otherwise claim most of a GPU's memory, and a run needs little.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# The user's script may have imported TensorFlow, which has then chosen its kernels for good. Helper processes
# must choose the same, or they would round differently.
if port := sys.modules.get("tensorflow.python.util._pywrap_util_port"):
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1" if port.IsMklEnabled() else "0"
# TensorFlow leaves these quicker kernels off on older processors.
if platform.machine() in ("x86_64", "AMD64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

try:
    with silenced():
        import keras  # noqa: F401
except (ImportError, ValueError) as error:
    raise InputError(f"Keras does not start: {error}. KERAS_BACKEND must be tensorflow or jax.") from error
