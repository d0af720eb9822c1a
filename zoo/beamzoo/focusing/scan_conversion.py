"""Kernels that take values on lines to a rectangular grid."""

import math

import numpy as np

from beamzoo.arrays import Array
from beamzoo.focusing.lanes import inlined, kernel


@inlined
def _right_of(axes: Array, line: int, x: float, z: float) -> float:
    distance: float = (x - axes[line, 0]) * axes[line, 3] - (z - axes[line, 1]) * axes[line, 2]
    return distance


@kernel
def locate(axes: Array, x: Array, z: Array, reach: float) -> tuple[Array, Array]:
    """Fractional line numbers and ranges [z, x] among `axes` [line, (x, z, sine, cosine)].

    The outermost lines also serve pixels up to `reach` beyond them.
    """
    lines, ranges = np.full((len(z), len(x)), np.nan), np.zeros((len(z), len(x)))
    last = len(axes) - 1
    for row in range(len(z)):
        left = 0
        for column in range(len(x)):
            while left < last - 1 and _right_of(axes, left + 1, x[column], z[row]) >= 0:
                left += 1
            while left > 0 and _right_of(axes, left, x[column], z[row]) < 0:
                left -= 1
            right = min(left + 1, last)
            past, short = _right_of(axes, left, x[column], z[row]), -_right_of(axes, right, x[column], z[row])
            if past < -reach or short < -reach:
                continue
            part = 0.0 if past <= 0 else 1.0 if short <= 0 else past / (past + short)
            across = x[column] - axes[left, 0] - part * (axes[right, 0] - axes[left, 0])
            down = z[row] - axes[left, 1] - part * (axes[right, 1] - axes[left, 1])
            ahead = across * axes[left, 2] + down * axes[left, 3]
            if ahead >= 0:
                lines[row, column] = left + part * (right - left)
                ranges[row, column] = math.sqrt(across * across + down * down)
    return lines, ranges


@inlined
def _cubic(a: float, b: float, c: float, d: float, part: float) -> float:
    """Catmull-Rom interpolation, `part` of the way from b to c."""
    return b + 0.5 * part * (c - a + part * (2 * a - 5 * b + 4 * c - d + part * (3 * (b - c) + d - a)))


@inlined
def _along(values: Array, line: int, row: float) -> float:
    line, whole, last = min(max(line, 0), len(values) - 1), int(row), values.shape[1] - 1
    a, b = values[line, max(whole - 1, 0)], values[line, whole]
    return _cubic(a, b, values[line, min(whole + 1, last)], values[line, min(whole + 2, last)], row - whole)


@kernel
def interpolate(values: Array, lines: Array, rows: Array, envelope: bool) -> Array:
    """`values` [line, row] at fractional positions; 0 outside.

    Beside a much brighter line a cubic dips below zero, so an `envelope` is kept above its dimmer neighbour.
    """
    out = np.zeros(lines.shape, np.float32)
    for i in range(lines.shape[0]):
        for j in range(lines.shape[1]):
            line, row = lines[i, j], rows[i, j]
            if line >= 0 and -0.5 < row < values.shape[1] - 0.5:
                whole = int(line)
                a, b = _along(values, whole - 1, row), _along(values, whole, row)
                c, d = _along(values, whole + 1, row), _along(values, whole + 2, row)
                value = _cubic(a, b, c, d, line - whole)
                out[i, j] = max(value, min(b, c), 0.0) if envelope else value
    return out
