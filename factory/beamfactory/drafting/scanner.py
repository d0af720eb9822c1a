"""The scanner settings that simulate a scan's acquisition, as the text of a study."""

import json
import math
import textwrap
from typing import Any

import numpy as np

from beamfactory.simulation import Pulse
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.probes import CATALOGUE, Probe

_SAME_PITCH = 0.01
_SAME_FOCUS = 0.01
_SAME_ANGLE = math.radians(0.05)
_NARROWEST_SWEEP = math.radians(20)
_APODIZATION_POINTS = 17


def in_mm(length: float) -> str:
    return f"{round(1e3 * length, 6) + 0.0:.5g} mm"


def _in_degrees(angle: float) -> str:
    return f"{round(math.degrees(angle), 3) + 0.0:g} deg"


def _flow(items: Any) -> str:
    """A YAML list, folded between its items."""
    text = " ".join(f"{item},".replace(" ", "\0") for item in items)
    return (
        "["
        + textwrap.fill(text[:-1], 90, subsequent_indent=" " * 4, break_on_hyphens=False).replace("\0", " ")
        + "]"
    )


def lacking(acquisition: Acquisition) -> dict[str, str]:
    """What a simulation needs and the scan does not say, each with a likely value."""
    probe, wavelength = acquisition.probe, acquisition.wavelength
    typical = {"width": 0.9 * probe.pitch, "height": 22 * wavelength, "elevation_focus": 90 * wavelength}
    twin = _catalogue_twin(acquisition)
    likely = {
        key: in_mm(min(getattr(twin, key), probe.pitch if key == "width" else math.inf) if twin else size)
        for key, size in typical.items()
        if getattr(probe, key) is None
    }
    if acquisition.bandwidth is None:
        pulse = Pulse.gaussian(acquisition.fc, probe.bandwidth or 0.75)
        likely["bandwidth"] = f"{100 * pulse.echo_bandwidth / acquisition.fc:.0f} %"
    return likely


def _catalogue_twin(acquisition: Acquisition) -> Probe | None:
    own = acquisition.probe
    twins = [
        probe
        for probe in map(Probe.named, CATALOGUE)
        if (probe.elements, probe.kind) == (own.elements, own.kind)
        and math.isclose(probe.pitch, own.pitch, rel_tol=_SAME_PITCH)
    ]
    return min(twins, key=lambda probe: abs((probe.fc or 0) - acquisition.fc), default=None)


def probe_lines(probe: Probe) -> dict[str, str]:
    sizes = probe.model_dump(
        include={"pitch", "radius", "width", "height", "elevation_focus"}, exclude_none=True
    )
    name = "".join(filter(str.isprintable, probe.name or ""))
    lines = {"name": name and json.dumps(name, ensure_ascii=False), "elements": str(probe.elements)}
    lines |= {"phased": "true" * probe.phased} | {key: in_mm(size) for key, size in sizes.items()}
    return {key: text for key, text in lines.items() if text}


def sequence_lines(acquisition: Acquisition) -> dict[str, str]:
    probe, transmits = acquisition.probe, acquisition.transmits
    kinds = sorted({transmit.kind for transmit in transmits})
    if len(kinds) > 1:
        raise InputError(
            f"The scan mixes {' and '.join(kinds)} waves. A model serves one kind: choose with --transmits."
        )
    wave, weights = kinds[0], np.abs([transmit.weights(probe) for transmit in transmits])
    origins = np.array([transmit.origin[0] for transmit in transmits])
    if wave == "plane" and probe.radius is None:
        origins = (weights != 0) @ probe.x / np.count_nonzero(weights, axis=1)
    angles = [transmit.angle for transmit in transmits] - np.interp(origins, probe.x, probe.tilt)
    foci = np.abs([transmit.focus for transmit in transmits])
    one_focus = wave == "plane" or np.ptp(foci) <= _SAME_FOCUS * foci.min()
    centred = np.abs(origins).max() <= probe.pitch
    sweeps = np.ptp(angles) > _SAME_ANGLE or (centred and probe.phased)
    walks = wave == "focused" and one_focus and not sweeps

    lines = {"wave": wave} | ({} if wave == "plane" else {"focus": in_mm(float(np.median(foci)))})
    if walks:
        lines["angles"] = _flow([_in_degrees(float(np.median(angles)))])
    elif centred and one_focus:
        lines["angles"] = _flow(
            map(_in_degrees, _widened(angles, acquisition) if wave == "focused" else angles)
        )
    else:
        own_foci = ["" if one_focus else f", focus: {in_mm(focus)}" for focus in foci]
        lines["transmits"] = "".join(
            f"\n    - {{origin: {in_mm(x)}, angle: {_in_degrees(angle)}{focus}}}"
            for x, angle, focus in zip(origins, angles, own_foci, strict=True)
        )
    return lines | _aperture_lines(acquisition, weights, walks)


def _widened(angles: Array, acquisition: Acquisition) -> Array:
    """Focused lines are imaged one by one, so a narrow sweep can go on to where it holds the test cysts."""
    angles, probe = np.unique(angles), acquisition.probe
    step = acquisition.wavelength / (2 * probe.elements * probe.pitch)
    before, after = (np.arange(step, end + _NARROWEST_SWEEP, step) for end in (angles[0], -angles[-1]))
    return np.concatenate([angles[0] - before[::-1], angles, angles[-1] + after])


def _aperture_lines(acquisition: Acquisition, weights: Array, walks: bool) -> dict[str, str]:
    probe, lines = acquisition.probe, {}
    widest = weights[np.count_nonzero(weights, axis=1).argmax()]
    taper = widest[widest != 0] / widest.max()
    listening = max(np.count_nonzero(transmit.receivers(probe) >= 0) for transmit in acquisition.transmits)
    if len(taper) < probe.elements:
        lines["active_elements"] = str(len(taper))
    if listening != (len(taper) if walks else probe.elements):
        lines["receive_elements"] = str(listening)
    if taper.min() < 0.99:
        points = np.interp(np.linspace(0, 1, _APODIZATION_POINTS), np.linspace(0, 1, len(taper)), taper)
        lines["apodization"] = _flow(f"{weight:.3g}" for weight in points)
    return lines
