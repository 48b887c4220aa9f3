"""Short vectors for Numba kernels.

Numba's loops keep their sums in memory; these values stay in registers. LLVM splits them into whatever the
processor has (AVX-512, AVX2, NEON). Indices count elements from the start of a C-contiguous array.
"""

import operator
import platform
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from nature_dqn.arrays import Array
from nature_dqn.machine.compiling import TARGET_FEATURES, inlined, kernel

CACHE_LINE = 64

WIDEST, NARROWEST = 64, 32  # numbers in a vector
# The numbers that a kernel can keep in half the registers. AVX2 has 16 of 8 numbers, and NEON 32 of 4.
IN_REGISTERS = 256 if "+avx512f" in TARGET_FEATURES else 64
# All 64-bit Arm processors have it, and most x86 ones since 2013. Without it, the results' last bits differ.
HAS_FUSED_MULTIPLY_ADD = "+fma" in TARGET_FEATURES or platform.machine().lower() in ("aarch64", "arm64")
# A vector's length must be part of a kernel's signature, so it is passed as a tuple of that many sixteens.
Lanes = tuple[int, ...]
WIDE, NARROW, SIXTEEN = (16,) * (WIDEST // 16), (16,) * (NARROWEST // 16), (16,)


def instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


@kernel
def aligned_part(spare: Array, size: int) -> Array:
    """Return a part of a flat array that starts on a cache line: a vector that straddles two costs double."""
    start = (CACHE_LINE - np.int64(spare.ctypes.data) % CACHE_LINE) // spare.itemsize
    return spare[start : start + size]


@inlined
def aligned_empty(size: int, like: Array) -> Array:
    return aligned_part(np.empty(size + CACHE_LINE, like.dtype), size)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}, {count})")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element_type = manager.lookup(vector.dtype).get_value_type()
        models.PrimitiveModel.__init__(self, manager, vector, ir.VectorType(element_type, vector.count))


register_model(Vector)(_VectorModel)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, pointee: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


def _shuffle(builder: Any, vector: Any, picks: Sequence[int], second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), list(picks))
    return builder.shuffle_vector(vector, second or vector, mask)


@instruction
def zeros(typing: Any, like: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Vector(like.dtype, 16 * lanes.count)(like, lanes), emit


@instruction
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

    return Vector(array.dtype, 16 * lanes.count)(array, types.intp, lanes), emit


@instruction
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=1)

    return types.none(array, types.intp, vector), emit


@instruction
def prefetch(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Start to bring a vector into the second-level cache. It may lie past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [start.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, 16 * lanes.count * array.dtype.bitwidth // 8, CACHE_LINE):
            builder.call(function, [builder.gep(start, [number(offset)]), number(0), number(2), number(1)])

    return types.none(array, types.intp, lanes), emit


@instruction
def element(typing: Any, array: Any, index: Any) -> Any:
    """Return array.flat[index], without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = context.get_value_type(array.dtype)
        return builder.load(_address(context, builder, array, args[0], args[1], scalar))

    return array.dtype(array, types.intp), emit


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(
        ir.Constant(context.get_value_type(vector), None), scalar, ir.IntType(32)(0)
    )
    return _shuffle(builder, first, [0] * vector.count)


def _define_operator(symbol: Callable[..., Any], operation: str) -> None:
    """Let an operator take two vectors, or a vector and a number. Each result is rounded, as NumPy's is."""

    @instruction
    def apply(typing: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (
                _broadcast(context, builder, *pair, vector) for pair in zip(args, (left, right), strict=True)
            )
            return getattr(builder, operation)(*operands)

        return vector(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None

    overload(symbol)(choose)


for _symbol, _name in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define_operator(_symbol, _name)


def _call(builder: Any, name: str, vector: Any) -> Any:
    suffix = f"v{vector.type.count}{'f32' if isinstance(vector.type.element, ir.FloatType) else 'f64'}"
    kind = ir.FunctionType(vector.type, [vector.type])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}"), [vector]
    )


@instruction
def square_root(typing: Any, vector: Any) -> Any:
    return vector(vector), lambda context, builder, signature, args: _call(builder, "sqrt", args[0])


@instruction
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of a vector's numbers. Halves are added, so the order is the same on any processor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while (count := sums.type.count) > 1:
            lower = _shuffle(builder, sums, range(count // 2))
            upper = _shuffle(builder, sums, range(count // 2, count))
            sums = builder.fadd(lower, upper)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@instruction
def flushed(typing: Any, vector: Any, smallest: Any) -> Any:
    """Return the vector, with zeros where it is smaller in size than `smallest`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bound = _broadcast(context, builder, args[1], smallest, vector)
        is_tiny = builder.fcmp_ordered("<", _call(builder, "fabs", args[0]), bound)
        return builder.select(is_tiny, ir.Constant(args[0].type, None), args[0])

    return vector(vector, smallest), emit


@instruction
def add_scaled(typing: Any, total: Any, scale: Any, vector: Any) -> Any:
    """Return total + scale × vector, with one rounding where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(
            _broadcast(context, builder, args[1], vector.dtype, vector), args[2], flags=["contract"]
        )
        return builder.fadd(args[0], product, flags=["contract"])

    return total(total, vector.dtype, vector), emit


@instruction
def transpose_strip(
    typing: Any, source: Any, start: Any, stride: Any, out: Any, out_start: Any, out_stride: Any
) -> Any:
    """Turn 16 rows of 4 numbers into 4 rows of 16.

    Four squares are transposed side by side, as shuffles are quickest within each group of 4 lanes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def rows(count: int, length: int, kind: Any, array: Any, start: Any, stride: Any) -> list[Any]:
            vector = ir.VectorType(context.get_value_type(source.dtype), length)
            starts = (builder.add(start, builder.mul(stride, stride.type(row))) for row in range(count))
            return [_address(context, builder, kind, array, index, vector) for index in starts]

        def joined(first: Any, second: Any) -> Any:
            return _shuffle(builder, first, range(2 * first.type.count), second)

        def mixed(first: Any, second: Any, picks: Sequence[int]) -> Any:
            lanes = [group + pick for group in (0, 4, 8, 12) for pick in picks]
            return _shuffle(builder, first, lanes, second)

        fours = [builder.load(address, align=1) for address in rows(16, 4, source, *args[:3])]
        a, b, c, d = (joined(joined(*fours[row:8:4]), joined(*fours[8 + row :: 4])) for row in range(4))
        halves = [(mixed(a, b, picks), mixed(c, d, picks)) for picks in ((0, 16, 1, 17), (2, 18, 3, 19))]
        columns = [mixed(*half, picks) for half in halves for picks in ((0, 1, 16, 17), (2, 3, 18, 19))]
        for column, address in zip(columns, rows(4, 16, out, *args[3:]), strict=True):
            builder.store(column, address, align=1)

    return types.none(source, types.intp, types.intp, out, types.intp, types.intp), emit


@instruction
def fetch_and_add(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and return its value before. Earlier writes become visible."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, counters, args[0], args[1], args[2].type)
        return builder.atomic_rmw("add", address, args[2], "seq_cst")

    return counters.dtype(counters, types.intp, counters.dtype), emit


@instruction
def read_shared(typing: Any, counters: Any, index: Any) -> Any:
    """Read a counter that threads share. What was written before it was changed becomes visible."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = context.get_value_type(counters.dtype)
        address = _address(context, builder, counters, args[0], args[1], number)
        return builder.load_atomic(address, "acquire", counters.dtype.bitwidth // 8)

    return counters.dtype(counters, types.intp), emit


@instruction
def rectified(typing: Any, vector: Any) -> Any:
    """Return max(vector, 0), keeping NaNs so that a diverged network is noticed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(args[0].type, None)
        return builder.select(builder.fcmp_ordered("<", args[0], zero), zero, args[0])

    return vector(vector), emit


@instruction
def nonzero_bits(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", args[0], ir.Constant(args[0].type, None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.count)), ir.IntType(64))

    return types.int64(vector), emit


@instruction
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit, of which there must be one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit
