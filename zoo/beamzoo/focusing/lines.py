"""A beamformer's own grid: straight lines that leave the array, sampled at even ranges."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values
from beamzoo.devices import CPU
from beamzoo.errors import InputError
from beamzoo.focusing.scan_conversion import ScanConverter, locate
from beamzoo.probes import Probe

MAX_LINE_POINTS = 2**25
STEERABLE_PITCH = 0.65  # wavelengths
WIDEST_GAP = 1.6  # wavelengths
FAN = math.radians(45)
WIDEST_FAN = math.radians(80)


def is_line_scan(acquisition: Acquisition) -> bool:
    """Whether each transmit images only its own axis."""
    return acquisition.delayed or all(transmit.kind == "focused" for transmit in acquisition.transmits)


def is_finely_swept(acquisition: Acquisition) -> bool:
    """Whether a line scan's lines lie so close that no point can hide between them."""
    if not is_line_scan(acquisition) or len(lines := Lines.of(acquisition)) == 1:
        return False
    probe, wavelength = acquisition.probe, acquisition.wavelength
    turn = 0 if probe.radius else np.diff(lines.angle).max() * probe.elements * probe.pitch
    return bool(np.diff(lines.centre).max() * probe.pitch <= WIDEST_GAP * wavelength and turn <= wavelength)


def can_steer(acquisition: Acquisition) -> bool:
    """Whether a flat array hears points beyond its ends."""
    probe = acquisition.probe
    return probe.phased or probe.pitch <= STEERABLE_PITCH * acquisition.wavelength


@dataclass(frozen=True, eq=False)
class Lines:
    """Lines from left to right that leave (`x`, `z`) at `angle`, with apertures around element `centre`.

    `beams` holds each line's own transmits; it is empty when every line compounds all of them. `start` is the
    first line's number among all those of the acquisition.
    """

    x: Array
    z: Array
    angle: Array
    centre: Array
    wavelength: float
    beams: tuple[tuple[int, ...], ...] = ()
    start: int = 0

    @classmethod
    def of(cls, acquisition: Acquisition, spacing: float = 0.5) -> Self:
        """The transmits' axes in a line scan. Otherwise a lattice, about `spacing` wavelengths apart or less.

        That is on the array's face, with a line on every element. A phased array's fan has this spacing at a
        range of twice its aperture.
        """
        probe, wavelength = acquisition.probe, acquisition.wavelength
        if is_line_scan(acquisition):
            return cls._along_transmits(acquisition)
        if half := half_fan(acquisition):
            step = spacing * wavelength / (2 * probe.elements * probe.pitch)
            angle = step * np.arange(-(count := math.ceil(half / step)), count + 1)
            origin = np.zeros_like(angle)
            return cls(origin, origin, angle, origin + (probe.elements - 1) / 2, wavelength)
        per_element = math.ceil(0.95 * probe.pitch / (spacing * wavelength))
        centre = np.arange((probe.elements - 1) * per_element + 1) / per_element
        return cls(*probe.surface(centre), centre, wavelength)

    @classmethod
    def _along_transmits(cls, acquisition: Acquisition) -> Self:
        probe = acquisition.probe
        axes = np.array([(*transmit.origin, transmit.angle) for transmit in acquisition.transmits])
        x, z, angle, centre = _leave_face(probe, *axes.T)
        order = np.argsort(x + np.sin(angle) * probe.elements * probe.pitch, kind="stable")
        shift, turn = np.diff(centre[order]), np.diff(angle[order])
        if (shift < -1).any() or (turn < -0.02).any():
            raise InputError(
                "The transmits' axes cross, as when a focused sweep is repeated at several steering angles. "
                "Image one sweep at a time, with scan.select(transmits=...)."
            )
        # Firings along one axis (focal zones, halves of the receive aperture) make one line.
        groups = np.split(order, 1 + np.flatnonzero((np.abs(shift) > 0.02) | (np.abs(turn) > 1e-4)))
        chosen, beams = [group[0] for group in groups], tuple(tuple(group.tolist()) for group in groups)
        return cls(x[chosen], z[chosen], angle[chosen], centre[chosen], acquisition.wavelength, beams)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, part: slice) -> Self:
        return replace(
            self,
            x=self.x[part],
            z=self.z[part],
            angle=self.angle[part],
            centre=self.centre[part],
            beams=self.beams[part],
            start=self.start + part.indices(len(self))[0],
        )

    def locate(self, x: Array, z: Array) -> tuple[Array, Array]:
        """Each pixel's fractional line number (NaN outside the lines) and its range: both [z, x]."""
        axes = np.column_stack([self.x, self.z, np.sin(self.angle), np.cos(self.angle)])
        return locate(axes, np.array(x, float), np.array(z, float), self.wavelength / 2)

    def covering(
        self, x: Array, z: Array, step: float, margin: float = 0.0, spare: int = 0, multiple: int = 1
    ) -> tuple[Self, Array]:
        """The lines and ranges that scan conversion onto `x`, `z` needs, and `spare` lines and `margin` more.

        Ranges are whole numbers of `step`, whatever the grid. The first of those numbers and their count are
        multiples of `multiple`.
        """
        line, distance = self.locate(x, z)
        seen = ~np.isnan(line)
        line, distance = (line[seen], distance[seen]) if seen.any() else (np.zeros(1), np.zeros(1))
        kept = self[max(int(line.min()) - 1 - spare, 0) : int(line.max()) + 3 + spare]
        start = max(math.floor((distance.min() - margin) / step) - 1, 0) // multiple * multiple
        stop = math.ceil(((distance.max() + margin) / step + 3) / multiple) * multiple
        if len(kept) * (stop - start) > MAX_LINE_POINTS:
            raise InputError(
                f"The grid needs {len(kept):,} lines of {stop - start:,} points; the limit is "
                f"{MAX_LINE_POINTS:,} points. Image a smaller region."
            )
        return kept, step * np.arange(start, stop)

    def scan_convert(self, values: Values, ranges: Array, x: Array, z: Array, cycles: int = 2) -> Values:
        """Cubic interpolation of an envelope or analytic signal [line, range] onto [z, x]; 0 outside.

        A complex signal's carrier has `cycles` periods per wavelength of range.
        """
        return self.scan_converter(ranges, x, z, values.device, cycles)(values)

    def scan_converter(
        self, ranges: Array, x: Array, z: Array, device: object = CPU, cycles: int = 2
    ) -> ScanConverter:
        """`scan_convert` as a function of the values alone, for many frames."""
        return ScanConverter(*self.locate(x, z), ranges, self.wavelength / cycles, bool(self.beams), device)


def half_fan(acquisition: Acquisition) -> float:
    """Half the sector that a flat array's unfocused waves sweep; 0 if they light only a rectangle."""
    probe, transmits = acquisition.probe, acquisition.transmits
    steering = max(abs(transmit.angle) for transmit in transmits)
    sweeps = steering > FAN / 2 or any(transmit.kind == "diverging" for transmit in transmits)
    if probe.radius is None and (probe.phased or (sweeps and can_steer(acquisition))):
        return min(max(FAN, steering + FAN / 4), WIDEST_FAN)
    return 0.0


def _leave_face(probe: Probe, x: Array, z: Array, angle: Array) -> tuple[Array, Array, Array, Array]:
    """Where axes through (x, z) cross the array's face: x, z, angle and the element number there."""
    if probe.radius is None:
        along = x - z * np.tan(angle)
    else:
        miss = x * np.cos(angle) - (z + probe.radius) * np.sin(angle)
        along = probe.radius * (angle + np.arcsin(np.clip(miss / probe.radius, -1, 1)))
    centre = along / probe.pitch + (probe.elements - 1) / 2
    return *probe.surface(centre)[:2], angle, centre
