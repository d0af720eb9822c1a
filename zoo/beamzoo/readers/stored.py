"""Arrays that stay in their file until a part is needed, and their division into records."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData, check_record_size
from beamzoo.errors import InputError

MAX_BLOCK_VALUES = 2**26
MAX_FRAMES = 1_000_000
MAX_TRANSMITS = 16_384

AXES = ("frame", "transmit", "element", "sample", "iq")

Region = tuple[slice, ...]


@dataclass(frozen=True)
class Stored:
    """An array of numbers. Reading any part of one of its `chunks` costs as much as reading all of it."""

    shape: tuple[int, ...]
    read: Callable[[Region], Array]
    chunks: tuple[int, ...]

    @classmethod
    def of(cls, array: Any) -> Self:
        """From a NumPy array or an HDF5 dataset."""
        return cls(array.shape, array.__getitem__, getattr(array, "chunks", None) or (1,) * array.ndim)

    @classmethod
    def stack(cls, parts: Sequence["Stored"]) -> Self:
        shapes = {part.shape for part in parts}
        if len(shapes) > 1:
            raise InputError(f"The parts of the scan differ in shape: {sorted(shapes)[:4]}.")
        return cls(
            (len(parts), *parts[0].shape),
            lambda region: np.stack([part.read(region[1:]) for part in parts[region[0]]]),
            (1, *parts[0].chunks),
        )

    def with_imaginary(self, imag: "Stored") -> "Stored":
        return Stored(self.shape, lambda region: _complex(self.read(region), imag.read(region)), self.chunks)

    def reversed(self) -> "Stored":
        return Stored(self.shape[::-1], lambda region: self.read(region[::-1]).T, self.chunks[::-1])

    def whole(self) -> Array:
        return np.asarray(self.read((slice(None),) * len(self.shape)))


def _complex(real: Array, imag: Array) -> Array:
    values = real.astype(np.result_type(real, np.complex64))
    values.imag = imag
    return values


class Records:
    """A stored array, seen as one [channel, sample] record for each frame and transmit.

    `axes` names the stored axes from `AXES`. Writers drop axes of length 1, so an array with too few is taken
    to lack its frame axis, and then its transmit axis.
    """

    def __init__(self, stored: Stored, axes: Sequence[str]) -> None:
        droppable = [axis for axis in AXES[:2] if axis in axes][: max(len(axes) - len(stored.shape), 0)]
        self._axes = [axis for axis in axes if axis not in droppable]
        if len(self._axes) != len(stored.shape):
            raise InputError(f"The samples have shape {stored.shape}, but the axes are {', '.join(axes)}.")
        self._stored = stored
        size = dict(zip(self._axes, stored.shape, strict=True))
        self.frames, self.transmits, self.channels, self.samples, parts = (size.get(axis, 1) for axis in AXES)
        check_record_size(self.channels, self.samples)
        if parts > 2:
            raise InputError(f"The iq axis has length {parts}; it should hold I and Q.")
        if self.frames > MAX_FRAMES or self.transmits > MAX_TRANSMITS:
            raise InputError(
                f"The samples have {self.frames:,} frames of {self.transmits:,} transmits; "
                f"the limits are {MAX_FRAMES:,} and {MAX_TRANSMITS:,}."
            )
        # Records that share a compressed chunk are read together, or it would be unpacked for each of them.
        chunk = dict(zip(self._axes, stored.chunks, strict=True))
        room = MAX_BLOCK_VALUES // max(math.prod((self.channels, self.samples, parts)), 1)
        transmits = max(min(chunk.get("transmit", 1), room), 1)
        self._span = {"frame": max(min(chunk.get("frame", 1), room // transmits), 1), "transmit": transmits}
        self._latest: tuple[tuple[int, int], Array] = ((-1, -1), np.empty(0))

    def _read_block(self, frame: int, transmit: int) -> Array:
        starts = {"frame": frame, "transmit": transmit}
        spans = {axis: slice(start, start + self._span[axis]) for axis, start in starts.items()}
        block = self._stored.read(tuple(spans.get(axis, slice(None)) for axis in self._axes))
        absent = [axis for axis in AXES if axis not in self._axes]
        return block[(..., *[np.newaxis] * len(absent))].transpose([*map((self._axes + absent).index, AXES)])

    def read(self, frame: int, transmit: int) -> Array:
        row, column = frame % self._span["frame"], transmit % self._span["transmit"]
        start, latest = (frame - row, transmit - column), self._latest
        if latest[0] != start:
            latest = self._latest = (start, self._read_block(*start))
        record: Array = latest[1][row, column]
        return _complex(record[..., 0], record[..., 1]) if record.shape[-1] == 2 else record[..., 0]

    def scan(self, acquisition: Acquisition, format_note: str) -> ChannelData:
        described = (len(acquisition.transmits), acquisition.channels)
        if described != (self.transmits, self.channels):
            raise InputError(
                f"The samples hold {self.transmits} transmits on {self.channels} channels, "
                f"but the parameters describe {described[0]} on {described[1]}."
            )
        return ChannelData(acquisition, self.frames, self.samples, self.read, format_note)
