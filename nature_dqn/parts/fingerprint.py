"""A checksum of all that a part's behaviour depends on: its code, and the values that the code can reach.

Those are its arguments, attributes, closure and the globals that it reads. A library's functions and classes
count by name alone. Comments, layout and file names do not count.
"""

import dis
import hashlib
import inspect
import io
import secrets
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

_ATOMS = bool, int, float, complex, str, type(None), type(...)
_WRAPPED = staticmethod, classmethod
# A list that the code only adds to is its output, such as a log. What it holds so far changes nothing.
_ADDING = "append", "extend"
_THIS_PROCESS = secrets.token_hex(8)


def fingerprint(*values: object) -> str:
    checksum = hashlib.sha256()
    for word in _words(values, {}):
        checksum.update(word if isinstance(word, bytes) else word.encode(errors="replace"))
        checksum.update(b"\0")
    return checksum.hexdigest()[:8]


def reachable_from(root: object) -> list[object]:
    """Return the objects that a fingerprint of `root` covers."""
    visited: dict[int, tuple[int, object]] = {}
    for _ in _words(root, visited):
        pass
    return [value for _, value in visited.values()]


def _words(root: object, visited: dict[int, tuple[int, object]]) -> Iterator[str | bytes]:
    """Walk all that can be reached from `root`. Objects that refer to each other are visited once.

    `visited` holds on to them, so that no id is used again.
    """
    waiting = [root]
    while waiting:
        value = waiting.pop()
        if isinstance(value, bytes):
            yield value
        elif type(value) in _ATOMS:
            yield repr(value)
        elif id(value) in visited:
            yield f"as before, {visited[id(value)][0]}"
        else:
            if not isinstance(value, tuple | frozenset):  # whether equal constants are one object is chance
                visited[id(value)] = len(visited), value
            contents = _contents(value)
            yield f"{type(value).__name__} of {len(contents)}"
            waiting.extend(reversed(contents))


def _contents(value: Any) -> list[object]:
    if isinstance(value, list | tuple):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, set | frozenset):  # their order differs from process to process
        return [*sorted(value, key=repr)]
    if isinstance(value, types.FunctionType):
        return _of_function(value)
    if isinstance(value, type):
        return _of_class(value)
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, _WRAPPED):
        return [value.__func__]
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    return _of_object(value)


def _of_function(function: types.FunctionType) -> list[object]:
    if is_library(function.__module__) and not function.__closure__:
        return [function.__module__, function.__qualname__]
    code = function.__code__
    reachable = {} if is_library(function.__module__) else dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if cell != types.CellType():  # it is empty until the variable is assigned
            reachable[name] = cell.cell_contents
    read = _values_read(code, reachable)
    return [code, function.__defaults__, function.__kwdefaults__, vars(function), *read]


def _values_read(code: types.CodeType, reachable: dict[str, Any]) -> Iterator[object]:
    """Yield the values that this code, or a function within it, reads from outside."""
    instructions = list(dis.get_instructions(code))
    for place, instruction in enumerate(instructions):
        is_read = instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
        if not is_read or instruction.argval not in reachable:
            continue
        value = reachable[instruction.argval]
        attributes = [each.argval for each in takewhile(_reads_attribute, instructions[place + 1 :])]
        while attributes and isinstance(value, types.ModuleType) and not is_library(value.__name__):
            value = getattr(value, attributes.pop(0), None)
        if not attributes or attributes[0] not in _ADDING:
            yield value
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _values_read(constant, reachable)


def _reads_attribute(instruction: dis.Instruction) -> bool:
    return instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")


def _of_class(kind: type) -> list[object]:
    if is_library(kind.__module__):
        return [kind.__module__, kind.__qualname__]
    members = [
        (name, member)
        for name, member in sorted(vars(kind).items())
        if isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc_", "_is_protocol"))
    ]
    return [kind.__name__, kind.__bases__, *members]


def _of_object(value: Any) -> list[object]:
    """Take what pickling would store, without storing it."""
    if type(value).__module__.startswith("gymnasium.spaces"):  # a space's own random stream is no setting
        return [repr(value)]
    if isinstance(value, io.IOBase) or type(value).__module__ in ("_thread", "socket", "_collections"):
        return []
    # A library's wrapper, such as a cache or a compiler, adds nothing to the function that it wraps.
    if is_library(type(value).__module__) and inspect.getattr_static(value, "__wrapped__", None):
        return [value.__wrapped__]
    try:
        recipe = value.__reduce_ex__(4)
    except Exception:  # it cannot be looked into, so only this very object is known to be the same
        return [_THIS_PROCESS, id(value)]
    if isinstance(recipe, str):
        return [recipe]
    # The items of a list or a dictionary come as iterators.
    return [list(piece) if isinstance(piece, Iterator) else piece for piece in recipe]


@cache
def is_library(module: str | None) -> bool:
    if module == "__main__":
        return False
    if not module or module.partition(".")[0] in {*sys.stdlib_module_names, "nature_dqn"}:
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return bool(file) and Path(str(file)).is_relative_to(sysconfig.get_path("purelib"))
