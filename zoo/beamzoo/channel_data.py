"""A scan: an acquisition and its samples, read one record at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.transmit import Transmit

MAX_RECORD_VALUES = 2**26
_USUAL_MOST_ELEMENTS = 256


@dataclass(frozen=True, eq=False)
class ChannelData:
    """Real RF or complex IQ, of any numeric type and scale.

    `read_record(frame, transmit)` returns [channel, sample]. It may read from a file, so that memory follows
    one record and not the whole scan. `source` is that file, and `format` says how it was understood.
    """

    acquisition: Acquisition
    frames: int
    samples: int
    read_record: Callable[[int, int], Array]
    format: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        if self.frames < 1 or self.samples < 2:
            raise InputError(f"The scan is empty: {self.frames} frames of {self.samples} samples.")
        check_record_size(self.acquisition.channels, self.samples)

    @classmethod
    def from_array(cls, rf: Any, acquisition: Acquisition) -> Self:
        """Wrap a NumPy or torch array [frame, transmit, channel, sample]; leading axes may be absent."""
        samples = _as_four_axes(rf)
        expected = (len(acquisition.transmits), acquisition.channels)
        if samples.shape[1:3] != expected:
            raise InputError(
                f"rf has shape {tuple(np.shape(rf))}, "
                f"but [transmit, channel, sample] should start with {expected}."
            )
        return cls(acquisition, len(samples), samples.shape[-1], lambda frame, index: samples[frame, index])

    @classmethod
    def plane_waves(
        cls, rf: Any, *, angles: Any, pitch: float, fs: float, fc: float, c: float = 1540.0, t0: Any = 0.0
    ) -> Self:
        """Plane waves on a linear array. `t0` is the time of the first sample after the first firing."""
        elements, samples = _as_four_axes(rf).shape[2:]
        check_not_transposed(elements, samples, "rf must be [transmit, element, sample]", "use from_array")
        probe = Probe.parse({"elements": elements, "pitch": pitch}, "rf[transmit, element, sample]")
        transmits = tuple(Transmit(angle=float(angle)) for angle in np.ravel(angles))
        return cls.from_array(rf, Acquisition(probe, transmits, fs, fc, c, t0))

    @property
    def rf(self) -> Array:
        """All samples in memory, [transmit, channel, sample], with a leading axis for several frames."""
        transmits = range(len(self.acquisition.transmits))
        rf = np.array(
            [[self.read_record(frame, index) for index in transmits] for frame in range(self.frames)]
        )
        return rf[0] if self.frames == 1 else rf

    def select(self, transmits: Sequence[int] | None = None, frames: Sequence[int] | None = None) -> Self:
        """Some of the transmits or frames, without copying."""
        kept_transmits = _indices("transmit", transmits, len(self.acquisition.transmits))
        kept_frames = _indices("frame", frames, self.frames)
        return replace(
            self,
            acquisition=self.acquisition.select(kept_transmits),
            frames=len(kept_frames),
            read_record=lambda frame, index: self.read_record(kept_frames[frame], kept_transmits[index]),
        )


def check_record_size(channels: int, samples: int) -> None:
    if channels * samples > MAX_RECORD_VALUES:
        raise InputError(
            f"One transmit holds {channels} channels of {samples:,} samples; "
            f"the limit is {MAX_RECORD_VALUES:,} values."
        )


def check_not_transposed(elements: int, samples: int, rule: str, remedy: str) -> None:
    """Where the array alone says how many elements there are, swapped axes would give a wrong image."""
    if elements > max(samples, _USUAL_MOST_ELEMENTS):
        raise InputError(
            f"{elements:,} elements of {samples:,} samples each look like swapped axes: {rule}. "
            f"If that shape is right, {remedy}."
        )


def _as_four_axes(rf: Any) -> Array:
    if hasattr(rf, "detach"):  # A torch tensor. NumPy lacks some of its 16-bit types.
        rf = (rf.float() if rf.is_floating_point() and rf.element_size() < 4 else rf).numpy(force=True)
    samples: Array = np.asarray(rf)
    if not np.issubdtype(samples.dtype, np.number) or not 2 <= samples.ndim <= 4:
        raise InputError(
            f"rf must be numbers with axes [transmit, channel, sample], not {samples.dtype} {samples.shape}."
        )
    return samples[(np.newaxis,) * (4 - samples.ndim)]


def _indices(kind: str, chosen: Sequence[int] | None, count: int) -> Sequence[int]:
    if chosen is None:
        return range(count)
    indices = np.ravel(chosen).tolist()
    for index in indices:
        if isinstance(index, bool) or index not in range(-count, count):
            raise InputError(f"There is no {kind} {index}: the scan has {count}, numbered from 0.")
    return [int(index) % count for index in indices]
