"""A map of echogenicity with bright targets in it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from beamfactory.phantoms.resolution import ResolutionCell
from beamfactory.simulation import Scatterers
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.metrics import Box

MAX_SCATTERERS = 50_000_000
# Of a Gaussian's -6 dB width, the width of the box that holds the same energy, and of that with the same sum.
ENERGY_WIDTH, SUM_WIDTH = 0.753, 1.064


def amplitude_of(level_db: Any) -> Any:
    return 10 ** (level_db / 20)


class Target(NamedTuple):
    """A point, or a wire along y, whose image peaks about `level_db` above the RMS of speckle at 0 dB."""

    x: float
    z: float
    level_db: float = 30.0
    wire: bool = False


@dataclass(frozen=True)
class Phantom:
    """`echogenicity(x, z)` is the RMS amplitude of diffuse scattering, 1 for ordinary tissue, at every y."""

    echogenicity: Callable[[Array, Array], Array]
    targets: tuple[Target, ...] = ()

    def __call__(self, x: Any, z: Any) -> Array:
        """The ground truth at points; `x` and `z` broadcast, so `phantom(x, z[:, None])` is [z, x]."""
        x, z = np.broadcast_arrays(np.asarray(x, float), np.asarray(z, float))
        return np.asarray(self.echogenicity(x, z), float)

    def with_targets(self, targets: Iterable[Target]) -> Self:
        return replace(self, targets=(*self.targets, *(Target(*target) for target in targets)))

    def scatterers(
        self,
        region: Box,
        density: float,
        cell: ResolutionCell,
        rng: np.random.Generator,
        thickness: float | None = None,
    ) -> Scatterers:
        """`density` scatterers a cell throughout `region`, and the targets.

        Speckle's level is the same for any density. `thickness` is the extent in elevation: by default two
        cells; 0 puts everything in the plane y = 0.
        """
        thickness = 2 * cell.elevation if thickness is None else quantities.position(thickness, "thickness")
        if not (density > 0 and thickness >= 0 and min(cell) > 0):
            raise InputError(
                "The density and the cell's sizes must be positive, and the thickness not negative."
            )
        layers = thickness / cell.elevation if thickness else 1.0
        count = (
            density
            * layers
            * (region.x_max - region.x_min)
            * (region.z_max - region.z_min)
            / (cell.lateral * cell.axial)
        )
        if count > MAX_SCATTERERS:
            raise InputError(f"That would take {count:,.0f} scatterers; the limit is {MAX_SCATTERERS:,}.")
        low, high = (region.x_min, -thickness / 2, region.z_min), (region.x_max, thickness / 2, region.z_max)
        positions = rng.uniform(low, high, (round(count), 3))
        in_view = density * ENERGY_WIDTH**2 * (min(layers, ENERGY_WIDTH) if thickness else 1)
        amplitudes = rng.standard_normal(len(positions)) / math.sqrt(in_view)
        amplitudes *= self(positions[:, 0], positions[:, 2])
        diffuse = Scatterers(positions[amplitudes != 0], amplitudes[amplitudes != 0])
        return sum((_target_scatterers(target, cell, thickness) for target in self.targets), diffuse)


def _target_scatterers(target: Target, cell: ResolutionCell, thickness: float) -> Scatterers:
    count = max(math.ceil(4 * thickness / cell.axial), 1) if target.wire else 1
    y = ((np.arange(count) + 0.5) / count - 0.5) * thickness
    in_view = count * min(SUM_WIDTH * cell.elevation / thickness, 1) if count > 1 else 1
    positions = np.stack(np.broadcast_arrays(target.x, y, target.z), axis=1)
    return Scatterers(positions, np.full(count, amplitude_of(target.level_db) / in_view))
