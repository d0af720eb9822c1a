"""A beamformed image, and the files that it is saved to."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from beamzoo import figures
from beamzoo.arrays import Array
from beamzoo.atomic import replacing
from beamzoo.errors import InputError, unknown_name

ARRAY_SUFFIXES = (".npz", ".mat")
SUFFIXES = (*figures.SUFFIXES, *ARRAY_SUFFIXES)
MAX_MAT_BYTES = 2**31


@dataclass(frozen=True, eq=False)
class Image:
    """The linear `envelope` [z, x] on the grid `x`, `z` in metres; several frames add a leading axis.

    `iq` is the complex signal, where the beamformer has one. `validated` is false when a model was made to
    run outside the acquisitions or depths that it is valid for.
    """

    envelope: Array
    x: Array
    z: Array
    iq: Array | None = None
    beamformer: str = ""
    validated: bool = True

    def __post_init__(self) -> None:
        grid = (np.size(self.z), np.size(self.x))
        if self.envelope.ndim not in (2, 3) or self.envelope.shape[-2:] != grid:
            raise InputError(f"The envelope has shape {self.envelope.shape}, but the grid [z, x] is {grid}.")

    @property
    def frames(self) -> int:
        return len(self.envelope) if self.envelope.ndim == 3 else 1

    def frame(self, index: int) -> Self:
        """One frame, as an image without a frame axis."""
        if not -self.frames <= index < self.frames:
            raise InputError(f"There is no frame {index}: the image has {self.frames}, numbered from 0.")
        if self.envelope.ndim == 2:
            return self
        return replace(self, envelope=self.envelope[index], iq=None if self.iq is None else self.iq[index])

    def decibels(self, dynamic_range: float = 60.0, reference: float | None = None) -> Array:
        """The envelope in dB against `reference` (by default its peak), no lower than -`dynamic_range`."""
        if not 0 < dynamic_range <= 300:
            raise InputError(f"The dynamic range must lie between 0 and 300 dB, not {dynamic_range:g}.")
        peak = float(self.envelope.max()) if reference is None else reference
        decibels: Array = 20 * np.log10(
            np.maximum(self.envelope / (peak or 1.0), 10 ** (-dynamic_range / 20))
        )
        return decibels

    def save(self, path: str | os.PathLike[str], dynamic_range: float = 60.0) -> None:
        """Write a picture (animated for several frames), or the arrays as .npz or .mat, by the suffix."""
        suffix = Path(path).suffix.lower()
        if suffix not in SUFFIXES:
            raise unknown_name("image file type", suffix, SUFFIXES)
        if suffix in ARRAY_SUFFIXES:
            self._save_arrays(path, suffix)
        else:
            figures.save_panels([self], path, dynamic_range=dynamic_range)

    def _save_arrays(self, path: str | os.PathLike[str], suffix: str) -> None:
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        if suffix == ".mat" and max(np.asarray(value).nbytes for value in arrays.values()) >= MAX_MAT_BYTES:
            raise InputError("A .mat file holds no array of 2 GiB or more. Save .npz, or fewer frames.")
        with replacing(path) as draft, draft.open("wb") as file:
            if suffix == ".npz":
                np.savez(file, **arrays)
            else:
                from scipy.io import savemat

                savemat(file, arrays)
