"""Kernels for the whole array: the field at each scatterer, and the echo on each element.

They work on one band of frequencies and one block of scatterers at a time. An element's response to a
scatterer is made once, and then serves every transmit, on the way out and on the way back.
"""

from typing import NamedTuple

import numpy as np

from beamfactory.simulation.element_kernels import Paths
from beamfactory.simulation.proxies import CLUSTER, GROUP, Proxies
from beamfactory.simulation.vectors import (
    BLOCK,
    add_product,
    add_scaled,
    hot,
    registers,
    scaled,
    turn,
    zero,
)
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    load,
    load_pair,
    store_pair,
    times,
)

CHUNK = 32  # elements whose responses to one block fit the first-level cache


class Response(NamedTuple):
    """A one-way response: `paths`, and for each scatterer a blend of rows of table[band, row, bearing].

    `blend` [bearing] and `spectra` [scatterer in block, element] are working space.
    """

    paths: Paths
    table: Array
    rows: Array
    row_weights: Array
    blend: Array
    spectra: Array


class Drive(NamedTuple):
    """Delays and weights [transmit, element], each transmit's run of live elements, and the pulse's spectrum.

    `spectra` [transmit, element] and `field` [transmit, scatterer in block] are working space.
    """

    delays: Array
    weights: Array
    live: Array
    frequencies: Array
    pulse: Array
    spectra: Array
    field: Array

    @classmethod
    def of(cls, delays: Array, weights: Array, frequencies: Array, pulse: Array) -> "Drive":
        firing = (np.ascontiguousarray(part, np.float32) for part in (delays, weights))
        parts = np.stack([pulse.real, pulse.imag], axis=1, dtype=np.float32)
        spaces = complex_vectors(*delays.shape), complex_vectors(len(delays), BLOCK)
        return cls._make((*firing, live_runs(weights != 0), frequencies.astype(np.float32), parts, *spaces))


def live_runs(live: Array) -> Array:
    """For each row of a mask, its first true column and the one after its last."""
    return np.stack([live.argmax(axis=1), live.shape[1] - live[:, ::-1].argmax(axis=1)], axis=1)


def complex_vectors(*shape: int) -> Array:
    return aligned_zeros(*shape, 2)


@hot
def drive_spectra(drive: Drive, band: int) -> None:
    frequency, pulse = load(drive.frequencies, (band,)), load_pair(drive.pulse, (band,))
    for t in range(len(drive.delays)):
        for e in range(drive.live[t, 0], drive.live[t, 1]):
            value = times(pulse, turn(frequency, -drive.delays[t, e]))
            store_pair(drive.spectra, (t, e), scaled(value, drive.weights[t, e]))


@hot
def element_spectra(response: Response, frequencies: Array, band: int, first: int) -> None:
    """Fill `response.spectra` for the block that starts at scatterer `first`."""
    (delay, bearing, lower_gain, upper_gain), table, rows, row_weights, blend, spectra = response
    backwards = 0 - load(frequencies, (band,))
    for s in range(BLOCK):
        n = first + s
        for k in range(0, len(rows), 2):
            a, b, weight_a, weight_b = rows[k, n], rows[k + 1, n], row_weights[k, n], row_weights[k + 1, n]
            for j in range(len(blend)):
                value = add_scaled(
                    load_pair(blend, (j,)) if k else zero(), load_pair(table, (band, a, j)), weight_a
                )
                store_pair(blend, (j,), add_scaled(value, load_pair(table, (band, b, j)), weight_b))
        for e in range(delay.shape[1]):
            j = bearing[n, e]
            lower = scaled(load_pair(blend, (j,)), lower_gain[n, e])
            value = add_scaled(lower, load_pair(blend, (j + 1,)), upper_gain[n, e])
            store_pair(spectra, (s, e), times(value, turn(backwards, delay[n, e])))


@hot
def illuminate(spectra: Array, driven: Array, live: Array, field: Array) -> None:
    """field[transmit, scatterer] = sum over elements of response times drive."""
    totals = registers()
    for start in range(0, driven.shape[1], CHUNK):
        for t in range(len(driven)):
            for s in range(BLOCK):
                store_pair(totals, (s,), load_pair(field, (t, s)) if start else zero())
            for e in range(max(start, live[t, 0]), min(start + CHUNK, live[t, 1])):
                drive = load_pair(driven, (t, e))
                for s in range(BLOCK):
                    store_pair(
                        totals, (s,), add_product(load_pair(totals, (s,)), load_pair(spectra, (s, e)), drive)
                    )
            for s in range(BLOCK):
                store_pair(field, (t, s), load_pair(totals, (s,)))


@hot
def _gather_echoes(
    spectra: Array, field: Array, amplitudes: Array, first: int, live: Array, sums: Array
) -> None:
    """sums[transmit, element] += sum over the block of amplitude times field times response."""
    sources = registers()
    for start in range(0, sums.shape[1], CHUNK):
        for t in range(len(field)):
            for s in range(BLOCK):
                store_pair(sources, (s,), scaled(load_pair(field, (t, s)), amplitudes[first + s]))
            for e in range(max(start, live[t, 0]), min(start + CHUNK, live[t, 1])):
                # Two sums halve the chain of dependent additions.
                even, odd = load_pair(sums, (t, e)), zero()
                for s in range(0, BLOCK, 2):
                    even = add_product(even, load_pair(spectra, (s, e)), load_pair(sources, (s,)))
                    odd = add_product(odd, load_pair(spectra, (s + 1, e)), load_pair(sources, (s + 1,)))
                store_pair(sums, (t, e), (even[0] + odd[0], even[1] + odd[1]))


@hot
def _centre_spectra(proxies: Proxies, cluster: int, frequencies: Array, band: int) -> None:
    backwards: Lanes = 0 - load(frequencies, (band,))
    for e in range(proxies.delay.shape[1]):
        value = scaled(turn(backwards, proxies.delay[cluster, e]), proxies.gain[cluster, e])
        store_pair(proxies.centre, (e,), value)


@hot
def _drive_proxies(proxies: Proxies, cluster: int, drive: Drive) -> None:
    """The drive on the proxies that lights the cluster as the real elements do."""
    totals = registers()
    for t in range(len(drive.spectra)):
        first, last = drive.live[t, 0], drive.live[t, 1]
        for e in range(first, last):
            store_pair(
                proxies.scratch,
                (e,),
                times(load_pair(drive.spectra, (t, e)), load_pair(proxies.centre, (e,))),
            )
        for m in range(0, proxies.driven.shape[1], GROUP):
            for i in range(GROUP):
                store_pair(totals, (i,), zero())
            for e in range(first, last):
                value = load_pair(proxies.scratch, (e,))
                for i in range(GROUP):
                    weight = proxies.weights[cluster, e, m + i]
                    store_pair(totals, (i,), add_scaled(load_pair(totals, (i,)), value, weight))
            for i in range(GROUP):
                store_pair(proxies.driven, (t, m + i), load_pair(totals, (i,)))


@hot
def _release_proxies(proxies: Proxies, cluster: int, live: Array, sums: Array) -> None:
    """Move the cluster's echoes from the proxies to the real elements."""
    totals = registers()
    for t in range(len(sums)):
        for first in range(live[t, 0] // GROUP * GROUP, live[t, 1], GROUP):
            for i in range(GROUP):
                store_pair(totals, (i,), zero())
            for m in range(proxies.sums.shape[1]):
                value = load_pair(proxies.sums, (t, m))
                for i in range(GROUP):
                    weight = proxies.weights[cluster, first + i, m]
                    store_pair(totals, (i,), add_scaled(load_pair(totals, (i,)), value, weight))
            for i in range(GROUP):
                at = (t, first + i)
                centre = load_pair(proxies.centre, (first + i,))
                store_pair(sums, at, add_product(load_pair(sums, at), load_pair(totals, (i,)), centre))
        for m in range(proxies.sums.shape[1]):
            store_pair(proxies.sums, (t, m), zero())


@hot
def echo_spectra(
    send: Response,
    send_proxies: Proxies,
    listen: Response,
    listen_proxies: Proxies,
    drive: Drive,
    amplitudes: Array,
    live: Array,
    out: Array,
) -> None:
    """Add all echoes to out[band, transmit, element], on the `live` run of each transmit's elements.

    The element axis must have room for a whole number of groups.
    """
    same = send.spectra.ctypes.data == listen.spectra.ctypes.data
    by_proxy, to_proxy = len(send_proxies.delay) > 0, len(listen_proxies.delay) > 0
    driven, driven_live = (
        (send_proxies.driven, send_proxies.live) if by_proxy else (drive.spectra, drive.live)
    )
    for band in range(len(out)):
        drive_spectra(drive, band)
        sums, sums_live = (listen_proxies.sums, listen_proxies.live) if to_proxy else (out[band], live)
        for start in range(0, len(amplitudes), CLUSTER):
            cluster = start // CLUSTER
            if by_proxy:
                _centre_spectra(send_proxies, cluster, drive.frequencies, band)
                _drive_proxies(send_proxies, cluster, drive)
            for first in range(start, min(start + CLUSTER, len(amplitudes)), BLOCK):
                element_spectra(send, drive.frequencies, band, first)
                illuminate(send.spectra, driven, driven_live, drive.field)
                if not same:
                    element_spectra(listen, drive.frequencies, band, first)
                _gather_echoes(listen.spectra, drive.field, amplitudes, first, sums_live, sums)
            if to_proxy:
                if not same:
                    _centre_spectra(listen_proxies, cluster, drive.frequencies, band)
                _release_proxies(listen_proxies, cluster, live, out[band])


@hot
def field_spectra(send: Response, drive: Drive, out: Array) -> None:
    """Fill out[scatterer, transmit, frequency] with the spectrum of the wave that reaches each scatterer."""
    field = drive.field
    for band in range(len(drive.frequencies)):
        drive_spectra(drive, band)
        for first in range(0, len(out), BLOCK):
            element_spectra(send, drive.frequencies, band, first)
            illuminate(send.spectra, drive.spectra, drive.live, field)
            for s in range(BLOCK):
                for t in range(len(field)):
                    for lane in range(WIDTH):
                        out[first + s, t, band * WIDTH + lane] = complex(
                            field[t, s, 0, lane], field[t, s, 1, lane]
                        )
