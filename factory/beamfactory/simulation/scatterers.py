"""Point scatterers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.errors import InputError

MAX_DISTANCE = 1.0


def checked_positions(values: Any) -> Array:
    positions = np.atleast_2d(np.asarray(values, float))
    if positions.ndim != 2 or positions.shape[1] != 3:
        raise InputError(f"Positions must have shape [n, 3] (x, y, z), not {positions.shape}.")
    if not np.isfinite(positions).all():
        raise InputError("Positions must be finite, but some are NaN or infinite.")
    if (farthest := np.abs(positions).max(initial=0)) > MAX_DISTANCE:
        raise InputError(f"A position lies {farthest:g} m from the probe. Positions are in metres.")
    return positions


@dataclass(frozen=True, eq=False)
class Scatterers:
    """Positions [n, 3] (x along the array, y in elevation, z in depth) and real amplitudes [n]."""

    positions: Array
    amplitudes: Array

    def __post_init__(self) -> None:
        positions, amplitudes = checked_positions(self.positions), np.asarray(self.amplitudes).ravel()
        if amplitudes.size != len(positions):
            raise InputError(f"There are {amplitudes.size} amplitudes for {len(positions)} positions.")
        if amplitudes.dtype.kind not in "fiub" or not np.isfinite(amplitudes).all():
            raise InputError("Amplitudes must be finite real numbers.")
        object.__setattr__(self, "positions", positions)
        object.__setattr__(self, "amplitudes", amplitudes.astype(float))

    def __len__(self) -> int:
        return len(self.amplitudes)

    def __add__(self, other: "Scatterers") -> "Scatterers":
        return Scatterers(
            np.concatenate([self.positions, other.positions]),
            np.concatenate([self.amplitudes, other.amplitudes]),
        )
