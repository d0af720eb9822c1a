"""Kernels that read each scatterer's echo at given times from its spectrum. Here a lane is a time."""

from typing import NamedTuple

import numpy as np

from beamfactory.simulation.echo_kernels import (
    Drive,
    Response,
    complex_vectors,
    drive_spectra,
    element_spectra,
    illuminate,
)
from beamfactory.simulation.vectors import BLOCK, hot, registers, turn
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH, fill, inlined, load, load_pair, store, store_pair, times


class Gates(NamedTuple):
    """Times when[channel, group, transmit, lane], and each group's first and last."""

    when: Array
    first: Array
    last: Array

    @classmethod
    def of(cls, wanted: Array) -> "Gates":
        """From wanted[transmit, channel, k]."""
        whole = np.pad(wanted, ((0, 0), (0, 0), (0, -wanted.shape[2] % WIDTH)), mode="edge")
        grouped = whole.reshape(*wanted.shape[:2], -1, WIDTH).transpose(1, 2, 0, 3)
        when = np.ascontiguousarray(grouped, np.float32)
        return cls(when, when.min(axis=3), when.max(axis=3))


def sample_echoes(
    response: Response, drive: Drive, receivers: Array, gates: Gates, spans: Array, out: Array
) -> None:
    """Add the echoes, summed over transmits, to out[scatterer, channel, group, lane].

    `spans` [2, block, transmit, channel] says when each block's echoes begin and end.
    """
    echo = complex_vectors(BLOCK)
    _sample(response, drive, receivers, gates, spans, complex_vectors(*gates.when.shape), echo, out)


@hot
def _sample(
    response: Response,
    drive: Drive,
    receivers: Array,
    gates: Gates,
    spans: Array,
    terms: Array,
    echo: Array,
    out: Array,
) -> None:
    channels, groups, transmits = gates.when.shape[:3]
    for band in range(len(drive.frequencies)):
        drive_spectra(drive, band)
        _fourier_terms(gates.when, drive.frequencies[band], terms)
        for first in range(0, len(out), BLOCK):
            element_spectra(response, drive.frequencies, band, first)
            illuminate(response.spectra, drive.spectra, drive.live, drive.field)
            for channel in range(channels):
                e = receivers[channel]
                for t in range(transmits if e >= 0 else 0):
                    for s in range(BLOCK):
                        value = times(load_pair(drive.field, (t, s)), load_pair(response.spectra, (s, e)))
                        store_pair(echo, (s,), value)
                    begin, end = spans[0, first // BLOCK, t, channel], spans[1, first // BLOCK, t, channel]
                    for group in range(groups):
                        if begin <= gates.last[channel, group, t] and gates.first[channel, group, t] <= end:
                            _add_terms(echo, terms[channel, group, t], first, channel, group, out)


@inlined
def _add_terms(echo: Array, terms: Array, first: int, channel: int, group: int, out: Array) -> None:
    totals = registers()
    for s in range(BLOCK):
        store_pair(totals, (s,), (load(out, (first + s, channel, group)), fill(0)))
    for lane in range(WIDTH):
        cosine, sine = load_pair(terms, (lane,))
        for s in range(BLOCK):
            a, b = load_pair(totals, (s,))
            store_pair(totals, (s,), (a + cosine * echo[s, 0, lane], b + sine * echo[s, 1, lane]))
    for s in range(BLOCK):
        store(out, (first + s, channel, group), load(totals, (s, 0)) - load(totals, (s, 1)))


@hot
def _fourier_terms(when: Array, frequencies: Array, terms: Array) -> None:
    for channel in range(when.shape[0]):
        for group in range(when.shape[1]):
            for t in range(when.shape[2]):
                for lane in range(WIDTH):
                    value = turn(load(when, (channel, group, t)), frequencies[lane])
                    store_pair(terms, (channel, group, t, lane), value)
