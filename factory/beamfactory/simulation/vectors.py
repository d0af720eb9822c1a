"""Small pieces shared by the simulator's kernels, in which a lane is a frequency and a vector is a band.

`turn`, `root` and `scaled` also take tensors, when Python calls them.
"""

import math
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from beamzoo.focusing.lanes import WIDTH, Function, Lanes, Pair, fill, floor, inlined, shared

BLOCK = 8  # scatterers whose sums are kept in registers together
_ARITHMETIC: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}
_INLINED: Any = _ARITHMETIC | {"forceinline": True}


def hot(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared the cost of counting references."""
    options: dict[str, Any] = _ARITHMETIC | {"_nrt": False}
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))


def _registers(typing: Any) -> Any:
    """BLOCK complex vectors on the stack, which LLVM moves to registers as it unrolls the loops."""
    kind, size = types.Array(types.float32, 3, "C"), cgutils.intp_t

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, ir.ArrayType(ir.VectorType(ir.FloatType(), WIDTH), 2 * BLOCK))
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=builder.bitcast(space, ir.FloatType().as_pointer()),
            shape=[size(BLOCK), size(2), size(WIDTH)],
            strides=[size(8 * WIDTH), size(4 * WIDTH), size(4)],
            itemsize=size(4),
            meminfo=None,
        )
        return array._getvalue()

    return kind(), emit


registers: Any = intrinsic(_registers)


@inlined
def zero() -> Pair:
    return fill(0), fill(0)


def turn(frequency: Any, time: Any) -> Pair:
    """exp(2j pi frequency time)"""
    angle = (2 * math.pi * frequency) * time
    return angle.cos(), angle.sin()


def _turn_in_lanes(frequency: Lanes, time: Lanes) -> Pair:
    """Within 1e-4."""
    x = frequency * time - floor(frequency * time + 0.5)
    square = x * x
    cosine = 0.999959 + square * (-19.73094 + square * (64.67137 + square * (-82.39024 + square * 45.61977)))
    sine = 6.283054 + square * (-41.33112 + square * (81.36544 + square * (-74.4706 + square * 32.76815)))
    return cosine, x * sine


def root(value: Any) -> Any:
    """In a kernel, of one number and not of lanes."""
    return value.sqrt()


overload(turn, _INLINED, strict=False)(lambda frequency, time: _turn_in_lanes)
overload(root, _INLINED)(lambda value: lambda value: np.sqrt(value))


@shared
def scaled(value: Pair, gain: Lanes) -> Pair:
    return value[0] * gain, value[1] * gain


@inlined
def add_scaled(total: Pair, value: Pair, gain: Lanes) -> Pair:
    return total[0] + value[0] * gain, total[1] + value[1] * gain


@inlined
def add_product(total: Pair, a: Pair, b: Pair) -> Pair:
    return total[0] + a[0] * b[0] - a[1] * b[1], total[1] + a[0] * b[1] + a[1] * b[0]
