"""Where a point target lies, and how wide it is at -6 dB."""

from dataclasses import dataclass

import numpy as np

from beamzoo.arrays import Array
from beamzoo.image import Image
from beamzoo.metrics.regions import Box, Region


@dataclass(frozen=True)
class PointSpread:
    """In metres. A width is NaN where the image ends before the envelope has fallen to half its peak."""

    x: float
    z: float
    lateral: float
    axial: float

    def labelled(self) -> dict[str, float]:
        """The figures in millimetres, under headings for a table."""
        return {
            "x (mm)": 1e3 * self.x,
            "z (mm)": 1e3 * self.z,
            "lateral width (mm)": 1e3 * self.lateral,
            "axial width (mm)": 1e3 * self.axial,
        }


def point_spread(image: Image, region: Region | None = None) -> PointSpread:
    """The brightest point in `region` (by default anywhere), with its widths along x and z."""
    region = region or Box(-0.5, 0.5, -0.5, 0.5)
    candidates = np.where(region.pixels(image), image.envelope, -1)
    row, column = (int(index) for index in np.unravel_index(candidates.argmax(), candidates.shape))
    x, lateral = _peak_and_width(image.x, image.envelope[row].astype(float), column)
    z, axial = _peak_and_width(image.z, image.envelope[:, column].astype(float), row)
    return PointSpread(x, z, lateral, axial)


def _peak_and_width(axis: Array, profile: Array, top: int) -> tuple[float, float]:
    position, height = _refine_peak(axis, profile, top)
    before, after = (_crossing(axis[top::step], profile[top::step], height / 2) for step in (-1, 1))
    return position, abs(after - before)


def _refine_peak(axis: Array, profile: Array, top: int) -> tuple[float, float]:
    """The vertex of the parabola through the brightest pixel and its neighbours."""
    near = slice(max(top - 1, 0), top + 2)
    if profile[near].size < 3 or profile[near].max() > profile[top] or np.ptp(profile[near]) == 0:
        return float(axis[top]), float(profile[top])
    curvature, slope, level = np.polyfit(axis[near] - axis[top], profile[near], 2)
    offset = -slope / (2 * curvature)
    return float(axis[top] + offset), float(level + slope * offset / 2)


def _crossing(axis: Array, profile: Array, level: float) -> float:
    below = np.flatnonzero(profile < level)
    if not below.size:
        return np.nan
    pair = [below[0], max(below[0] - 1, 0)]
    return float(np.interp(level, profile[pair], axis[pair]))
