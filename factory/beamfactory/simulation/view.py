"""An aperture's one-way response to a tile of scatterers.

With its main delay and spreading taken out, an element's response changes slowly with frequency and with the
scatterer's depth, elevation and bearing, and is the same for every element. So the sum over patches is made
at a few nodes only.
"""

import math
from typing import NamedTuple

import numpy as np

from beamfactory.simulation.aperture import MAX_PATCHES, Aperture
from beamfactory.simulation.element_kernels import Paths, trace_paths
from beamfactory.simulation.element_response import Table
from beamfactory.simulation.interpolation import chebyshev_nodes, chebyshev_weights, linear_weights
from beamfactory.simulation.medium import Propagation
from beamfactory.simulation.proxies import NO_PROXIES, Proxies, place_proxies
from beamfactory.simulation.vectors import BLOCK
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH

SHALLOWEST = 1e-5

Arrivals = tuple[Array, Array]


class ResponsePlan(NamedTuple):
    """The one-way response of so many `elements`, by way of their `proxies` if they have any.

    Along each of the `paths` it is a blend of the table's `rows` [2 or 4, scatterer].
    """

    elements: int
    proxies: Proxies
    paths: Paths
    table: Table
    rows: Array
    row_weights: Array


class View:
    """Scatterers as an aperture sees them, at frequencies around `frequency`.

    If `transmits` is given, proxies for that many stand in for the elements wherever that saves work;
    they are good up to the frequency `highest`.
    """

    def __init__(
        self,
        aperture: Aperture,
        positions: Array,
        propagation: Propagation,
        frequency: float,
        tolerance: float,
        transmits: int = 0,
        highest: float = 0.0,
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
        # Closer than this, the tolerance would cost more than the rest of a scan.
        self._resolved_near = max(self.near, 3 * propagation.c / frequency)
        self.bearings = self._bearings(along)
        x, z = aperture.to_cartesian(along, self.depth)
        points = np.array(
            [x, z, self._y_squared(self.y, self.depth), along, self._scale(self.depth)], np.float32
        )
        placed = None
        if transmits and aperture.steering is None:
            wavenumber = 2 * math.pi * highest / propagation.c
            placed = place_proxies(aperture, points, wavenumber, propagation.c, transmits)
        self.proxies, elements = placed or (NO_PROXIES, aperture.elements)
        delay, bearing, lower, upper = np.empty((4, len(positions), elements.shape[2]), np.float32)
        self.paths = Paths(delay, bearing.view(np.int32), lower, upper)
        trace_paths(points, elements, 1 / propagation.c, self.bearings, self.paths)
        if aperture.steering is not None:
            lag, gain = aperture.steering(positions)
            delay += lag
            lower *= gain
            upper *= gain

    def arrivals(self, run: int | None = None) -> Arrivals:
        """When the response begins and ends [run, element], for runs of so many scatterers, or for all."""
        delay, proxies = self.paths.delay, self.proxies
        if proxies is NO_PROXIES:
            runs = delay.reshape(-1, run or len(delay), delay.shape[1])
            earliest, latest = runs.min(axis=1), runs.max(axis=1)
        else:
            detours = delay.reshape(len(proxies.delay), -1)
            earliest = (proxies.delay + detours.min(axis=1, keepdims=True)).min(axis=0, keepdims=True)
            latest = (proxies.delay + detours.max(axis=1, keepdims=True)).max(axis=0, keepdims=True)
        before, after = self._element_span()
        return earliest - before, latest + after

    def plan(self, frequencies: Array) -> ResponsePlan:
        """The response at `frequencies` [band, lane]."""
        depth, y, rows, weights = self._rows()
        depth, y = depth[:, None], y[:, None]
        views = np.empty((4, len(depth), len(self.bearings)), np.float32)
        x, z = self.aperture.to_cartesian(self._scale(depth) * (self.bearings / (1 - self.bearings)), depth)
        views[0], views[1], views[2], views[3] = x, y, z, np.sqrt(x**2 + z**2 + self._y_squared(y, depth))
        table = self._table(views, frequencies)
        return ResponsePlan(len(self.aperture.along), self.proxies, self.paths, table, rows, weights)

    def _table(self, views: Array, frequencies: Array) -> Table:
        """By way of fewer frequencies, if that is enough."""
        aperture, propagation, refinement = self.aperture, self.propagation, None
        low, high = float(frequencies[0, 0]), float(frequencies[-1, -1])
        reach = max(self._element_span()) + propagation.smear(float(views[3].max()))
        count = WIDTH * math.ceil((math.pi * (high - low) * reach + 4) / WIDTH)
        if 1.3 * count <= frequencies.size and views[0].size >= BLOCK:
            middle, half = (high + low) / 2, (high - low) / 2
            refinement = chebyshev_weights((frequencies.astype(float) - middle) / half, count)
            frequencies = middle + half * chebyshev_nodes(count).reshape(-1, WIDTH)
        medium = [
            frequencies / propagation.c,
            propagation.dispersion(frequencies),
            propagation.loss(frequencies),
        ]
        patches, shape = aperture.mesh(*(aperture.patches or self._patch_counts()))
        return Table(views, patches, shape, aperture.soft_baffle, np.array(medium, np.float32), refinement)

    def _element_span(self) -> tuple[float, float]:
        """How long before and after its main delay an element's response lasts."""
        aperture, c = self.aperture, self.propagation.c
        main = math.sqrt(self.near**2 + self._y_squared(np.array(self.y_max), np.array(self.near)))
        nearest = math.hypot(self.near, max(self.y_max - aperture.height / 2, 0))
        farthest = math.hypot(self.near, self.y_max + aperture.height / 2)
        blur = aperture.width / 2 / c + self.propagation.smear(self.far)
        # A convex array's far elements see a point from behind, where the lens's rim is the farther part.
        behind = aperture.rim if aperture.radius else 0
        return (main - nearest + aperture.rim) / c + blur, (farthest - main + behind) / c + blur

    def _scale(self, depth: Array) -> Array:
        """The offset along the face from which a point at `depth` is seen at about 45 degrees."""
        radius = self.aperture.radius
        return depth if radius is None else depth * radius / (radius + depth)

    def _y_squared(self, y: Array, depth: Array) -> Array:
        """Elevation's part in the main path. It fades close by, where the wave leaves from opposite."""
        return np.asarray(y**2 * depth / (depth + 2 * self.aperture.height))

    def _bearings(self, along: Array) -> Array:
        """Nodes in offset / (offset + scale), which grows almost evenly with the angle."""
        aperture = self.aperture
        left, right, first, last = along.min(), along.max(), aperture.along[0], aperture.along[-1]
        offsets = np.array([max(first - right, left - last, 0), max(last - left, right - first)])
        low, high = offsets / (offsets + self._scale(np.array([self.far, self.near])))
        high = max(high, low + 1e-5)
        defocus = (self.y_max + aperture.height / 2) ** 2 / (2 * (self.near + 2 * aperture.height))
        rate = self.wavenumber * (0.4 * aperture.width + 0.7 * aperture.rim + 0.2 * defocus)
        rate += 1 + 2 * self.propagation.smear(self.far) * self.wavenumber * self.propagation.c / 4
        count = math.ceil((high - low) * rate / self.step)
        return np.asarray(low + (high - low) / count * np.arange(count + 1))

    def _patch_counts(self) -> tuple[int, int]:
        """Enough patches that the wavefront is nearly flat across each."""
        aperture, near = self.aperture, self._resolved_near
        bend = 1 / near + (0 if aperture.lens_focus is None else 1 / aperture.lens_focus)
        allowed = min(0.3 * self.step, 0.6 * self.step**2) / self.wavenumber
        across = min(math.ceil(aperture.width / math.sqrt(8 * allowed * near)), MAX_PATCHES)
        return across, min(math.ceil(aperture.height / math.sqrt(8 * allowed / bend)), MAX_PATCHES // across)

    def _rows(self) -> tuple[Array, Array, Array, Array]:
        """Depth and elevation of the table's rows; and the scatterers' rows [2 or 4, n] and weights."""
        half, count = self.aperture.height / 2, len(self.depth)
        # The sine of the angle that the element's height subtends, in the mean.
        sine = (0.6 * half + 0.3 * self.y_max) / (self.near + 2 * half)
        depth_rate = self.wavenumber * (sine**2 + self.propagation.loss_slope * self.propagation.c / 4)
        depths = math.ceil((self.far - self.near) * (depth_rate + 1 / self._resolved_near) / self.step) + 1
        ys = math.ceil((self.y_max - self.y.min()) * self.wavenumber * 1.5 * sine / self.step) + 1
        if depths * ys >= count:
            own = np.tile(np.arange(count, dtype=np.int32), (2, 1))
            return self.depth, self.y, own, np.full((2, count), 0.5, np.float32)
        depth_nodes, rows, weights = linear_weights(self.depth, depths)
        y_nodes, y_rows, y_weights = linear_weights(self.y, ys)
        if ys > 1:
            rows = (rows[:, None] * ys + y_rows).reshape(4, count)
            weights = (weights[:, None] * y_weights).reshape(4, count)
        return np.repeat(depth_nodes, ys), np.tile(y_nodes, depths), rows, weights
