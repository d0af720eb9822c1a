"""The rectangular grid of an image: the user's, checked, or one that covers what the scan saw."""

import math
from typing import Any

import numpy as np

from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.focusing.lines import Lines

MAX_AXIS = 2**14
MAX_PIXELS = 2**24
DEFAULT_SHAPE = (1536, 768)  # At most; [z, x].


def checked_grid(scan: ChannelData, x: Any, z: Any) -> tuple[Array, Array]:
    """`x` and `z` as 1-D float arrays, with the default in place of a missing one."""
    if x is None or z is None:
        default_x, default_z = default_grid(scan)
        x, z = default_x if x is None else x, default_z if z is None else z
    x, z = _checked_axis(x, "x"), _checked_axis(z, "z")
    if x.size * z.size > MAX_PIXELS:
        raise InputError(f"The grid has {z.size:,} x {x.size:,} pixels; the limit is {MAX_PIXELS:,} in all.")
    return x, z


def _checked_axis(values: Any, name: str) -> Array:
    axis = np.atleast_1d(np.squeeze(values.numpy(force=True) if hasattr(values, "detach") else values))
    if axis.ndim != 1 or not axis.size or axis.dtype.kind not in "fiu":
        raise InputError(f"{name} must be a 1-D array of positions in metres, not {axis.dtype} {axis.shape}.")
    if axis.size > MAX_AXIS:
        raise InputError(f"{name} has {axis.size:,} points; the limit is {MAX_AXIS:,}.")
    axis = axis.astype(float)
    quantities.position(axis[np.argmax(np.abs(axis))], name)
    return axis


def default_grid(scan: ChannelData) -> tuple[Array, Array]:
    """The box round the recorded part of the lines, at a third of a wavelength across and a quarter down."""
    acquisition = scan.acquisition
    lines, wavelength = Lines.of(acquisition), acquisition.wavelength
    origin_times = [
        transmit.origin_time(acquisition.probe, acquisition.c) for transmit in acquisition.transmits
    ]
    starts = (acquisition.t0 - origin_times) * acquisition.c / 2
    near = max(starts.min(), 0.0)
    far = min(
        starts.max() + (scan.samples - 1) / acquisition.fs * acquisition.c / 2, 0.9 * quantities.position.high
    )
    if far <= near:
        raise InputError(
            f"With t0 = {acquisition.t0[0]:g} s the record holds no echo from in front of the array."
        )
    x = lines.x + np.outer([near, far], np.sin(lines.angle))
    z = lines.z + np.outer([near, far], np.cos(lines.angle))
    if len(lines) == 1:
        x = np.append(x, acquisition.probe.x)
    return _axis(x, wavelength / 3, DEFAULT_SHAPE[1]), _axis(z, wavelength / 4, DEFAULT_SHAPE[0])


def _axis(positions: Array, step: float, most: int) -> Array:
    low, high = positions.min(), positions.max()
    return np.linspace(low, high, min(math.ceil((high - low) / step) + 1, most))
