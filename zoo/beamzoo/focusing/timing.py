"""How far sound travels from the transmit to a point, and back to an element.

The two path functions take NumPy arrays for `travel_times`, lanes in the kernels and tensors on a GPU.
"""

import math
from typing import Any

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import if_less, shared, sqrt
from beamzoo.transmit import Transmit


def wave_of(transmit: Transmit, delayed: bool) -> Array:
    """Origin x and z, sine and cosine of the direction, virtual source's setback (or -1), and `delayed`."""
    setback = -transmit.focus if transmit.kind == "diverging" and not delayed else -1.0
    return np.array([*transmit.origin, math.sin(transmit.angle), math.cos(transmit.angle), setback, delayed])


@shared
def transmit_path(wave: Any, x: Any, z: Any) -> Any:
    """From the wave's origin to the points.

    A focused wave is timed along its axis, as a plane one is. It images only points near that axis, where a
    virtual source at the focus would agree but for a seam at the focal depth.
    """
    across, down, setback = x - wave[0], z - wave[1], wave[4]
    plane = across * wave[2] + down * wave[3]
    across, down = across + setback * wave[2], down + setback * wave[3]
    return if_less(setback, 0, plane, sqrt(across * across + down * down) - setback)


@shared
def round_trip(wave: Any, outward: Any, across: Any, down: Any) -> Any:
    """The `outward` path plus the way back to an element that lies `across` and `down` from the points."""
    if wave[5]:
        return outward + outward
    return outward + sqrt(across * across + down * down)


def travel_times(acquisition: Acquisition, x: Any, z: Any, elements: Any = None) -> Array:
    """When each point's echo peaks on each transmit's clock: [transmit, channel, point].

    `x` and `z` list the points. `elements` holds each channel's element number; by default, all of them.
    """
    probe = acquisition.probe
    x, z = (np.ravel(axis).astype(float) for axis in np.broadcast_arrays(x, z))
    element_x, element_z, _ = probe.surface(np.arange(probe.elements) if elements is None else elements)
    across, down = x - element_x[:, None], z - element_z[:, None]
    times = np.empty((len(acquisition.transmits), *across.shape))
    for index, transmit in enumerate(acquisition.transmits):
        wave = wave_of(transmit, acquisition.delayed)
        path = round_trip(wave, transmit_path(wave, x, z), across, down)
        times[index] = transmit.origin_time(probe, acquisition.c) + path / acquisition.c
    return times
