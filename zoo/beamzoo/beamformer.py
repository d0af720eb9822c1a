"""What every beamformer, classical or learned, has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.devices import CPU
from beamzoo.errors import InputError
from beamzoo.focusing.grids import checked_grid
from beamzoo.image import Image

MAX_OUTPUT_PIXELS = 2**29


class Beamformer(ABC):
    """Makes images from scans. The envelope at a point does not depend on the grid around it."""

    name: str
    device: str = CPU

    def __call__(self, scan: ChannelData, x: Any = None, z: Any = None) -> Image:
        """Image every frame on the grid `x`, `z` (1-D, in metres); by default, on all that the scan saw."""
        if not isinstance(scan, ChannelData):
            raise InputError(
                f"{self.name} takes a scan, not a {type(scan).__name__}. "
                "Make one with beamzoo.read(path) or beamzoo.ChannelData.plane_waves(rf, ...)."
            )
        x, z = checked_grid(scan, x, z)
        if scan.frames * x.size * z.size > MAX_OUTPUT_PIXELS:
            raise InputError(
                f"{scan.frames:,} frames of {z.size:,} x {x.size:,} pixels exceed the limit of "
                f"{MAX_OUTPUT_PIXELS:,} pixels. Select fewer frames or a coarser grid."
            )
        values = self.image_frames(scan, range(scan.frames), x, z)
        values = values if scan.frames > 1 else values[0]
        if np.iscomplexobj(values):
            return Image(np.abs(values), x, z, iq=values, beamformer=self.name)
        return Image(values, x, z, beamformer=self.name)

    @abstractmethod
    def image_frame(self, scan: ChannelData, frame: int, x: Array, z: Array) -> Array:
        """One frame's complex signal, or its real envelope: [z, x]."""

    def image_frames(self, scan: ChannelData, frames: Sequence[int], x: Array, z: Array) -> Array:
        """[frame, z, x]"""
        return stack_frames((self.image_frame(scan, frame, x, z) for frame in frames), len(frames))


def stack_frames(images: Iterator[Array], count: int) -> Array:
    """`np.stack` that never holds the images twice."""
    first = next(images)
    if count == 1:
        return np.ascontiguousarray(first)[np.newaxis]
    values = np.empty((count, *first.shape), first.dtype)
    values[0] = first
    for frame, image in enumerate(images, 1):
        values[frame] = image
    return values
