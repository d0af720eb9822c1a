"""One frame's records: checked at once, and demodulated when focusing asks for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.focusing.demodulation import Demodulator
from beamzoo.focusing.threads import run_all
from beamzoo.focusing.timing import wave_of

KEPT_BYTES = 32 * 2**20
CHANNELS_PER_TASK = 32
PEAK_RANGE = (1e-33, 1e30)  # What float32 can sum without losing digits or overflowing.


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
    so that squares stay within float32.
    """

    def __init__(self, scan: ChannelData, frame: int = 0, band: tuple[float, float] | None = None) -> None:
        self.acquisition = scan.acquisition
        self._scan, self._frame = scan, frame
        self._kept: dict[Request, Record] = {}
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
        self._demodulate = Demodulator(self.acquisition, scan.samples, np.iscomplexobj(samples), band)
        probe = self.acquisition.probe
        self._elements = np.column_stack([probe.x, probe.z]).astype(np.float32)

    def capacity(self, elements: int) -> int:
        """How many records of this many elements are kept at once."""
        return max(1, KEPT_BYTES // (8 * self._demodulate.length * min(elements, self.acquisition.channels)))

    def records(self, requests: Sequence[Request]) -> dict[Request, Record]:
        self._kept = kept = {request: self._kept[request] for request in requests if request in self._kept}
        tasks = []
        fresh = {}
        for request in requests:
            if request in kept:
                continue
            transmit = request.transmit
            samples = self._scan.read_record(self._frame, transmit) if transmit else self._first_record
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

    def _blank_record(self, index: int, elements: Array) -> Record:
        acquisition, rate = self.acquisition, self._demodulate.rate
        rows = np.full(acquisition.probe.elements, -1, np.int32)
        rows[elements] = np.arange(len(elements))
        transmit = acquisition.transmits[index]
        origin = transmit.origin_time(acquisition.probe, acquisition.c) - acquisition.t0[index]
        clock = rate / acquisition.c, origin * rate, self._demodulate.last, 2 * np.pi * acquisition.fc / rate
        samples = np.empty((len(elements), self._demodulate.length), np.complex64)
        wave = wave_of(transmit, acquisition.delayed)
        return Record(samples, rows, self._elements, wave.astype(np.float32), np.array(clock, np.float32))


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
