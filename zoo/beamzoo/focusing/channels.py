"""The delayed channels, and ways to reduce them to one value a point."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.focusing.echoes import Echoes
from beamzoo.focusing.grids import checked_grid
from beamzoo.focusing.kernels import interleave
from beamzoo.focusing.lanes import aligned_zeros
from beamzoo.focusing.lines import Lines
from beamzoo.focusing.points import Aperture, Points
from beamzoo.focusing.sweep import BOXCAR, sweep

MAX_FOCUSED_VALUES = 2**29


def focus(scan: ChannelData, x: Any = None, z: Any = None, *, f_number: float = 1.5) -> Array:
    """The delayed analytic signal [z, x, element], compounded over transmits; several frames come first.

    Elements outside the aperture are 0, so their sum is the DAS image. `f_number=0` keeps them all.
    """
    x, z = checked_grid(scan, x, z)
    out = _allocate(scan.frames, len(x), len(z), scan.acquisition.probe.elements)
    points = Points.on_grid(scan.acquisition, x, z, Aperture.parse({"f_number": f_number}, "focus"))
    for frame in range(scan.frames):
        _fill(Echoes(scan, frame), points, out[frame])
    return (out if scan.frames > 1 else out[0]).swapaxes(-2, -3)


def focus_lines(
    echoes: Echoes, lines: Lines, ranges: Array, channels: int | None = None, *, f_number: float = 1.5
) -> Array:
    """The delayed analytic signal [line, range, channel] of `channels` elements centred on each line.

    Without `channels`, the last axis is all the elements, 0 outside the f-number's aperture. Those that lie
    beyond the array or were not recorded are 0.
    """
    aperture = Aperture.parse({"channels": channels, "f_number": f_number}, "focus_lines")
    points = Points.on_lines(echoes.acquisition, lines, ranges, aperture)
    return _fill(echoes, points, _allocate(len(lines), len(ranges), points.slots))


def delay_and_sum(echoes: Echoes, points: Points, window: tuple[float, float] = BOXCAR) -> Array:
    """The sum over each point's aperture: [run, row]. See `kernels.add_record` for `window`."""
    out = np.empty((len(points), points.rows, 1), np.complex64)
    return _fill(echoes, points, out, summed=True, window=window)[..., 0]


def reduce_channels(
    echoes: Echoes,
    points: Points,
    reduce: Callable[[Array, Array, Array, Array], None],
    shifts: Sequence[float] = (0.0,),
) -> Array:
    """One complex value a point [run, row], from a kernel whose output scales as its input does.

    `reduce(channels, blocks, bases, out)` gets a tile as `sweep` gives it and those runs of `points`, and
    fills `out` [run, block, 1, (real, imaginary), lane].
    """
    values = np.empty((len(points), points.rows, 1), np.complex64)

    def finish(runs: slice, channels: Array) -> None:
        out = aligned_zeros(*channels.shape[1:3], 1, 2)
        reduce(channels, points.blocks[runs], points.bases[runs], out)
        interleave(out, echoes.scale, values[runs])

    sweep(echoes, points, finish, shifts=shifts)
    return values[..., 0]


def _fill(echoes: Echoes, points: Points, out: Array, **options: Any) -> Array:
    sweep(echoes, points, lambda runs, channels: interleave(channels[0], echoes.scale, out[runs]), **options)
    return out


def _allocate(*shape: int) -> Array:
    if (size := np.prod(shape, dtype=float)) > MAX_FOCUSED_VALUES:
        raise InputError(
            f"The delayed channels would hold {size:,.0f} values; the limit is {MAX_FOCUSED_VALUES:,}. "
            "Focus fewer frames or a part of the grid at a time."
        )
    return np.empty(shape, np.complex64)
