"""Sixteen float32 values that Numba keeps in vector registers, one image point to a lane.

LLVM maps them onto whatever vector width the processor has. Its automatic vectoriser cannot do this job: it
gives up on interpolation's scattered reads and on accumulators that live across an inner loop.
A complex value is a (real, imaginary) pair of `Lanes`.

The arithmetic here, and any `shared` function made of it, also takes arrays and tensors when Python calls it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

from beamzoo.arrays import Array, library_of

WIDTH = 16

Lanes: TypeAlias = Any
Pair: TypeAlias = tuple[Lanes, Lanes]
Function = TypeVar("Function", bound=Callable[..., Any])

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def kernel(function: Function) -> Function:
    """Compile once, cache on disk, and run without the interpreter's lock."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A piece of a kernel."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def shared(function: Function) -> Function:
    """A piece of a kernel that stays a plain function too, for arrays and for a GPU's tensors."""
    return register_jitable(forceinline=True, error_model="numpy")(function)


def _instruction(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(function))


def aligned_zeros(*shape: int) -> Array:
    """float32 zeros of shape [*shape, WIDTH] whose rows each fill one cache line."""
    size = math.prod(shape) * WIDTH
    memory = np.zeros(size + WIDTH, np.float32)
    skip = -memory.ctypes.data // 4 % WIDTH
    return memory[skip : skip + size].reshape(*shape, WIDTH)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _spread(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """`values` as vectors; a plain number fills every lane."""
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _LANES:
            number = context.cast(builder, value, kind, types.float32)
            value = builder.insert_element(_VECTOR(None), number, _INT(0))
            value = _shuffle(builder, value, value, [0] * WIDTH)
        vectors.append(value)
    return vectors


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, values: emit(
        builder, *_spread(context, builder, signature.args, values)
    )


def _define_operator(symbols: tuple[Any, ...], name: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _LANES if _LANES in (left, right) else None

    emit = _lanewise(lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"]))
    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        for operands in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
            lower_builtin(symbol, *operands)(emit)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


def _elementwise(name: str, on_arrays: str) -> Callable[[Any], Any]:
    """A function that is NumPy's or torch's `on_arrays` in Python, and LLVM's `name` in a kernel."""

    def function(value: Any) -> Any:
        return getattr(library_of(value), on_arrays)(value)

    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v16f32"), [value])

    type_callable(function)(lambda context: lambda value: _LANES)
    lower_builtin(function, _LanesType)(_lanewise(emit))
    return function


sqrt = _elementwise("llvm.sqrt", "sqrt")
floor = _elementwise("llvm.floor", "floor")
absolute = _elementwise("llvm.fabs", "abs")


@_instruction
def fill(typing: Any, number: Any) -> Any:
    return _LANES(number), _lanewise(lambda builder, vector: vector)


def if_less(left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""
    less = left < right
    return library_of(less).where(less, then, otherwise)


@type_callable(if_less)
def _type_if_less(context: Any) -> Callable[..., Any]:
    return lambda a, b, c, d: _LANES if _LANES in (a, b, c, d) else types.float64


@lower_builtin(if_less, *[types.Any] * 4)  # type: ignore[untyped-decorator]
def _emit_if_less(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    if signature.return_type == _LANES:
        left, right, then, otherwise = _spread(context, builder, signature.args, values)
    else:
        left, right, then, otherwise = (
            context.cast(builder, value, kind, types.float64)
            for value, kind in zip(values, signature.args, strict=True)
        )
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def _row_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    index = [
        context.cast(builder, value, index_kind, types.intp)
        for value, index_kind in zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    ]
    array = context.make_array(kind)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, kind, array, [*index, cgutils.intp_t(0)])


def _is_row(array: Any, index: Any, dtype: Any) -> bool:
    return bool(array.dtype == dtype and array.layout == "C" and array.ndim == len(index) + 1)


@_instruction
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, of a contiguous float32 array whose last axis is the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _row_pointer(context, builder, signature, values)
        return builder.load(builder.bitcast(pointer, _VECTOR.as_pointer()), align=4)

    return (_LANES(array, index), emit) if _is_row(array, index, types.float32) else None


@_instruction
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`. An int32 array takes the whole parts."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _row_pointer(context, builder, signature, values)
        vector = builder.fptosi(values[2], ir.VectorType(_INT, WIDTH)) if whole else values[2]
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    whole = _is_row(array, index, types.int32)
    return (types.void(array, index, _LANES), emit) if whole or _is_row(array, index, types.float32) else None


@_instruction
def load_neighbours(typing: Any, array: Any, index: Any, positions: Any) -> Any:
    """The two parts of complex64 `array[index][k]`, then of `[k + 1]`, for each k in `positions`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = _row_pointer(context, builder, signature, values)
        table = context.make_array(positions)(context, builder, values[2]).data
        quad = ir.VectorType(ir.FloatType(), 4).as_pointer()

        def read(lane: int) -> Any:
            offset = builder.zext(builder.load(builder.gep(table, [_INT(lane)])), cgutils.intp_t)
            return builder.load(builder.bitcast(builder.gep(row, [offset]), quad), align=4)

        def join(first: Any, second: Any) -> Any:
            return _shuffle(builder, first, second, list(range(2 * first.type.count)))

        def mix(first: Any, second: Any, picks: tuple[int, ...]) -> Any:
            return _shuffle(builder, first, second, [at + pick for at in (0, 4, 8, 12) for pick in picks])

        # One 16-byte read a lane and a 4 x 4 transpose take far fewer cycles than four hardware gathers.
        a, b, c, d = (join(join(read(k), read(k + 4)), join(read(k + 8), read(k + 12))) for k in range(4))
        halves = [(mix(a, b, picks), mix(c, d, picks)) for picks in ((0, 16, 1, 17), (2, 18, 3, 19))]
        parts = [mix(*half, picks) for half in halves for picks in ((0, 1, 16, 17), (2, 3, 18, 19))]
        return context.make_tuple(builder, signature.return_type, parts)

    signature = types.UniTuple(_LANES, 4)(array, index, positions)
    return (signature, emit) if _is_row(array, index, types.complex64) else None


@shared
def clip(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    raised = if_less(low, value, value, low)
    return if_less(raised, high, raised, high)


@shared
def phasor(angle: Lanes) -> Pair:
    """exp(1j angle), within 4e-5 for |angle| <= pi / 4."""
    square = angle * angle
    cosine = 1 + square * (-1 / 2 + square * (1 / 24 - square * (1 / 720)))
    return cosine, angle * (1 + square * (-1 / 6 + square * (1 / 120)))


@shared
def times(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inlined
def load_pair(array: Array, index: Any) -> Pair:
    return load(array, index + (0,)), load(array, index + (1,))  # noqa: RUF005 (Numba cannot unpack here)


@inlined
def store_pair(array: Array, index: Any, value: Pair) -> None:
    store(array, index + (0,), value[0])  # noqa: RUF005
    store(array, index + (1,), value[1])  # noqa: RUF005
