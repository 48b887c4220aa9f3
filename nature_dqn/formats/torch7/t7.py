"""Torch7's binary serialisation, read as plain data. Functions are passed over.

The one library for it, torchfile, is not maintained, and trusts a tensor's strides with the process's memory.
"""

import math
import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError

NIL, NUMBER, STRING, TABLE, OBJECT, BOOLEAN, *FUNCTIONS = range(9)
DEEPEST = 100
_ELEMENTS = {
    "Byte": "u1",
    "Char": "i1",
    "Short": "<i2",
    "Int": "<i4",
    "Long": "<i8",
    "Half": "<f2",
    "Float": "<f4",
    "Double": "<f8",
    "": "<f4",  # CudaTensor
}


@dataclass(eq=False)
class LuaTable:
    """A Lua table, or with a `kind` an instance of a Torch class."""

    kind: str = ""
    fields: dict[Any, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Tensor:
    """A view of a storage. It is checked only if it is used, as a checkpoint holds many that are not."""

    kind: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    storage: "Array | Tensor | None"

    def array(self) -> Array:
        storage = self.storage.array() if isinstance(self.storage, Tensor) else self.storage
        reach = self.offset + sum(
            (side - 1) * step for side, step in zip(self.shape, self.strides, strict=True)
        )
        if not isinstance(storage, np.ndarray) or min((self.offset, *self.shape, *self.strides)) < 0:
            raise InputError("it is damaged: a tensor has no data")
        if reach >= storage.size or math.prod(self.shape) > storage.size:
            raise InputError(f"it is damaged: a tensor of shape {self.shape} lies outside its storage")
        strides = [step * storage.itemsize for step in self.strides]
        return np.ndarray(self.shape, storage.dtype, storage, self.offset * storage.itemsize, strides)


def is_t7(content: bytes) -> bool:
    """The file is a table or an object, which gets the number 1."""
    return content[:8] in (struct.pack("<ii", TABLE, 1), struct.pack("<ii", OBJECT, 1))


def load(content: bytes) -> Any:
    return _Reader(content).value(0)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._position = memoryview(content), 0
        self._seen: dict[int, Any] = {}

    def value(self, depth: int) -> Any:
        if depth > DEEPEST:
            raise InputError(f"its objects are nested more deeply than the limit of {DEEPEST}")
        kind = self._number("i")
        if kind == NIL:
            return None
        if kind == NUMBER:
            number = self._number("d")
            return int(number) if number.is_integer() else number
        if kind == STRING:
            return self._string()
        if kind == BOOLEAN:
            return self._number("i") == 1
        if kind not in (TABLE, OBJECT, *FUNCTIONS):
            raise InputError(f"it is damaged: byte {self._position - 4:,} begins no Torch7 value")
        if kind == FUNCTIONS[0]:  # the oldest form has no index
            return self._function(LuaTable("function"), depth)
        index = self._number("i")
        if index not in self._seen:
            self._seen[index] = table = LuaTable()  # first, as it may contain itself
            read = {TABLE: self._table, OBJECT: self._object}.get(kind, self._function)
            self._seen[index] = read(table, depth)
        return self._seen[index]

    def _table(self, table: LuaTable, depth: int) -> Any:
        for _ in range(self._number("i")):
            key = self.value(depth + 1)
            table.fields[key] = self.value(depth + 1)
        return table

    def _function(self, table: LuaTable, depth: int) -> Any:
        table.kind = "function"
        self._bytes(self._number("i"))
        self.value(depth + 1)  # its upvalues
        return table

    def _object(self, table: LuaTable, depth: int) -> Any:
        name = self._string()
        table.kind = self._string() if name.startswith("V ") else name
        numeric = re.fullmatch(r"torch\.(?:Cuda)?([A-Z][a-z]+|)(Tensor|Storage)", table.kind)
        if numeric and numeric[1] in _ELEMENTS:
            if numeric[2] == "Tensor":
                return self._tensor(table.kind, depth)
            element = np.dtype(_ELEMENTS[numeric[1]])
            storage = np.frombuffer(self._bytes(self._number("q") * element.itemsize), element)
            return Tensor(table.kind, storage.shape, (1,), 0, storage)
        if isinstance(state := self.value(depth + 1), LuaTable):
            table.fields = state.fields
        return table

    def _tensor(self, kind: str, depth: int) -> Tensor:
        axes = self._number("i")
        shape, strides = (tuple(np.frombuffer(self._bytes(8 * axes), "<i8").tolist()) for _ in range(2))
        offset = self._number("q") - 1
        return Tensor(kind, shape, strides, offset, self.value(depth + 1))

    def _string(self) -> str:
        return str(self._bytes(self._number("i")), "latin-1")

    def _number(self, form: str) -> Any:
        return struct.unpack("<" + form, self._bytes(struct.calcsize(form)))[0]

    def _bytes(self, count: int) -> memoryview:
        if not 0 <= count <= len(self._content) - self._position:
            raise InputError(f"it is truncated or damaged: it declares {count:,} more bytes, past its end")
        self._position += count
        return self._content[self._position - count : self._position]
