"""Kernels that read each scatterer's echo at given times from its spectrum. Here a lane is a time."""

from typing import NamedTuple

import numpy as np

from beamfactory.simulation.echo_kernels import Drive, Response, drive_spectra, element_spectra, illuminate
from beamfactory.simulation.vectors import BLOCK, hot, registers, turn, zero
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH, inlined, load, load_pair, store, store_pair, times


class Gates(NamedTuple):
    """Times when[channel, group, transmit, lane], each group's first and last, and each channel's element."""

    when: Array
    first: Array
    last: Array
    receivers: Array

    @classmethod
    def of(cls, wanted: Array, receivers: Array) -> "Gates":
        """From wanted[transmit, channel, k]."""
        whole = np.pad(wanted, ((0, 0), (0, 0), (0, -wanted.shape[2] % WIDTH)), mode="edge")
        grouped = whole.reshape(*wanted.shape[:2], -1, WIDTH).transpose(1, 2, 0, 3)
        when = np.ascontiguousarray(grouped, np.float32)
        return cls(when, when.min(axis=3), when.max(axis=3), receivers)

    def hearing(self, spans: Array) -> Array:
        """[block, channel, group, transmit]: which groups meet the spans[2, block, transmit, channel]."""
        begin, end = spans.transpose(0, 1, 3, 2)[:, :, :, None]
        listening = (self.receivers >= 0)[:, None, None]
        return np.ascontiguousarray((begin <= self.last) & (self.first <= end) & listening)


@hot
def sample_echoes(
    response: Response,
    drive: Drive,
    gates: Gates,
    heard: Array,
    terms: Array,
    echo: Array,
    rows: Array,
    out: Array,
) -> None:
    """See `Engine.sample_echoes`. `terms` and `echo` are working space. A row may repeat within a block."""
    channels, groups, transmits = gates.when.shape[:3]
    for band in range(len(drive.frequencies)):
        drive_spectra(drive, band)
        _fourier_terms(gates.when, heard, drive.frequencies[band], terms)
        for block in range(len(heard)):
            first = block * BLOCK
            element_spectra(response, drive.frequencies, band, first)
            illuminate(response.spectra, drive.spectra, drive.live, drive.field)
            for channel in range(channels):
                e = gates.receivers[channel]
                for t in range(transmits if e >= 0 else 0):
                    for s in range(BLOCK):
                        value = times(load_pair(drive.field, (t, s)), load_pair(response.spectra, (s, e)))
                        store_pair(echo, (s,), value)
                    # Reading a page of zeros before writing to it would make it fault twice.
                    fresh = band == 0 and t == 0
                    for group in range(groups):
                        if heard[block, channel, group, t]:
                            place = first, channel, group
                            _add_terms(echo, terms[channel, group, t], rows, place, fresh, out)


@inlined
def _add_terms(
    echo: Array, terms: Array, rows: Array, place: tuple[int, int, int], fresh: bool, out: Array
) -> None:
    totals, (first, channel, group) = registers(), place
    for s in range(BLOCK):
        store_pair(totals, (s,), zero())
    if not fresh:
        for s in range(BLOCK):
            store(totals, (s, 0), load(out, (rows[first + s], channel, group)))
    for lane in range(WIDTH):
        cosine, sine = load_pair(terms, (lane,))
        for s in range(BLOCK):
            a, b = load_pair(totals, (s,))
            store_pair(totals, (s,), (a + cosine * echo[s, 0, lane], b + sine * echo[s, 1, lane]))
    for s in range(BLOCK):
        store(out, (rows[first + s], channel, group), load(totals, (s, 0)) - load(totals, (s, 1)))


@hot
def _fourier_terms(when: Array, heard: Array, frequencies: Array, terms: Array) -> None:
    for channel in range(when.shape[0]):
        for group in range(when.shape[1]):
            for t in range(when.shape[2]):
                for block in range(len(heard)):
                    if heard[block, channel, group, t]:
                        for lane in range(WIDTH):
                            value = turn(load(when, (channel, group, t)), frequencies[lane])
                            store_pair(terms, (channel, group, t, lane), value)
                        break
