"""One firing of the array: the wave that it sends, and the elements that send and listen."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from beamzoo.arrays import Array
from beamzoo.probes import Probe

MAX_FOCUS = 5.0  # metres; a wave that is flatter than this is plane

WaveKind = Literal["plane", "diverging", "focused"]


@dataclass(frozen=True, eq=False)
class Transmit:
    """A wave that leaves `origin` (x, z) in the direction `angle`, positive towards +x.

    `focus` is the distance along that direction to the focal point: infinite for a plane wave, negative
    for the virtual source of a diverging one. `apodization` has one weight per element, 0 for a silent one;
    by default all fire. `receive` gives the element behind each recorded channel, -1 for none; by default
    channel k is element k.
    """

    angle: float = 0.0
    focus: float = math.inf
    origin: tuple[float, float] = (0.0, 0.0)
    apodization: Array | None = None
    receive: Array | None = None

    @property
    def kind(self) -> WaveKind:
        return "plane" if math.isinf(self.focus) else "focused" if self.focus > 0 else "diverging"

    @property
    def focal_point(self) -> tuple[float, float]:
        x, z = self.origin
        return x + self.focus * math.sin(self.angle), z + self.focus * math.cos(self.angle)

    def weights(self, probe: Probe) -> Array:
        return np.ones(probe.elements) if self.apodization is None else self.apodization

    def receivers(self, probe: Probe) -> Array:
        return np.arange(probe.elements) if self.receive is None else self.receive

    def delays(self, probe: Probe, c: float) -> Array:
        """Each element's firing time after the first firing; NaN where it is silent."""
        return self._firing_path(probe) / c + self.origin_time(probe, c)

    def origin_time(self, probe: Probe, c: float) -> float:
        """When the wavefront passes `origin`, after the first firing."""
        return -float(np.nanmin(self._firing_path(probe))) / c

    def _firing_path(self, probe: Probe) -> Array:
        """How far the wavefront has travelled past `origin` when it crosses each element."""
        if self.kind == "plane":
            x, z = self.origin
            path = (probe.x - x) * math.sin(self.angle) + (probe.z - z) * math.cos(self.angle)
        else:
            x, z = self.focal_point
            path = self.focus - np.copysign(np.hypot(probe.x - x, probe.z - z), self.focus)
        return np.where(self.weights(probe) != 0, path, np.nan)
