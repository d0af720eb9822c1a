"""An array of like elements, and its one-way response to a group of nearby scatterers.

With its main delay and spreading taken out, an element's response changes slowly with the scatterer's depth,
elevation and bearing, and is the same for every element. So the sum over patches is made at a few nodes only.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beamfactory.simulation.echo_kernels import Response
from beamfactory.simulation.element_kernels import Paths, tabulate, trace_paths
from beamfactory.simulation.medium import Propagation
from beamzoo.arrays import Array
from beamzoo.errors import InputError

# Responses are scaled so that an element small enough to be a point gives 1 at this distance.
UNIT_DISTANCE = 0.01
SHALLOWEST = 1e-5
MAX_PATCHES = 4096


@dataclass(frozen=True, eq=False)
class Aperture:
    """Elements at distances `along` the face from its apex, which is at the origin.

    `patches` (across, in elevation) gives Field II's flat rectangles; None gives the smooth element.
    `lag` delays each element's signal, whichever way it goes.
    """

    along: Array
    width: float
    height: float
    lens_focus: float | None = None
    radius: float | None = None
    patches: tuple[int, int] | None = None
    soft_baffle: bool = False
    lag: Array | float = 0.0

    def __post_init__(self) -> None:
        if self.lens_focus is not None and self.lens_focus <= self.height / 2:
            raise InputError(f"A lens {self.height:g} m high cannot focus at {self.lens_focus:g} m.")
        if self.patches is not None and not (
            min(self.patches) >= 1 and math.prod(self.patches) <= MAX_PATCHES
        ):
            raise InputError(f"An element must have 1 to {MAX_PATCHES} patches, not {self.patches}.")

    def to_cartesian(self, along: Array, depth: Array | float) -> tuple[Array, Array]:
        """x and z of the point `depth` out from the face."""
        if self.radius is None:
            return along, depth + np.zeros_like(along)
        reach, angle = self.radius + depth, along / self.radius
        return reach * np.sin(angle), reach * np.cos(angle) - self.radius

    def to_face(self, positions: Array) -> tuple[Array, Array]:
        """Each position's place along the face, and its depth below it."""
        x, z = positions[:, 0], positions[:, 2]
        if self.radius is None:
            return x, z
        return self.radius * np.arctan2(x, z + self.radius), np.hypot(x, z + self.radius) - self.radius

    def sag(self, y: Array) -> Array:
        """How far the lens stands forward of the element's centre."""
        if self.lens_focus is None:
            return np.zeros_like(y)
        return np.asarray(self.lens_focus - np.sqrt(self.lens_focus**2 - y**2))

    @cached_property
    def rim(self) -> float:
        return float(self.sag(np.array(self.height / 2)))

    @cached_property
    def elements(self) -> Array:
        """Rows x, z, place along the face, lag and gain."""
        rows = (*self.to_cartesian(self.along, 0.0), self.along, self.lag, UNIT_DISTANCE)
        return np.array(np.broadcast_arrays(*rows), np.float32)

    def mesh(self, across: int, up: int) -> tuple[Array, Array]:
        """Rows x, y, z and the normal's y and z for each patch of an element; and the patches' shape."""
        half_angle = (
            self.height / 2 if self.lens_focus is None else math.asin(self.height / 2 / self.lens_focus)
        )
        edges = np.arange(-up, up + 1, 2) * (half_angle / up)
        if self.lens_focus is not None:
            edges = self.lens_focus * np.sin(edges)
        sag = self.sag(edges)
        rise, run = sag[1:] - sag[:-1], edges[1:] - edges[:-1]
        height = math.hypot(rise[0], run[0])
        patches = np.empty((5, across, up), np.float32)
        patches[0] = ((np.arange(across) + 0.5) / across - 0.5)[:, None] * self.width
        patches[1:] = np.array([edges[:-1] + run / 2, sag[:-1] + rise / 2, -rise / height, run / height])[
            :, None
        ]
        # A smooth element differs from flat patches mostly by the mean bulge of the lens and of the wavefront.
        smooth = self.patches is None
        if smooth and self.lens_focus is not None:
            patches[2] -= height**2 / (12 * self.lens_focus)
        return patches.reshape(5, -1), np.array([self.width / across, height, smooth / 6], np.float32)

    def steer(self, positions: Array, paths: Paths) -> None:
        """A hook for delays and gains that depend on the scatterer, as Field II's focal zones do."""


class View:
    """A group of scatterers as an aperture sees them, at frequencies around `frequency`."""

    def __init__(
        self,
        aperture: Aperture,
        positions: Array,
        propagation: Propagation,
        frequency: float,
        tolerance: float,
    ) -> None:
        self.aperture, self.propagation = aperture, propagation
        self.wavenumber = 2 * math.pi * frequency / propagation.c
        # Linear interpolation over this many radians errs by about half the tolerance.
        self.step = math.sqrt(6 * tolerance)
        along, depth = aperture.to_face(positions)
        self.depth, self.y = np.maximum(depth, SHALLOWEST), np.abs(positions[:, 1])
        self.near, self.far, self.y_max = (
            float(self.depth.min()),
            float(self.depth.max()),
            float(self.y.max()),
        )
        self.bearings = self._bearings(along)
        x, z = aperture.to_cartesian(along, self.depth)
        points = np.array(
            [x, z, self._y_squared(self.y, self.depth), along, self._scale(self.depth)], np.float32
        )
        self.paths = trace_paths(points, aperture.elements, 1 / propagation.c, self.bearings)
        aperture.steer(positions, self.paths)

    def _scale(self, depth: Array) -> Array:
        """The offset along the face from which a point at `depth` is seen at about 45 degrees."""
        radius = self.aperture.radius
        return depth if radius is None else depth * radius / (radius + depth)

    def _y_squared(self, y: Array, depth: Array) -> Array:
        """Elevation's part in the main path: close by, the wave comes from straight opposite, not the centre."""
        return np.asarray(y**2 * depth / (depth + 2 * self.aperture.height))

    def _bearings(self, along: Array) -> Array:
        """Nodes in offset / (offset + scale), which grows almost evenly with the angle."""
        aperture = self.aperture
        left, right, first, last = along.min(), along.max(), aperture.along.min(), aperture.along.max()
        offsets = np.array([max(first - right, left - last, 0), max(last - left, right - first)])
        low, high = offsets / (offsets + self._scale(np.array([self.far, self.near])))
        high = max(high, low + 1e-4)
        reach = self.y_max + aperture.height / 2
        defocus = min(reach**2 / (2 * self.near), reach)
        rate = self.wavenumber * (aperture.width / 2 + 0.7 * aperture.rim + 0.25 * defocus)
        rate += 2 + self.propagation.loss_slope * self.wavenumber * self.propagation.c / 4 * self.far
        count = math.ceil((high - low) * rate / self.step)
        return np.asarray(low + (high - low) / count * np.arange(count + 1))

    def arrivals(self) -> tuple[Array, Array]:
        """For each element, when the response to these scatterers begins and ends."""
        aperture, c = self.aperture, self.propagation.c
        beside = math.hypot(self.near, self.y_max) - self.near
        beyond = math.hypot(self.near, self.y_max + aperture.height / 2) - self.near
        blur = aperture.width / 2 / c + self.propagation.smear(self.far)
        earliest, latest = self.paths.delay.min(axis=0), self.paths.delay.max(axis=0)
        return earliest - ((beside + aperture.rim) / c + blur), latest + (beyond / c + blur)

    def response(self, frequencies: Array) -> Response:
        """The response at `frequencies` [band, lane]."""
        aperture, propagation = self.aperture, self.propagation
        depth, y, rows, weights = self._nodes()
        depth, y = depth[:, None], y[:, None]
        views = np.empty((4, len(depth), len(self.bearings)), np.float32)
        x, z = aperture.to_cartesian(self._scale(depth) * (self.bearings / (1 - self.bearings)), depth)
        views[0], views[1], views[2], views[3] = x, y, z, np.sqrt(x**2 + z**2 + self._y_squared(y, depth))
        medium = [
            frequencies / propagation.c,
            propagation.dispersion(frequencies),
            propagation.loss(frequencies),
        ]
        patches, shape = aperture.mesh(*(aperture.patches or self._patch_counts()))
        table = tabulate(views, patches, shape, np.array(medium, np.float32), aperture.soft_baffle)
        return Response(self.paths, table, rows, weights)

    def _patch_counts(self) -> tuple[int, int]:
        """Enough patches that the wavefront is nearly flat across each."""
        aperture, near = self.aperture, max(self.near, 4 / self.wavenumber)
        bend = 1 / near + (0 if aperture.lens_focus is None else 1 / aperture.lens_focus)
        allowed = 1.5 * self.step**2 / self.wavenumber
        across = math.ceil(aperture.width / math.sqrt(8 * allowed * near))
        return across, min(math.ceil(aperture.height / math.sqrt(8 * allowed / bend)), MAX_PATCHES // across)

    def _nodes(self) -> tuple[Array, Array, Array, Array]:
        """Depth and elevation of the table's rows; and for each scatterer, four rows and their weights."""
        half, count = self.aperture.height / 2, len(self.depth)
        # The sine of the angle that the element's height subtends, in the mean.
        sine = (0.6 * half + 0.3 * self.y_max) / (self.near + 2 * half)
        depth_rate = self.wavenumber * (sine**2 + self.propagation.loss_slope * self.propagation.c / 4)
        depth_rate += 1 / self.near
        y_min = float(self.y.min())
        depths = math.ceil((self.far - self.near) * depth_rate / self.step) + 1
        ys = math.ceil((self.y_max - y_min) * self.wavenumber * sine / self.step) + 1
        if depths * ys >= count:
            rows = np.repeat(np.arange(count, dtype=np.int32), 4).reshape(count, 4)
            return self.depth, self.y, rows, np.full((count, 4), 0.25, np.float32)
        depth_nodes, i, i_next, a = _interpolation(self.depth, self.near, self.far, depths)
        y_nodes, j, j_next, b = _interpolation(self.y, y_min, self.y_max, ys)
        rows, weights = np.empty((count, 4), np.int32), np.empty((count, 4), np.float32)
        rows.T[:] = i * ys + j, i * ys + j_next, i_next * ys + j, i_next * ys + j_next
        weights.T[:] = (1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b
        return np.repeat(depth_nodes, ys), np.tile(y_nodes, depths), rows, weights


def _interpolation(values: Array, low: float, high: float, count: int) -> tuple[Array, Array, Array, Array]:
    """Even nodes; and for each value, the nodes on either side and the upper one's weight."""
    spacing = (high - low) / (count - 1) if count > 1 else 1.0
    place = (values - low) / spacing
    below = place.astype(np.int32)
    return low + spacing * np.arange(count), below, np.minimum(below + 1, count - 1), place - below
