"""An aperture's pulse, focusing, apodization and baffle."""

from dataclasses import replace
from typing import Any

import numpy as np

from beamfactory.fieldii.state import program
from beamfactory.fieldii.transducer import DynamicFocus, Timeline
from beamfactory.simulation.pulse import checked_waveform
from beamzoo import quantities
from beamzoo.errors import InputError


def checked_count(value: Any, name: str, most: int) -> int:
    number = quantities.Quantity({"": 1.0}, 1, most)(value, name)
    if not number.is_integer():
        raise InputError(f"{name} = {value} must be a whole number.")
    return int(number)


def xdc_impulse(Th: int, pulse: Any) -> None:
    program().find(Th).impulse_response = checked_waveform(pulse, "The impulse response")


def xdc_excitation(Th: int, pulse: Any) -> None:
    program().find(Th).excitation = checked_waveform(pulse, "The excitation")


def xdc_center_focus(Th: int, point: Any) -> None:
    """The point from which later calls measure their delays, and from which a dynamic focus sets out."""
    program().find(Th).focus_origin = _timeline(0, point, 3, "point").values[0]


def xdc_focus(Th: int, times: Any, points: Any) -> None:
    transducer, (starts, foci) = program().find(Th), _timeline(times, points, 3, "points")
    xdc_focus_times(Th, starts, transducer.focus_delays(foci, program().options["c"]))


def xdc_focus_times(Th: int, times: Any, delays: Any) -> None:
    transducer = program().find(Th)
    timeline = _timeline(times, delays, len(transducer.centres), "delays")
    quantities.time(np.abs(timeline.values).max(), "The largest delay")
    transducer.delays, transducer.dynamic_focus = timeline, None


xdc_times_focus = xdc_focus_times


def xdc_dynamic_focus(Th: int, time: float, dir_zx: float, dir_zy: float) -> None:
    """From `time` on, focus along a line at each scatterer's own distance from the centre of focus."""
    slopes = np.tan([quantities.angle(dir_zx, "dir_zx"), quantities.angle(dir_zy, "dir_zy")])
    direction = np.append(slopes, 1) / np.sqrt(1 + slopes @ slopes)
    program().find(Th).dynamic_focus = DynamicFocus(quantities.time(time, "time"), direction)


def xdc_apodization(Th: int, times: Any, values: Any) -> None:
    transducer = program().find(Th)
    transducer.apodization = _timeline(times, values, len(transducer.centres), "values")


def xdc_baffle(Th: int, soft_baffle: int) -> None:
    transducer = program().find(Th)
    transducer.shape = replace(transducer.shape, soft_baffle=bool(soft_baffle))


def _timeline(times: Any, values: Any, columns: int, name: str) -> Timeline:
    starts, rows = np.array(times, float).ravel(), np.array(values, float, ndmin=2)
    if rows.shape != (len(starts), columns) or not rows.size:
        raise InputError(
            f"{name} must have shape {(len(starts), columns)}, a row for each time, not {rows.shape}."
        )
    if not (np.isfinite(rows).all() and np.isfinite(starts).all() and (np.diff(starts) >= 0).all()):
        raise InputError(f"{name} and their times must be finite, and the times in rising order.")
    return Timeline(starts, rows)
