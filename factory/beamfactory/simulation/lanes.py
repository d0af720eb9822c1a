"""Vectors of float32 for Numba kernels.

Numba's auto-vectoriser cannot keep sums over several scatterers in registers. These vectors are LLVM's own,
which it splits to suit any processor. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16  # frequencies in a vector
BLOCK = 8  # scatterers in a wide vector, each with its own LANES frequencies
WIDE = LANES * BLOCK

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size = size
        self.llvm = ir.VectorType(_FLOAT, size)
        super().__init__(f"Vector{size}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


def _widen(context: Any, builder: Any, value: Any, kind: Any, size: int) -> Any:
    """Repeat a number or a shorter vector to fill `size` lanes."""
    if isinstance(kind, Vector):
        return _pick(builder, value, [lane % kind.size for lane in range(size)])
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(ir.Constant(ir.VectorType(_FLOAT, 1), None), number, _INDEX(0))
    return _pick(builder, single, [0] * size)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, llvm_type: Any) -> Any:
    """A pointer to `arguments[0][arguments[1]]`, whose index is a tuple."""
    array_type, index_types = signature.args[:2]
    indices = zip(cgutils.unpack_tuple(builder, arguments[1]), index_types, strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in indices]
    array = context.make_array(array_type)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index, wraparound=False)
    return builder.bitcast(pointer, llvm_type.as_pointer())


def _loader(kind: Vector) -> Any:
    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, signature, arguments, kind.llvm), align=4)

        return kind(array, index), emit

    return intrinsic(load)


load = _loader(Vector(LANES))
load_wide = _loader(Vector(WIDE))


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector.llvm), align=4)

    return types.void(array, index, vector), emit


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """One lane of a stored wide vector: each scatterer's value, repeated across its lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _address(context, builder, signature, arguments, _FLOAT)
        numbers = [builder.load(builder.gep(first, [_INDEX(start)])) for start in range(0, WIDE, LANES)]
        parts = [_widen(context, builder, number, types.float32, LANES) for number in numbers]
        while len(parts) > 1:
            size = 2 * parts[0].type.count
            both = ir.Constant(ir.VectorType(_INDEX, size), list(range(size)))
            parts = [builder.shuffle_vector(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    return Vector(WIDE)(array, index), emit


@intrinsic
def add_over_block(_: Any, total: Any, wide: Any, other: Any) -> Any:
    """`total` plus the sum over a block's scatterers of `wide * other`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = arguments[0]
        for start in range(0, WIDE, LANES):
            a, b = (_pick(builder, value, list(range(start, start + LANES))) for value in arguments[1:])
            result = builder.fadd(result, builder.fmul(a, b, flags=["contract"]), flags=["contract"])
        return result

    return total(total, wide, other), emit


@intrinsic
def nearest_whole(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(vector.llvm, [vector.llvm])
        rint = cgutils.get_or_insert_function(builder.module, kind, f"llvm.rint.v{vector.size}f32")
        return builder.call(rint, arguments)

    return vector(vector), emit


def _define_arithmetic(function: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        size = max(kind.size for kind in (left, right) if isinstance(kind, Vector))

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            a, b = (
                _widen(context, builder, *pair, size) for pair in zip(arguments, signature.args, strict=True)
            )
            return getattr(builder, instruction)(a, b, flags=["contract"])

        return Vector(size)(left, right), emit

    @overload(function)
    def implement(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: apply(left, right)
        return None


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


@njit(forceinline=True)
def cos_sin(turns: Any) -> Any:
    """Cosine and sine of 2 pi `turns`, to 3e-4."""
    x = turns - nearest_whole(turns)
    square = x * x
    cosine = 0.999959 + square * (-19.73094 + square * (64.67137 + square * (-82.39024 + square * 45.61977)))
    sine = x * (6.278552 + square * (-41.09104 + square * (77.90866 + square * -56.03648)))
    return cosine, sine


@njit(cache=True)
def aligned_zeros(shape: Any) -> Any:
    """Float32 zeros that start on a cache line: a vector that straddles two costs double."""
    size = 1
    for length in shape:
        size *= length
    spare = np.zeros(size + LANES, np.float32)
    skip = -np.int64(spare.ctypes.data // np.uint64(4)) % LANES
    return spare[skip : skip + size].reshape(shape)
