"""An array of like elements: where they lie, and the patches that make one up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beamzoo.arrays import Array
from beamzoo.errors import InputError

# Responses are scaled so that an element small enough to be a point gives 1 at this distance.
UNIT_DISTANCE = 0.01
MAX_PATCHES = 4096


@dataclass(frozen=True, eq=False)
class Aperture:
    """Elements at rising distances `along` the face from its apex, which lies `recess` behind the origin.

    `patches` (across, in elevation) gives Field II's flat rectangles; None gives the smooth element.
    `lag` and `gain` act on each element's signal, whichever way it goes. `steering(positions)` gives further
    delays and gains [scatterer, element], as Field II's focal zones do.
    """

    along: Array
    width: float
    height: float
    lens_focus: float | None = None
    radius: float | None = None
    patches: tuple[int, int] | None = None
    soft_baffle: bool = False
    recess: float = 0.0
    lag: Array | float = 0.0
    gain: Array | float = 1.0
    steering: Callable[[Array], tuple[Array, Array]] | None = None

    def __post_init__(self) -> None:
        if self.lens_focus is not None and self.lens_focus <= self.height / 2:
            raise InputError(f"A lens {self.height:g} m high cannot focus at {self.lens_focus:g} m.")
        if self.patches is not None and not (
            min(self.patches) >= 1 and math.prod(self.patches) <= MAX_PATCHES
        ):
            raise InputError(f"An element must have 1 to {MAX_PATCHES} patches, not {self.patches}.")

    def to_cartesian(self, along: Array, depth: Array | float) -> tuple[Array, Array]:
        """x and z, from the apex, of the point `depth` out from the face."""
        if self.radius is None:
            return along, depth + np.zeros_like(along)
        reach, angle = self.radius + depth, along / self.radius
        return reach * np.sin(angle), reach * np.cos(angle) - self.radius

    def to_face(self, positions: Array) -> tuple[Array, Array]:
        """Each position's place along the face, and its depth below it."""
        x, z = positions[:, 0], positions[:, 2] + self.recess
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
        rows = (*self.to_cartesian(self.along, 0.0), self.along, self.lag, UNIT_DISTANCE * self.gain)
        return np.array(np.broadcast_arrays(*rows), np.float32)[:, None]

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
        centres = edges[:-1] + run / 2, sag[:-1] + rise / 2
        patches[1:, :] = np.array([*centres, -rise / height, run / height])[:, None]
        # Flat patches miss mainly the mean bulge of the lens and of the wavefront.
        smooth = self.patches is None
        if smooth and self.lens_focus is not None:
            patches[2] -= height**2 / (12 * self.lens_focus)
        return patches.reshape(5, -1), np.array([self.width / across, height, smooth / 6], np.float32)
