"""What Field II knows of an aperture, and the same as the simulator's `Aperture`."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from beamfactory.simulation.aperture import UNIT_DISTANCE, Aperture
from beamzoo.arrays import Array
from beamzoo.errors import InputError


class Timeline(NamedTuple):
    """values[zone, element], each zone valid from its time on. The first also holds before its time."""

    times: Array
    values: Array

    def at(self, times: Array) -> Array:
        """The values for each element's own time in times[n, element]."""
        zone = np.maximum(np.searchsorted(self.times, (times.min(), times.max()), "right") - 1, 0)
        values: Array = self.values[zone[0]]
        for later in range(zone[0] + 1, zone[1] + 1):
            values = np.where(times >= self.times[later], self.values[later], values)
        return values

    def of(self, elements: Array) -> "Timeline":
        return Timeline(self.times, self.values[:, elements].astype(np.float32))


class DynamicFocus(NamedTuple):
    start: float
    direction: Array


@dataclass
class Transducer:
    """`centres` [element, 3] lie on the face, with a lens's rim; its hollow lies behind."""

    shape: Aperture
    centres: Array
    delays: Timeline
    apodization: Timeline
    focus_origin: Array = field(default_factory=lambda: np.zeros(3))
    dynamic_focus: DynamicFocus | None = None
    excitation: Array = field(default_factory=lambda: np.ones(1))
    impulse_response: Array = field(default_factory=lambda: np.ones(1))

    @property
    def mesh(self) -> tuple[Array, Array]:
        return self.shape.mesh(*(self.shape.patches or (1, 1)))

    @property
    def strength(self) -> float:
        """An element's spatial impulse response, in m/s, over the simulator's."""
        patches, (width, height, _) = self.mesh
        return float(patches.shape[1] * float(width) * float(height) / (2 * math.pi * UNIT_DISTANCE))

    def focus_delays(self, points: Array, c: float, elements: Array | slice = slice(None)) -> Array:
        """The delays [point, element] that focus at each point."""
        reach = np.linalg.norm(points - self.focus_origin, axis=1, keepdims=True)
        return np.asarray((reach - _distances(points, self.centres[elements])) / c)

    def active(self, c: float) -> tuple[Array, Aperture]:
        """The elements that are ever switched on, and those as an aperture with its delays and weights."""
        elements = np.flatnonzero(self.apodization.values.any(axis=0))
        if not elements.size:
            raise InputError("An aperture's apodization is zero on every element.")
        delays, apodization, dynamic = (
            self.delays.of(elements),
            self.apodization.of(elements),
            self.dynamic_focus,
        )
        aperture = replace(self.shape, along=self.shape.along[elements])
        if len(delays.times) == len(apodization.times) == 1 and dynamic is None:
            return elements, replace(aperture, lag=delays.values[0], gain=apodization.values[0])

        def steering(positions: Array) -> tuple[Array, Array]:
            times = _distances(positions, self.centres[elements]) / c
            lag = delays.at(times)
            if dynamic is not None:
                reach = np.linalg.norm(positions - self.focus_origin, axis=1, keepdims=True)
                following = self.focus_delays(self.focus_origin + reach * dynamic.direction, c, elements)
                lag = np.where(times >= dynamic.start, following, lag)
            return lag, apodization.at(times)

        return elements, replace(aperture, steering=steering)


def _distances(points: Array, centres: Array) -> Array:
    squares = (points[:, :1] - centres[:, 0]) ** 2 + (points[:, 2:] - centres[:, 2]) ** 2
    return np.asarray(np.sqrt(squares + points[:, 1:2] ** 2))
