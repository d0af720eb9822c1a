"""Take values on lines to a rectangular grid."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from beamzoo.arrays import Array, Values, library_of, to_device
from beamzoo.devices import CPU
from beamzoo.focusing.lanes import if_less, inlined, kernel, shared


class ScanConverter:
    """`Lines.scan_convert` for many frames, on any device. `line` and `distance` are from `locate`.

    A complex signal's carrier has a `period` in metres of range. `apart` marks lines that each have their own
    transmits.
    """

    def __init__(
        self, line: Array, distance: Array, ranges: Array, period: float, apart: bool, device: Any
    ) -> None:
        self._line, self._row = line, (distance - ranges[0]) / (ranges[1] - ranges[0])
        self._distance, self._ranges, self._period = distance, ranges, period
        self._apart, self._device = apart, device
        self._stencil: _Stencil | None = None

    def __call__(self, values: Values) -> Values:
        library = library_of(values)
        if values.dtype not in (library.complex64, library.complex128):
            return self._resample(values, envelope=True)
        down, up = self._carriers
        baseband = values * down
        signal = self._resample(baseband.real) + 1j * self._resample(baseband.imag)
        if self._apart:
            # Transmits may lie too far apart for their signals to interpolate without dark stripes between.
            size = abs(signal)
            signal /= if_less(1e-37, size, size, 1)
            signal *= self._resample(abs(values), envelope=True)
        return signal * up

    @cached_property
    def _carriers(self) -> list[Values]:
        ways = (-self._ranges, self._distance)
        return [to_device(_carrier(way / self._period), self._device) for way in ways]

    def _resample(self, plane: Values, envelope: bool = False) -> Values:
        if str(self._device) == CPU:
            return _interpolate(np.ascontiguousarray(plane, np.float32), self._line, self._row, envelope)
        self._stencil = self._stencil or _Stencil(self._line, self._row, plane.shape, self._device)
        return self._stencil.interpolate(plane.float(), envelope)


def _carrier(turns: Array) -> Array:
    phase = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    carrier: Array = np.cos(phase) + 1j * np.sin(phase)
    return carrier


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


@shared
def _cubic(a: Any, b: Any, c: Any, d: Any, part: Any) -> Any:
    """Catmull-Rom interpolation, `part` of the way from b to c."""
    return b + 0.5 * part * (c - a + part * (2 * a - 5 * b + 4 * c - d + part * (3 * (b - c) + d - a)))


@shared
def _is_covered(line: Any, row: Any, rows: int) -> Any:
    return (line >= 0) & (row > -0.5) & (row < rows - 0.5)


@shared
def _undipped(value: Any, left: Any, right: Any) -> Any:
    """Beside a much brighter line a cubic dips below zero, so an envelope is kept above the dimmer one."""
    dimmer = if_less(right, left, right, left)
    value = if_less(value, dimmer, dimmer, value)
    return if_less(value, 0, 0, value)


@inlined
def _along(values: Array, line: int, row: float) -> Any:
    line, whole, last = min(max(line, 0), len(values) - 1), int(row), values.shape[1] - 1
    a, b = values[line, max(whole - 1, 0)], values[line, whole]
    return _cubic(a, b, values[line, min(whole + 1, last)], values[line, min(whole + 2, last)], row - whole)


@kernel
def _interpolate(values: Array, lines: Array, rows: Array, envelope: bool) -> Array:
    """`values` [line, row] at fractional positions; 0 outside."""
    out = np.zeros(lines.shape, np.float32)
    for i in range(lines.shape[0]):
        for j in range(lines.shape[1]):
            line, row = lines[i, j], rows[i, j]
            if _is_covered(line, row, values.shape[1]):
                whole = int(line)
                a, b = _along(values, whole - 1, row), _along(values, whole, row)
                c, d = _along(values, whole + 1, row), _along(values, whole + 2, row)
                value = _cubic(a, b, c, d, line - whole)
                out[i, j] = _undipped(value, b, c) if envelope else value
    return out


class _Stencil:
    """`_interpolate` for a GPU: each pixel's 4 x 4 neighbours, and the weights that `_cubic` gives them."""

    def __init__(self, lines: Array, rows: Array, shape: tuple[int, int], device: Any) -> None:
        places = to_device(np.stack([lines, rows]), device)
        torch, covered = library_of(places), _is_covered(places[0], places[1], shape[1])
        places = places.where(covered, 0)
        offsets = torch.arange(-1, 3, device=device)[:, None, None]
        line, row = ((places[axis].long() + offsets).clamp_(0, size - 1) for axis, size in enumerate(shape))
        self._neighbours = line[:, None] * shape[1] + row
        a, b, c, d = torch.eye(4, device=device)[..., None, None]
        self._across, self._along = (_cubic(a, b, c, d, at) * covered for at in places.frac().float())

    def interpolate(self, values: Values, envelope: bool) -> Values:
        on_lines = values.flatten()[self._neighbours].mul_(self._along).sum(1)
        value = (on_lines * self._across).sum(0)
        return _undipped(value, on_lines[1], on_lines[2]) if envelope else value
