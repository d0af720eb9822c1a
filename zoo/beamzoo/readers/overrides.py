"""Putting the user's values in the place of a file's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.readers import signals
from beamzoo.readers.geometry import centre_time, fit_transmit, focal_distance, surface_point, surface_tilt
from beamzoo.readers.parameters import ScanParameters
from beamzoo.transmit import Transmit

# Phased arrays have a pitch near half a wavelength, and linear ones near a whole one.
PHASED_PITCH = 0.65


def override(scan: ChannelData, given: ScanParameters) -> ChannelData:
    stored = scan.acquisition
    names = {"fs", "fc", "c", "bandwidth", "delayed", "demodulation_frequency"}
    changes = given.model_dump(include=names, exclude_none=True)
    acquisition = replace(stored, probe=_probe(stored.probe, given), **changes)
    transmits, first_firings = _transmits(stored, acquisition, given)
    probe, c = acquisition.probe, acquisition.c
    if given.t0 is None:
        # Whatever else changes, each wave leaves its origin when the file says it does.
        t0 = stored.t0 - [transmit.origin_time(stored.probe, stored.c) for transmit in stored.transmits]
        t0 += [transmit.origin_time(probe, c) for transmit in transmits]
    elif given.clock == "centre":
        at_centre = [
            centre_time(wave, probe, c) if wave.kind == "plane" else wave.origin_time(probe, c)
            for wave in transmits
        ]
        t0 = one_each(given.t0, len(transmits), "t0") + at_centre
    else:
        t0 = one_each(given.t0, len(transmits), "t0") - first_firings
    scan = replace(scan, acquisition=_mark_phased(replace(acquisition, transmits=transmits)))
    return signals.retimed(scan, t0 - (given.pulse_delay or 0.0))


def one_each(values: Any, transmits: int, name: str, shared: bool = True) -> Array:
    """A value or row for each transmit. If it can be `shared`, a single one stands for all."""
    array = np.asarray(values)
    if len(array) != transmits and not (shared and len(array) == 1):
        raise InputError(f"{name} has {len(array)} entries, but the scan has {transmits} transmits.")
    return np.broadcast_to(array, (transmits, *array.shape[1:]))


def _probe(stored: Probe, given: ScanParameters) -> Probe:
    probe = given.probe or stored
    if probe.elements != stored.elements:
        raise InputError(f"The probe has {probe.elements} elements, but the scan has {stored.elements}.")
    changes = given.model_dump(include={"pitch", "radius"}, exclude_none=True)
    if probe.width and given.pitch and probe.width > given.pitch:
        changes["width"] = None
    return Probe.parse(probe.model_dump() | changes, "probe")


def _transmits(
    stored: Acquisition, new: Acquisition, given: ScanParameters
) -> tuple[tuple[Transmit, ...], Array]:
    """The transmits, and when each first fires on the clock of the given delays."""
    transmits, count = list(stored.transmits), len(stored.transmits)
    first_firings = np.zeros(count)

    def change(field: str, values: Any) -> None:
        transmits[:] = [replace(old, **{field: value}) for old, value in zip(transmits, values, strict=True)]

    probe = new.probe
    if given.origins:
        origins = one_each(given.origins, count, "origins").tolist()
        turns = [
            surface_tilt(probe, x) - surface_tilt(probe, old.origin[0])
            for x, old in zip(origins, transmits, strict=True)
        ]
        change("angle", [old.angle + turn for old, turn in zip(transmits, turns, strict=True)])
        change("origin", [surface_point(probe, x) for x in origins])
    if given.aperture:
        windows = [_window(probe, transmit, given.aperture) for transmit in transmits]
        change("apodization", [np.isin(np.arange(probe.elements), window) * 1.0 for window in windows])
    if given.delays:
        for index, delays in enumerate(one_each(given.delays, count, "delays")):
            origin_x = transmits[index].origin[0] if given.origins else None
            fitted, first_firings[index] = fit_transmit(probe, delays, new.c, new.fc, origin_x=origin_x)
            transmits[index] = replace(fitted, receive=transmits[index].receive)
    elif new.c != stored.c and not new.delayed:
        transmits = [_refracted(transmit, new.c / stored.c, probe) for transmit in transmits]
    if given.angles:
        shared = given.origins is not None
        change("angle", one_each(given.angles, count, "angles", shared).tolist())
    if given.focus:
        change("focus", one_each(given.focus, count, "focus").tolist())
    if given.receive == "centred":
        change("receive", [_window(probe, transmit, stored.channels) for transmit in transmits])
    elif given.receive:
        change("receive", one_each(given.receive, count, "receive"))
    return tuple(transmits), first_firings


def _window(probe: Probe, transmit: Transmit, count: int) -> Array:
    """The `count` elements around a transmit's origin, with -1 beyond the ends of the array."""
    middle = np.interp(transmit.origin[0], probe.x, np.arange(probe.elements))
    elements = math.floor(middle - (count - 1) / 2 + 0.501) + np.arange(count)
    return np.where((elements >= 0) & (elements < probe.elements), elements, -1)


def _refracted(transmit: Transmit, ratio: float, probe: Probe) -> Transmit:
    """The wave that the same firing times send when sound is `ratio` times as fast as the scanner assumed."""
    tilt = surface_tilt(probe, transmit.origin[0])
    before = transmit.angle - tilt
    after = math.asin(max(-1.0, min(ratio * math.sin(before), 1.0)))
    if transmit.kind == "plane" and not probe.radius:
        return replace(transmit, angle=after)
    # The second derivative of the firing path along the array scales by the ratio, as the first does.
    face = 1 / probe.radius if probe.radius else 0.0
    bend = ratio * (math.cos(before) ** 2 / transmit.focus + face * math.cos(before)) - face * math.cos(after)
    return replace(transmit, angle=tilt + after, focus=focal_distance(bend / math.cos(after) ** 2))


def _mark_phased(acquisition: Acquisition) -> Acquisition:
    """Files do not say whether a flat array is phased, which makes its field of view a sector."""
    probe = acquisition.probe
    fans_out = all(
        transmit.kind != "plane" and transmit.origin == (0, 0) for transmit in acquisition.transmits
    )
    if probe.kind == "linear" and fans_out and probe.pitch < PHASED_PITCH * acquisition.wavelength:
        return replace(acquisition, probe=probe.model_copy(update={"phased": True}))
    return acquisition
