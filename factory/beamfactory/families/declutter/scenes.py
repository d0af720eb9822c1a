"""A random scene around a window of a scanner's lattice, in groups of scatterers whose levels are left open.

Places are (line, row) in the window's own numbering, and may be fractional or lie outside it.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from beamfactory.families.declutter.scanners import log_uniform
from beamfactory.simulation import Scatterers
from beamzoo.arrays import Array
from beamzoo.families.declutter.lattice import RANGE_STEP, Lattice, line_gap

GROUPS = 4
# Scatterers for each beam width and row: speckle in the window, and only clutter from outside it.
_DENSITY, _OUTER_DENSITY = 5.0, 0.4
_BORDER = 3


@dataclass(frozen=True)
class Scene:
    """`stretch` is the true sound speed over the assumed one. Each of `shapes` is an ellipse of one group."""

    lattice: Lattice
    stretch: float
    beam: float
    extent: tuple[Array, Array]
    shapes: list[tuple[int, Array, Array]]

    @classmethod
    def draw(cls, lattice: Lattice, stretch: float, rng: np.random.Generator) -> "Scene":
        acquisition, size = lattice.acquisition, np.array(lattice.points.count.shape, float)
        beam = max(float(np.median(lattice.lines_per_beam())), 1.0)
        gap = float(line_gap(acquisition, lattice.ranges).mean()) / acquisition.wavelength
        above = rng.uniform(0, 0.35) * lattice.ranges[-1] / (RANGE_STEP * acquisition.wavelength)
        beside = beam * (rng.uniform(3, 10, 2) if lattice.lines.beams else rng.uniform(8, 50, 2))
        low, high = -np.array([beside[0], above]) - 2 * _BORDER, size + np.array([beside[1], 0]) + 2 * _BORDER
        shapes = []
        for number in range(rng.integers(5, 13)):
            radius = log_uniform(rng, 2, 18) * max(1, beam * gap / 2) ** 0.7
            aspect, turn = math.exp(rng.normal(0, 0.2)), rng.uniform(0, math.pi)
            if rng.random() < 0.15:
                aspect, turn = rng.uniform(2, 6), rng.normal(0, 0.3)
            cosine, sine = math.cos(turn), math.sin(turn)
            axes = np.array([[cosine / aspect, sine / aspect], [-sine * aspect, cosine * aspect]]) / radius
            centre = rng.uniform(low, high) if number % 4 == 3 else rng.uniform(0, size)
            shapes.append((int(rng.integers(1, GROUPS)), centre, axes * (gap, RANGE_STEP)))
        shapes.sort(key=lambda shape: abs(np.linalg.det(shape[2])))
        return cls(lattice, stretch, beam, (low, high), shapes)

    @property
    def size(self) -> Array:
        return np.array(self.lattice.points.count.shape)

    def groups(self, places: Array) -> Array:
        """Group 0 is the background. Small shapes lie on top of large ones."""
        group = np.zeros(len(places), int)
        for number, centre, axes in self.shapes:
            u, v = np.einsum("ij,nj->in", axes, places - centre)
            group[u * u + v * v < 1] = number
        return group

    def shares(self) -> Array:
        """Each group's share of the power in a main lobe with no sidelobes: [group, line, row]."""
        fine = np.indices(tuple(2 * self.size)).reshape(2, -1).T / 2
        members = self.groups(fine).reshape(2 * self.size) == np.arange(GROUPS)[:, None, None]
        blurred = ndimage.gaussian_filter(
            members.astype(np.float32), (0, 0.5 * self.beam, 0.8), mode="nearest"
        )
        return np.asarray(blurred[:, ::2, ::2])

    def tissue(self, rng: np.random.Generator) -> list[Scatterers]:
        """One set for each group, all equally bright apart from a slow common ripple."""
        border = _BORDER * np.array([self.beam, 1])
        near = self._spread(rng, -border, self.size + border, _DENSITY)
        far = self._spread(rng, *self.extent, _OUTER_DENSITY)
        far = far[((far < -border) | (far > self.size + border)).any(axis=1)]
        places = np.concatenate([near, far])
        density = np.repeat([_DENSITY, _OUTER_DENSITY], [len(near), len(far)])
        ripple = np.sin(places @ rng.normal(0, 0.05, 2) + rng.uniform(0, 2 * math.pi)) * rng.exponential(0.15)
        amplitudes = rng.standard_normal(len(places)) * np.exp(ripple) / np.sqrt(density)
        group = self.groups(places)
        return [self.scatterers(places[group == k], amplitudes[group == k]) for k in range(GROUPS)]

    def reflectors(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The places and amplitudes of a few wires, and sometimes of a smooth interface."""
        count = rng.integers(2, 7)
        places = rng.uniform(0, self.size - 1, (count + 1, 2))
        places[-1] = rng.uniform(*self.extent)
        amplitudes = 10 ** rng.uniform(-0.7, 0, count + 1)
        if rng.random() < 0.2:
            along = np.arange(0, rng.uniform(4, 15), 0.1) * self.beam
            interface = rng.uniform(0, self.size) + np.outer(along - along.mean(), (1, rng.normal(0, 0.1)))
            return np.concatenate([places, interface]), np.append(amplitudes, np.full(len(along), 0.06))
        return places, amplitudes

    def scatterers(self, places: Array, amplitudes: Array) -> Scatterers:
        """Placed so that they show at `places` in spite of the wrong sound speed."""
        acquisition, lines, ranges, _ = self.lattice
        part = places[:, 0] / (len(lines) - 1)
        centre, angle = (ends[0] + part * (ends[-1] - ends[0]) for ends in (lines.centre, lines.angle))
        distance = self.stretch * (ranges[0] + places[:, 1] * (ranges[1] - ranges[0]))
        x, z, tilt = acquisition.probe.surface(centre)
        ahead = (distance > acquisition.wavelength) & (np.abs(angle) < 1.3)
        angle = tilt + np.arcsin(np.clip(self.stretch * np.sin(angle - tilt), -1, 1))
        positions = np.stack([x + distance * np.sin(angle), 0 * x, z + distance * np.cos(angle)], axis=1)
        return Scatterers(positions[ahead], amplitudes[ahead])

    def _spread(self, rng: np.random.Generator, low: Array, high: Array, density: float) -> Array:
        return np.asarray(rng.uniform(low, high, (round(density * np.prod(high - low) / self.beam), 2)))
