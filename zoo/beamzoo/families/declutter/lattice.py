"""The points at which the gain is estimated, and what is observed there. No feature carries a unit."""

import math
from typing import NamedTuple

import numpy as np
from torch import Tensor

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values
from beamzoo.channel_data import ChannelData
from beamzoo.focusing import Aperture, Echoes, Lines, Points, beamspace

LINE_SPACING, RANGE_STEP = 0.6, 0.75  # wavelengths
# Of fc. Outside it, scanners differ most and noise outweighs the echoes.
BAND = (0.55, 1.35)
GEOMETRY_PLANES = 5
_USUAL_ELEMENTS = 48
# Beyond these, more makes no difference to what the network should do.
_WIDEST_BEAM, _MOST_TRANSMITS = 64, 12


class Lattice(NamedTuple):
    """Lines and ranges, with the apertures of DAS at their points."""

    acquisition: Acquisition
    lines: Lines
    ranges: Array
    points: Points

    @classmethod
    def of(cls, acquisition: Acquisition, lines: Lines, ranges: Array) -> "Lattice":
        return cls(acquisition, lines, ranges, Points.on_lines(acquisition, lines, ranges, Aperture()))

    def observe(self, scan: ChannelData) -> tuple[Array, Array, float]:
        """`beams` of the first frame, on the CPU, and the scale divided out."""
        echoes = Echoes(scan)
        return *self.beams(echoes), echoes.scale

    def beams(self, echoes: Echoes) -> tuple[Values, Values]:
        """Beams -1, 0 and 1 [beam, line, range] and the channels' summed power, less `echoes.scale`."""
        fc = self.acquisition.fc
        beams, norm = beamspace(echoes.limited_to((BAND[0] * fc, BAND[1] * fc)), self.points, orders=1)
        shrink = 1 / echoes.scale
        return beams * shrink, (norm * shrink) ** 2

    def lines_per_beam(self) -> Array:
        """The distance from the receive beam's axis to its first null, in lines: [line, range]."""
        return np.asarray(self._beam_width() / line_gap(self.acquisition, self.ranges).astype(np.float32))

    def geometry(self) -> Array:
        """What the scanner is like at each point, in logarithms of about -1 to 1: [plane, line, range]."""
        acquisition = self.acquisition
        transmits = 1 if self.lines.beams else len(acquisition.transmits)
        lit = _transmit_width(acquisition, self.ranges).astype(np.float32) / self._beam_width()
        ratios: tuple[Array | float, ...] = (
            np.clip(self.lines_per_beam(), 0.25, 16) / 3,
            np.maximum(self.points.count, 1) / _USUAL_ELEMENTS,
            np.clip(lit, 0.5, _WIDEST_BEAM) / 8,
            min(transmits, _MOST_TRANSMITS),
            (acquisition.probe.pitch / acquisition.wavelength) ** 3,
        )
        planes = np.empty((GEOMETRY_PLANES, len(self.lines), len(self.ranges)), np.float32)
        for plane, ratio in zip(planes, ratios, strict=True):
            plane[...] = np.log(ratio) / 2
        return planes

    def _beam_width(self) -> Array:
        acquisition = self.acquisition
        reach = (
            np.maximum(self.ranges, acquisition.wavelength) * acquisition.wavelength / acquisition.probe.pitch
        )
        return np.asarray(reach.astype(np.float32) / np.maximum(self.points.count, 1))


def element_count(geometry: Tensor) -> Tensor:
    """How many elements each point's aperture spans, read back from a batch of `Lattice.geometry`."""
    return _USUAL_ELEMENTS * (2 * geometry[:, 1]).exp()


def is_narrow_beam(geometry: Tensor) -> Tensor:
    """Where the transmit beam is under eight receive beams wide, from a batch of `Lattice.geometry`."""
    return geometry[:, 2] < 0


def all_lines(acquisition: Acquisition) -> Lines:
    return Lines.of(acquisition, LINE_SPACING)


def line_gap(acquisition: Acquisition, ranges: Array) -> Array:
    """The mean distance between neighbouring lines; as good as infinite if there is only one."""
    lines = all_lines(acquisition)
    if len(lines) == 1:
        return np.ones_like(ranges)
    span = np.ptp(lines.centre) * acquisition.probe.pitch + np.ptp(lines.angle) * ranges
    return np.asarray(np.maximum(span / (len(lines) - 1), 1e-6))


def _transmit_width(acquisition: Acquisition, ranges: Array) -> Array:
    """Roughly how wide the transmit beam is, once the transmits are compounded."""
    transmits, wavelength = acquisition.transmits, acquisition.wavelength
    middle = transmits[len(transmits) // 2]
    if middle.kind == "focused":
        aperture = np.count_nonzero(middle.weights(acquisition.probe)) * acquisition.probe.pitch
        return np.hypot(wavelength * ranges / aperture, aperture * (1 - ranges / middle.focus))
    sines = [
        np.full_like(ranges, math.sin(wave.angle))
        if wave.kind == "plane"
        else np.sin(np.arctan2(-wave.focal_point[0], ranges - wave.focal_point[1]))
        for wave in transmits
    ]
    return np.asarray(wavelength / np.maximum(np.ptp(sines, axis=0), 1e-6))
