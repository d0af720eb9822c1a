"""One frame's records: checked at once, and demodulated when focusing asks for them."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from beamzoo.arrays import Array, Values, library_of, to_device
from beamzoo.channel_data import ChannelData
from beamzoo.devices import CPU, choose_device
from beamzoo.errors import InputError
from beamzoo.focusing.demodulation import Demodulator
from beamzoo.focusing.threads import run_all
from beamzoo.focusing.timing import wave_of

KEPT_BYTES = 32 * 2**20
CHANNELS_PER_TASK = 32
PEAK_RANGE = (1e-33, 1e30)  # What float32 can sum without losing digits or overflowing.
STACKED_VALUES = 2**26

Band = tuple[float, float] | None
_demodulator = lru_cache(maxsize=4)(Demodulator)  # The frames of a scan share one.


class Request(NamedTuple):
    """The elements `first` to `last` of one transmit."""

    transmit: int
    first: int
    last: int


class Record(NamedTuple):
    """One transmit's analytic signal as the kernels take it. Distances are in samples of one-way travel."""

    samples: Array  # [row, sample]
    rows: Array  # each element's row, or -1
    elements: Array  # [element, (x, z)] in metres
    wave: Array  # see `timing.wave_of`
    clock: Array  # samples a metre, sample of the wave's origin, last sample, carrier radians a sample


class Echoes:
    """A frame, ready for focusing. The latest records are kept, so reuse one for several calls.

    `band` is a pass band in Hz. Kernels work on the samples divided by `scale`, which is near their peak,
    so that squares stay within float32. Whatever is focused from echoes on a GPU `device` is a tensor there.
    """

    def __init__(self, scan: ChannelData, frame: int = 0, band: Band = None, device: object = CPU) -> None:
        self.scan, self.acquisition, self.device = scan, scan.acquisition, choose_device(device)
        self._frame = frame
        self._sent: dict[range, list[tuple[Values, Values, slice]]] = {}
        peak = 0.0
        # Backwards, so that the record wanted first is the one still in hand.
        for transmit in reversed(range(len(self.acquisition.transmits))):
            samples = scan.read_record(frame, transmit)
            peak = max(peak, _checked_peak(scan, samples, f"Frame {frame}, transmit {transmit}"))
        if peak and not PEAK_RANGE[0] < peak < PEAK_RANGE[1]:
            raise InputError(
                f"Frame {frame} peaks at {peak:g}; multiply the samples by a constant to bring that between "
                f"{PEAK_RANGE[0]:g} and {PEAK_RANGE[1]:g}."
            )
        self._first_record = samples
        self.scale = 2.0 ** round(np.log2(peak)) if peak else 1.0
        self._start_afresh(band)

    def limited_to(self, band: Band) -> Self:
        """The frame in another pass band. Its samples are not checked, or sent to a GPU, a second time."""
        other = copy(self)
        other._start_afresh(band)
        return other

    def _start_afresh(self, band: Band) -> None:
        is_iq = np.iscomplexobj(self._first_record)
        self._demodulate = _demodulator(self.acquisition, self.scan.samples, is_iq, band and tuple(band))
        self.length = self._demodulate.length  # of a demodulated record
        self._kept: dict[Request, Record] = {}
        self._stacked: dict[range, Values] = {}

    @cached_property
    def elements(self) -> Array:
        """[element, (x, z)]"""
        return np.column_stack([self.acquisition.probe.x, self.acquisition.probe.z]).astype(np.float32)

    def timing(self, index: int) -> tuple[Array, Array]:
        """A transmit's `Record.wave` and `Record.clock`."""
        acquisition, rate = self.acquisition, self._demodulate.rate
        transmit = acquisition.transmits[index]
        origin = transmit.origin_time(acquisition.probe, acquisition.c) - acquisition.t0[index]
        clock = rate / acquisition.c, origin * rate, self._demodulate.last, 2 * np.pi * acquisition.fc / rate
        return wave_of(transmit, acquisition.delayed).astype(np.float32), np.array(clock, np.float32)

    def capacity(self, elements: int) -> int:
        """How many records of this many elements are kept at once."""
        return max(1, KEPT_BYTES // (8 * self.length * min(elements, self.acquisition.channels)))

    def records(self, requests: Sequence[Request]) -> dict[Request, Record]:
        self._kept = kept = {request: self._kept[request] for request in requests if request in self._kept}
        tasks = []
        fresh = {}
        for request in requests:
            if request in kept:
                continue
            transmit = request.transmit
            samples = self._read(transmit)
            receivers = self.acquisition.transmits[transmit].receivers(self.acquisition.probe)
            channels = np.flatnonzero((receivers >= request.first) & (receivers <= request.last))
            fresh[request] = record = self._blank_record(transmit, receivers[channels])
            t0, live = self.acquisition.t0[transmit], _live_span(samples)
            for start in range(0, len(channels), CHANNELS_PER_TASK):
                part = slice(start, start + CHANNELS_PER_TASK)
                tasks.append((samples, channels[part], t0, live, record.samples[part]))
        run_all(lambda task: self._demodulate(task[0][task[1]], task[2], task[3], self.scale, task[4]), tasks)
        kept.update(fresh)
        return kept

    def batches(self) -> list[range]:
        """The transmits, in groups that a GPU holds at once."""
        count = len(self.acquisition.transmits)
        size = max(1, STACKED_VALUES // (self.acquisition.channels * max(self.length, self.scan.samples)))
        return [range(start, min(start + size, count)) for start in range(0, count, size)]

    def stacked(self, batch: range) -> Values:
        """A row of zeros and then a batch's records [transmit, channel, sample], as one flat tensor."""
        if batch not in self._stacked:
            self._stacked.clear()
            parts = self._send(batch)
            library, channels = library_of(parts[0][0]), self.acquisition.channels
            shape = (1 + len(batch) * channels, self.length)
            rows = library.zeros(shape, dtype=library.complex64, device=self.device)
            outs = rows[1:].unflatten(0, (-1, channels)).split([len(part[0]) for part in parts])
            for part, out in zip(parts, outs, strict=True):
                self._demodulate(*part, self.scale, out)
            self._stacked[batch] = rows.flatten()
        return self._stacked[batch]

    def _send(self, batch: range) -> list[tuple[Values, Values, slice]]:
        """The samples as they were recorded, `t0` and the live span, for each run of records of one span."""
        if batch not in self._sent:
            self._sent.clear()
            parts, start = [], batch.start
            for live, records in groupby(map(self._read, batch), _live_span):
                samples = _torch_takes(np.stack(list(records)))
                t0 = self.acquisition.t0[start : start + len(samples), None, None]
                parts.append((to_device(samples, self.device), to_device(t0, self.device), live))
                start += len(samples)
            self._sent[batch] = parts
        return self._sent[batch]

    def _read(self, transmit: int) -> Array:
        return self.scan.read_record(self._frame, transmit) if transmit else self._first_record

    def _blank_record(self, index: int, elements: Array) -> Record:
        rows = np.full(self.acquisition.probe.elements, -1, np.int32)
        rows[elements] = np.arange(len(elements))
        samples = np.empty((len(elements), self.length), np.complex64)
        return Record(samples, rows, self.elements, *self.timing(index))


def _torch_takes(samples: Array) -> Array:
    """Torch has neither long doubles nor a foreign byte order."""
    plain = {"g": "d", "G": "D"}
    return samples.astype(plain.get(samples.dtype.char, samples.dtype.char), copy=False)


def _checked_peak(scan: ChannelData, samples: Array, where: str) -> float:
    expected = (scan.acquisition.channels, scan.samples)
    if samples.shape != expected:
        raise InputError(f"{where} has shape {samples.shape}; [channel, sample] should be {expected}.")
    parts = (samples.real, samples.imag) if np.iscomplexobj(samples) else (samples,)
    peak = float(np.max([(-float(part.min()), float(part.max())) for part in parts]))
    if not np.isfinite(peak):
        channel, sample = np.argwhere(~np.isfinite(samples))[0]
        raise InputError(
            f"{where} holds NaN or infinite samples, the first at channel {channel}, sample {sample}. "
            "Set missing samples to 0."
        )
    return peak


def _live_span(samples: Array) -> slice:
    """The record less the zeros that pad it, which carry none of the converter's offset."""
    if samples[:, 0].any() and samples[:, -1].any():
        return slice(0, samples.shape[1])
    live: Array = np.any(samples, axis=0)
    return slice(int(live.argmax()), len(live) - int(live[::-1].argmax()))
