"""The standard test objects."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from beamfactory.phantoms.phantom import Phantom, Target, amplitude_of
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError


class Lesion(NamedTuple):
    """A cylinder along y, `contrast_db` brighter than its surroundings."""

    x: float
    z: float
    radius: float
    contrast_db: float


def speckle(level_db: float = 0.0) -> Phantom:
    return Phantom(lambda x, z: np.full(x.shape, amplitude_of(level_db)))


def points(places: Iterable[tuple[float, float]], level_db: float = 0.0, wires: bool = False) -> Phantom:
    """Points or wires at (x, z), in water."""
    return speckle(-math.inf).with_targets(Target(x, z, level_db, wires) for x, z in places)


def lesions(discs: Iterable[tuple[float, float, float, float]], background: Phantom | None = None) -> Phantom:
    """Discs (x, z, radius, contrast in dB) in `background`, or in even speckle. Later ones lie on top."""
    around = background or speckle()
    checked = [
        Lesion(
            quantities.position(x, "x"), quantities.position(z, "z"), quantities.length(radius, "radius"), db
        )
        for x, z, radius, db in discs
    ]

    def echogenicity(x: Array, z: Array) -> Array:
        gain = np.ones(x.shape)
        for disc in checked:
            gain[(x - disc.x) ** 2 + (z - disc.z) ** 2 <= disc.radius**2] = amplitude_of(disc.contrast_db)
        return np.asarray(gain * around(x, z))

    return Phantom(echogenicity, around.targets)


def cysts(discs: Iterable[tuple[float, float, float]], background: Phantom | None = None) -> Phantom:
    """Anechoic discs (x, z, radius)."""
    return lesions(((*disc, -math.inf) for disc in discs), background)


def gradient(start: tuple[float, float], end: tuple[float, float], levels_db: tuple[float, float]) -> Phantom:
    """A level that runs evenly in dB from the point `start` (x, z) to `end`, and is flat beyond them."""
    dx, dz = end[0] - start[0], end[1] - start[1]
    if dx == dz == 0:
        raise InputError("A gradient's start and end must differ.")

    def echogenicity(x: Array, z: Array) -> Array:
        progress = ((x - start[0]) * dx + (z - start[1]) * dz) / (dx**2 + dz**2)
        return np.asarray(amplitude_of(np.interp(progress, (0, 1), levels_db)))

    return Phantom(echogenicity)
