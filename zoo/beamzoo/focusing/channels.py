"""The delayed channels, and ways to reduce them to one value a point.

Here the ways part: kernels on the CPU, and `tensor_sweep` on a GPU, which alone imports torch.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from beamzoo.arrays import Array, Values, to_host
from beamzoo.channel_data import ChannelData
from beamzoo.devices import AUTO, CPU, choose_device, computing_on
from beamzoo.errors import InputError
from beamzoo.focusing.echoes import Echoes
from beamzoo.focusing.grids import checked_grid
from beamzoo.focusing.kernels import interleave
from beamzoo.focusing.lanes import aligned_zeros
from beamzoo.focusing.lines import Lines
from beamzoo.focusing.points import Aperture, Points
from beamzoo.focusing.sampling import BOXCAR, Window
from beamzoo.focusing.sweep import sweep

MAX_FOCUSED_VALUES = 2**29
FETCHED_VALUES = 2**25  # At a time, from a GPU.


def focus(
    scan: ChannelData, x: Any = None, z: Any = None, *, f_number: float = 1.5, device: object = AUTO
) -> Array:
    """The delayed analytic signal [z, x, element], compounded over transmits; several frames come first.

    Elements outside the aperture are 0, so their sum is the DAS image. `f_number=0` keeps them all.
    """
    device, (x, z) = choose_device(device), checked_grid(scan, x, z)
    out = np.empty(_within_limit(scan.frames, len(x), len(z), scan.acquisition.probe.elements), np.complex64)
    points = Points.on_grid(scan.acquisition, x, z, Aperture.parse({"f_number": f_number}, "focus"))
    size = max(1, FETCHED_VALUES // out[0, 0].size)
    parts = [(start, points[start : start + size]) for start in range(0, len(points), size)]
    with computing_on(device):
        for frame in range(scan.frames):
            echoes = Echoes(scan, frame, device=device)
            if device == CPU:
                _fill(echoes, points, out[frame])
                continue
            for start, part in parts:
                out[frame, start : start + size] = to_host(focus_points(echoes, part))
    return (out if scan.frames > 1 else out[0]).swapaxes(-2, -3)


def focus_lines(
    echoes: Echoes, lines: Lines, ranges: Array, channels: int | None = None, *, f_number: float = 1.5
) -> Values:
    """The delayed analytic signal [line, range, channel] of `channels` elements centred on each line.

    Without `channels`, the last axis is all the elements, 0 outside the f-number's aperture. Those that lie
    beyond the array or were not recorded are 0.
    """
    aperture = Aperture.parse({"channels": channels, "f_number": f_number}, "focus_lines")
    return focus_points(echoes, Points.on_lines(echoes.acquisition, lines, ranges, aperture))


def focus_points(echoes: Echoes, points: Points) -> Values:
    """The delayed analytic signal [run, row, slot]."""
    shape = _within_limit(len(points), points.rows, points.slots)
    if echoes.device == CPU:
        return _fill(echoes, points, np.empty(shape, np.complex64))
    from beamzoo.focusing import tensor_sweep

    return tensor_sweep.focus_points(echoes, points)


def delay_and_sum(echoes: Echoes, points: Points, window: Window = BOXCAR) -> Values:
    """The sum over each point's aperture: [run, row]."""
    if echoes.device == CPU:
        out = np.empty((len(points), points.rows, 1), np.complex64)
        return _fill(echoes, points, out, summed=True, window=window)[..., 0]
    from beamzoo.focusing import tensor_sweep

    return tensor_sweep.sweep(echoes, points, lambda channels, _: channels.sum(1), window=window)[0]


def reduce_channels(
    echoes: Echoes,
    points: Points,
    reduce: Callable[[Array, Array, Array, Array], None],
    reduce_tensor: Callable[[Values, Any], Values],
    shifts: Sequence[float] = (0.0,),
) -> Values:
    """One complex value a point [run, row], from a reduction whose output scales as its input does.

    `reduce(channels, blocks, bases, out)` gets a tile as `sweep` gives it and those runs of `points`, and
    fills `out` [run, block, 1, (real, imaginary), lane]. On a GPU, `reduce_tensor(channels, tile)` gets a
    tile as `tensor_sweep` gives it, and returns [point].
    """
    if echoes.device != CPU:
        from beamzoo.focusing import tensor_sweep

        return tensor_sweep.sweep(echoes, points, reduce_tensor, shifts=shifts)[0]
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


def _within_limit(*shape: int) -> tuple[int, ...]:
    if (size := np.prod(shape, dtype=float)) > MAX_FOCUSED_VALUES:
        raise InputError(
            f"The delayed channels would hold {size:,.0f} values; the limit is {MAX_FOCUSED_VALUES:,}. "
            "Focus fewer frames or a part of the grid at a time."
        )
    return shape
