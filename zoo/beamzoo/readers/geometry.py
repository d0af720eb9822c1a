"""Probes and transmits, recovered from the element positions and firing times that files store."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.probes import Probe, catalogue_name
from beamzoo.transmit import MAX_FOCUS, Transmit

# Tolerances: element positions in pitches, wavefronts in wavelengths.
POSITION_ERROR = 0.1
PLANE_ERROR = 1 / 16
SPHERE_ERROR = 1 / 2


def make_probe(elements: int, pitch: float, name: str | None = None, **known: Any) -> Probe:
    """A probe from a file's facts. The catalogue adds the rest, if it has one of that name and shape."""
    facts = {"elements": elements, "pitch": pitch} | {key: value for key, value in known.items() if value}
    if listed_name := catalogue_name(name or ""):
        listed = Probe.named(listed_name)
        if listed.elements == elements and math.isclose(listed.pitch, pitch, rel_tol=0.03):
            facts = listed.model_dump(exclude={"radius"}) | facts
    if facts.get("width"):
        facts["width"] = min(facts["width"], pitch)
    return Probe.parse({"name": name[:80] if name else None} | facts, "The probe")


def fit_probe(positions: Array, name: str | None = None, **known: Any) -> Probe:
    """The probe whose elements lie at `positions` [(x, y, z), element], wherever their origin is."""
    if positions.ndim != 2 or len(positions) != 3 or not np.isfinite(positions).all():
        raise InputError("The element positions are not finite (x, y, z) values.")
    x, y, z = positions
    pitch = float(np.hypot(np.diff(x), np.diff(z)).mean())
    if np.ptp(y) > POSITION_ERROR * pitch:
        raise InputError("The probe has several rows of elements; only one-dimensional arrays are supported.")
    radius = None
    if (bulge := np.ptp(z)) > POSITION_ERROR * pitch / 10:
        circle = np.linalg.lstsq(np.column_stack([2 * x, 2 * z, np.full_like(x, bulge)]), x**2 + z**2)[0]
        radius = _tidy(np.hypot(x - circle[0], z - circle[1]).mean())
        pitch = 2 * radius * math.asin(min(pitch / (2 * radius), 1))
    probe = make_probe(len(x), _tidy(pitch), name, radius=radius, **known)
    if max(np.ptp(x - probe.x), np.ptp(z - probe.z)) > 2 * POSITION_ERROR * pitch:
        raise InputError("The elements are not evenly spaced towards +x along a line or a convex arc.")
    return probe


def _tidy(value: float) -> float:
    """Without the noise of single precision, so that each format gives the same probe."""
    return float(f"{value:.6g}")


def surface_point(probe: Probe, x: float) -> tuple[float, float]:
    """The point of the probe's face at `x`."""
    return x, math.sqrt(max(probe.radius**2 - x**2, 0)) - probe.radius if probe.radius else 0.0


def surface_tilt(probe: Probe, x: float) -> float:
    """The angle of the face's normal at `x`."""
    return math.atan2(x, surface_point(probe, x)[1] + probe.radius) if probe.radius else 0.0


def centre_time(transmit: Transmit, probe: Probe, c: float) -> float:
    """When the wave passes the centre of the array, on the transmit's own clock.

    As in UFF, a spherical wave counts as passing it one source distance before it reaches a source in front
    of the centre, or after it leaves one behind.
    """
    if transmit.kind == "plane":
        x, z = transmit.origin
        path = -x * math.sin(transmit.angle) - z * math.cos(transmit.angle)
    else:
        x, z = transmit.focal_point
        path = transmit.focus + math.hypot(x, z) * (1 if z < -POSITION_ERROR * probe.pitch / 2 else -1)
    return transmit.origin_time(probe, c) + path / c


def focal_distance(curvature: float) -> float:
    return 1 / curvature if abs(curvature) * MAX_FOCUS > 1 else math.inf


def single_element(probe: Probe, element: int) -> Transmit:
    """One element firing alone, as in synthetic aperture scans: a source just behind the face."""
    x, z, tilt = (float(value) for value in probe.surface(np.array(element)))
    return Transmit(tilt, -probe.pitch / 100, (x, z), (np.arange(probe.elements) == element).astype(float))


def fit_transmit(
    probe: Probe,
    delays: Array,
    c: float,
    fc: float,
    weights: Array | None = None,
    origin_x: float | None = None,
) -> tuple[Transmit, float]:
    """The wave that these firing times send, and the time among them at which its own clock starts.

    A NaN delay or a zero weight marks a silent element. The wave's axis leaves the array at `origin_x` if
    that lies among the firing elements, and otherwise at their centre.
    """
    weights = np.ones(probe.elements) if weights is None else weights
    if delays.shape != (probe.elements,) or weights.shape != delays.shape:
        raise InputError(
            f"A transmit has {delays.size} delays and {weights.size} weights for {probe.elements} elements."
        )
    weights = np.where(np.isfinite(delays), np.nan_to_num(weights), 0.0)
    firing = np.flatnonzero(weights)
    if firing.size == 0:
        raise InputError("No element fires in one of the transmits.")
    if weights.min() < 0 < weights.max():
        raise InputError("A transmit has weights of both signs; decode coded transmits before imaging them.")
    x, z = probe.x[firing], probe.z[firing]
    if origin_x is None or not x[0] <= origin_x <= x[-1]:
        origin_x = float(probe.surface((firing[0] + firing[-1]) / 2)[0])
    origin = surface_point(probe, origin_x)
    tilt = surface_tilt(probe, origin_x)
    if firing.size < 3:
        angle, focus = tilt, single_element(probe, firing[0]).focus
    else:
        path = c * (delays[firing] - delays[firing].min())
        angle, focus = _fit_wavefront(x - origin[0], z - origin[1], path, c / fc, tilt)
    transmit = Transmit(round(angle, 7) + 0.0, focus, origin)
    if (weights != 1).any():
        transmit = replace(transmit, apodization=weights)
    return transmit, float(np.nanmean(delays - transmit.delays(probe, c)))


def _fit_wavefront(x: Array, z: Array, path: Array, wavelength: float, tilt: float) -> tuple[float, float]:
    """Angle and focal distance of the front that has travelled `path`, plus a constant, at each (x, z)."""

    def misfit(angle: float, curvature: float) -> Array:
        # Equal to f - sign(f) * (distance to the focus), but smooth where the curvature 1 / f passes zero.
        along, square = x * math.sin(angle) + z * math.cos(angle), x**2 + z**2
        root = np.sqrt(np.abs(1 - 2 * curvature * along + curvature**2 * square))
        error: Array = ((2 * along - curvature * square) / (1 + root) - path) / wavelength
        return error - float(error.mean())

    across, depth = x * math.cos(tilt) - z * math.sin(tilt), x * math.sin(tilt) + z * math.cos(tilt)
    span = float(np.ptp(across))
    columns = np.column_stack([across, depth, np.full_like(x, span)])
    steering = math.asin(np.clip(np.linalg.lstsq(columns, path)[0][0], -1, 1))
    if np.abs(misfit(tilt + steering, 0.0)).max() <= PLANE_ERROR:
        return tilt + steering, math.inf

    from scipy.optimize import leastsq

    bend, slope, _ = np.polyfit(across / span, (path - depth) / span, 2)
    start = [tilt + math.asin(np.clip(slope, -0.99, 0.99)), -2 * bend]
    (angle, curvature), *_ = leastsq(lambda p: misfit(p[0], p[1] / span), start, full_output=True)
    error = float(misfit(angle, curvature / span).std())
    if error > SPHERE_ERROR or not math.isfinite(error):
        raise InputError(
            f"The firing times fit neither a plane nor a spherical wave (off by {error:.3g} wavelengths). "
            "They should be in seconds; several beams in one firing are not supported."
        )
    if math.cos(angle - tilt) < 0:  # A flat array cannot tell a focus from its mirror image.
        angle = math.pi + 2 * tilt - angle
    return math.remainder(angle, math.tau), focal_distance(curvature / span)
