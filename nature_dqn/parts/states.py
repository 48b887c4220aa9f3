"""A part's state in a checkpoint, which holds only arrays, JSON values and dictionaries with text for keys.

Each other container becomes `{"type": name, "items": [...]}`. Nothing is pickled.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

import numpy as np

_MAPPINGS: dict[str, Any] = {"Counter": Counter, "OrderedDict": OrderedDict, "dict": dict}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_DEFAULTS: dict[str, Any] = {"int": int, "float": float, "list": list, "set": set, "dict": dict}


def encoded(value: Any) -> Any:
    """Raise a TypeError for a value that cannot be stored."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.copy()
    if isinstance(value, np.number | np.bool_):  # its precision takes part in the arithmetic
        return {"type": "number", "items": [value.dtype.name, value.item()]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"type": "bytes", "items": value.hex()}
    if isinstance(value, list):
        return list(map(encoded, value))
    if isinstance(value, deque):
        return {"type": "deque", "items": [encoded(list(value)), value.maxlen]}
    if isinstance(value, defaultdict) and value.default_factory in _DEFAULTS.values():
        default: Any = value.default_factory
        return {"type": "defaultdict", "items": [default.__name__, encoded(dict(value))]}
    for name, kind in _MAPPINGS.items():
        if isinstance(value, kind):
            return {"type": name, "items": [[encoded(key), encoded(item)] for key, item in value.items()]}
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {"type": name, "items": list(map(encoded, value))}
    raise TypeError(f"it holds a {type(value).__name__}")


def decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(decoded, value))
    if isinstance(value, np.ndarray):
        return value.copy()  # the part may write to it
    if not isinstance(value, dict):
        return value
    name, items = value["type"], decoded(value["items"])
    if name == "number":
        return np.dtype(items[0]).type(items[1])
    if name == "bytes":
        return bytes.fromhex(items)
    if name == "deque":
        return deque(*items)
    if name == "defaultdict":
        return defaultdict(_DEFAULTS[items[0]], items[1])
    if name in _MAPPINGS:
        return _MAPPINGS[name](dict(items))
    return _COLLECTIONS[name](items)
