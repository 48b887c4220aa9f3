"""Short vectors for Numba kernels.

Numba's loops keep their sums in memory; these values stay in registers. LLVM splits them into whatever the
processor has (AVX-512, AVX2, NEON). Indices count elements from the start of a C-contiguous array.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, register_model

from nature_dqn.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])

# A kernel's vector width must be part of its signature, so it is passed as a tuple of that many sixteens.
Lanes = tuple[int, ...]
CACHE_LINE = 64


def lanes_of(width: int) -> Lanes:
    return (16,) * (width // 16)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the code on disk, and let other threads run beside it."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(inline="always")(function))


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


@kernel
def aligned_empty(size: int, like: Array) -> Array:
    """Return a flat array that starts on a cache line: a vector that straddles two costs double."""
    spare = np.empty(size + CACHE_LINE, like.dtype)
    start = (CACHE_LINE - np.int64(spare.ctypes.data) % CACHE_LINE) // spare.itemsize
    return spare[start : start + size]


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(
            manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.count)
        )


register_model(Vector)(_VectorModel)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, pointee: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    )


@_instruction
def zeros(typing: Any, like: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Vector(like.dtype, 16 * lanes.count)(like, lanes), emit


@_instruction
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

    return Vector(array.dtype, 16 * lanes.count)(array, types.intp, lanes), emit


@_instruction
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=1)

    return types.none(array, types.intp, vector), emit


@_instruction
def element(typing: Any, array: Any, index: Any) -> Any:
    """Return array.flat[index], without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = context.get_value_type(array.dtype)
        return builder.load(_address(context, builder, array, args[0], args[1], scalar))

    return array.dtype(array, types.intp), emit


@_instruction
def add(typing: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, args: builder.fadd(*args)


@_instruction
def add_scaled(typing: Any, total: Any, scale: Any, vector: Any) -> Any:
    """Return total + scale × vector."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(args[2], args[1], ir.IntType(32)(0))
        product = builder.fmul(_shuffle(builder, first, [0] * vector.count), args[2], flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return total(total, vector.dtype, vector), emit


@_instruction
def dot(typing: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = builder.fmul(*args, flags=["contract"])
        while (half := terms.type.count // 2) > 0:
            halves = (_shuffle(builder, terms, list(range(start, start + half))) for start in (0, half))
            terms = builder.fadd(*halves, flags=["contract"])
        return builder.extract_element(terms, ir.IntType(32)(0))

    return left.dtype(left, right), emit


@_instruction
def rectified(typing: Any, vector: Any) -> Any:
    """Return max(vector, 0), keeping NaNs so that a diverged network is noticed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(args[0].type, None)
        return builder.select(builder.fcmp_ordered("<", args[0], zero), zero, args[0])

    return vector(vector), emit


@_instruction
def nonzero_bits(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", args[0], ir.Constant(args[0].type, None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.count)), ir.IntType(64))

    return types.int64(vector), emit


@_instruction
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit, of which there must be one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit
