"""A PyTorch state dict in a safetensors file, which holds only arrays, in no order."""

import re

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.structure.stored import StoredNetwork
from nature_dqn.storage.hdf5 import MOST_OBJECTS

from .reader import PYTORCH, read_state_dict

SAFETENSORS = PYTORCH._replace(name="PyTorch safetensors", ordered=False)
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}


def read_safetensors(content: bytes, hints: Hints) -> StoredNetwork | None:
    if not re.match(rb'(?s).{4}\0{4}\{\s*"', content):  # the length of a header, and its JSON
        return None
    import safetensors

    try:
        stored = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise InputError(f"it is a truncated or damaged safetensors file ({str(error)[:200]!r})") from error
    if len(stored) > MOST_OBJECTS:
        raise InputError(f"it holds more than the limit of {MOST_OBJECTS:,} objects")
    if any(re.search(r"[./]kernel$", name) for name, _ in stored):
        raise InputError("it is a safetensors file of Flax or Keras, and only PyTorch's are supported")
    tensors = {
        name.replace(".", "/"): _array(name, tensor["dtype"], tensor["data"]).reshape(tensor["shape"])
        for name, tensor in stored
        if tensor["shape"]  # single numbers are counters
    }
    return read_state_dict(tensors, hints, SAFETENSORS)


def _array(name: str, dtype: str, data: bytes) -> Array:
    if dtype == "BF16":  # NumPy lacks this type, which is the upper half of a float32
        widened: Array = np.frombuffer(data, "<u2").astype("<u4") << 16
        return widened.view("<f4")
    if dtype not in _FLOATS:
        raise InputError(f"its {name!r} has the type {dtype}, which is not supported")
    return np.frombuffer(data, _FLOATS[dtype])
