"""Kernels for the whole array: the field at each scatterer, and the echo on each element.

They work on one band of frequencies and one block of scatterers at a time. An element's response to a
scatterer is made once, and then serves every transmit, on the way out and on the way back.
"""

from typing import NamedTuple

import numpy as np

from beamfactory.simulation.element_kernels import Paths, kernel
from beamfactory.simulation.lanes import (
    BLOCK,
    LANES,
    WIDE,
    add_over_block,
    aligned_zeros,
    cos_sin,
    load,
    load_wide,
    spread,
    store,
)
from beamzoo.arrays import Array

CHUNK = 24  # elements whose responses to one block fit the first-level cache


class Response(NamedTuple):
    """An array's one-way response: `paths`, and for each scatterer a blend of rows of `table`."""

    paths: Paths
    table: Array
    rows: Array
    row_weights: Array


class Drive(NamedTuple):
    """Delays and weights [transmit, element], each transmit's run of live elements, and the pulse's spectrum."""

    delays: Array
    weights: Array
    live: Array
    frequencies: Array
    spectrum: Array


@kernel
def _drive_spectra(drive: Drive, band: int, out: Array) -> None:
    frequency = load(drive.frequencies, (band, 0))
    real, imaginary = load(drive.spectrum, (0, band, 0)), load(drive.spectrum, (1, band, 0))
    for t in range(len(out)):
        for e in range(drive.live[t, 0], drive.live[t, 1]):
            cosine, sine = cos_sin(frequency * drive.delays[t, e])
            store(out, (t, e, 0, 0), (real * cosine + imaginary * sine) * drive.weights[t, e])
            store(out, (t, e, 1, 0), (imaginary * cosine - real * sine) * drive.weights[t, e])


@kernel
def _element_spectra(
    response: Response, frequencies: Array, band: int, first: int, blend: Array, out: Array
) -> None:
    """Fill out[element, real or imaginary, wide] for the block that starts at scatterer `first`."""
    (delay, bearing, lower_gain, upper_gain), table, rows, row_weights = response
    frequency = load(frequencies, (band, 0))
    for s in range(BLOCK):
        n = first + s
        a, b, c, d = rows[n, 0], rows[n, 1], rows[n, 2], rows[n, 3]
        wa, wb, wc, wd = row_weights[n, 0], row_weights[n, 1], row_weights[n, 2], row_weights[n, 3]
        for j in range(table.shape[2]):
            for part in range(2):
                value = load(table, (band, a, j, part, 0)) * wa + load(table, (band, b, j, part, 0)) * wb
                value = (
                    value + load(table, (band, c, j, part, 0)) * wc + load(table, (band, d, j, part, 0)) * wd
                )
                store(blend, (j, part, 0), value)
        for e in range(len(out)):
            j, lower, upper = bearing[n, e], lower_gain[n, e], upper_gain[n, e]
            real = load(blend, (j, 0, 0)) * lower + load(blend, (j + 1, 0, 0)) * upper
            imaginary = load(blend, (j, 1, 0)) * lower + load(blend, (j + 1, 1, 0)) * upper
            cosine, sine = cos_sin(frequency * delay[n, e])
            store(out, (e, 0, s * LANES), real * cosine + imaginary * sine)
            store(out, (e, 1, s * LANES), imaginary * cosine - real * sine)


@kernel
def _illuminate(elements: Array, driven: Array, live: Array, field: Array) -> None:
    """field[transmit] = sum over elements of response times drive."""
    for start in range(0, len(elements), CHUNK):
        for t in range(len(driven)):
            real, imaginary = load_wide(field, (t, 0, 0)), load_wide(field, (t, 1, 0))
            if start == 0:
                real, imaginary = real * 0, imaginary * 0
            for e in range(max(start, live[t, 0]), min(start + CHUNK, live[t, 1])):
                a, b = load_wide(elements, (e, 0, 0)), load_wide(elements, (e, 1, 0))
                c, d = load(driven, (t, e, 0, 0)), load(driven, (t, e, 1, 0))
                real, imaginary = real + a * c - b * d, imaginary + a * d + b * c
            store(field, (t, 0, 0), real)
            store(field, (t, 1, 0), imaginary)


@kernel
def _gather_echoes(
    elements: Array, field: Array, amplitudes: Array, first: int, live: Array, sums: Array
) -> None:
    """sums[transmit, element] += sum over the block of amplitude times field times response."""
    for t in range(len(field)):
        for s in range(BLOCK):
            for part in range(2):
                store(field, (t, part, s * LANES), load(field, (t, part, s * LANES)) * amplitudes[first + s])
    for start in range(0, len(elements), CHUNK):
        for t in range(len(field)):
            c, d = load_wide(field, (t, 0, 0)), load_wide(field, (t, 1, 0))
            for e in range(max(start, live[t, 0]), min(start + CHUNK, live[t, 1])):
                a, b = load_wide(elements, (e, 0, 0)), load_wide(elements, (e, 1, 0))
                real, imaginary = load(sums, (t, e, 0, 0)), load(sums, (t, e, 1, 0))
                store(sums, (t, e, 0, 0), add_over_block(real, a, c) - add_over_block(real * 0, b, d))
                store(sums, (t, e, 1, 0), add_over_block(add_over_block(imaginary, a, d), b, c))


@kernel
def _workspace(response: Response) -> tuple[Array, Array]:
    blend = aligned_zeros((response.table.shape[2], 2, LANES))
    # The spare lanes keep successive elements from falling on the same cache sets.
    return blend, aligned_zeros((response.paths.delay.shape[1], 2, WIDE + LANES))


@kernel
def field_spectra(send: Response, drive: Drive) -> Array:
    """The spectrum [scatterer, transmit, frequency] of the wave that reaches each scatterer."""
    count, transmits, bands = len(send.rows), len(drive.delays), len(drive.frequencies)
    out = np.empty((count, transmits, bands * LANES), np.complex64)
    blend, elements = _workspace(send)
    driven, field = aligned_zeros((transmits, len(elements), 2, LANES)), aligned_zeros((transmits, 2, WIDE))
    for band in range(bands):
        _drive_spectra(drive, band, driven)
        for first in range(0, count, BLOCK):
            _element_spectra(send, drive.frequencies, band, first, blend, elements)
            _illuminate(elements, driven, drive.live, field)
            for t in range(transmits):
                for i in range(WIDE):
                    value = complex(field[t, 0, i], field[t, 1, i])
                    out[first + i // LANES, t, band * LANES + i % LANES] = value
    return out


@kernel
def echo_spectra(
    send: Response,
    listen: Response,
    same: bool,
    drive: Drive,
    amplitudes: Array,
    receivers: Array,
    live: Array,
) -> Array:
    """The spectrum [transmit, channel, frequency] of all echoes. `same` says that one array does both jobs."""
    (transmits, channels), bands = receivers.shape, len(drive.frequencies)
    out = np.zeros((transmits, channels, bands * LANES), np.complex64)
    send_blend, senders = _workspace(send)
    listen_blend, listeners = (send_blend, senders) if same else _workspace(listen)
    driven, field = aligned_zeros((transmits, len(senders), 2, LANES)), aligned_zeros((transmits, 2, WIDE))
    sums = aligned_zeros((transmits, len(listeners), 2, LANES))
    for band in range(bands):
        _drive_spectra(drive, band, driven)
        sums.fill(0)
        for first in range(0, len(amplitudes), BLOCK):
            _element_spectra(send, drive.frequencies, band, first, send_blend, senders)
            _illuminate(senders, driven, drive.live, field)
            if not same:
                _element_spectra(listen, drive.frequencies, band, first, listen_blend, listeners)
            _gather_echoes(listeners, field, amplitudes, first, live, sums)
        for t in range(transmits):
            for channel in range(channels):
                e = receivers[t, channel]
                for lane in range(LANES if e >= 0 else 0):
                    out[t, channel, band * LANES + lane] = complex(sums[t, e, 0, lane], sums[t, e, 1, lane])
    return out


@kernel
def _fourier_terms(times: Array, frequencies: Array, out: Array) -> None:
    for t in range(times.shape[0]):
        for channel in range(times.shape[1]):
            for group in range(times.shape[2] // LANES):
                for lane in range(LANES):
                    cosine, sine = cos_sin(load(times, (t, channel, group * LANES)) * frequencies[lane])
                    store(out, (channel, t, group, lane, 0, 0), cosine)
                    store(out, (channel, t, group, lane, 1, 0), sine)


@kernel
def sample_echoes(response: Response, drive: Drive, receivers: Array, times: Array) -> Array:
    """Each scatterer's echo at times[transmit, channel, k], summed over transmits.

    The result is [block, channel, group of times, wide].
    """
    transmits, channels, groups = len(times), len(receivers), times.shape[2] // LANES
    out = aligned_zeros((len(response.rows) // BLOCK, channels, groups, WIDE))
    blend, elements = _workspace(response)
    driven, field = aligned_zeros((transmits, len(elements), 2, LANES)), aligned_zeros((transmits, 2, WIDE))
    terms, echo = (
        aligned_zeros((channels, transmits, groups, LANES, 2, LANES)),
        aligned_zeros((transmits, 2, WIDE)),
    )
    for band in range(len(drive.frequencies)):
        _drive_spectra(drive, band, driven)
        _fourier_terms(times, drive.frequencies[band], terms)
        for block in range(len(out)):
            _element_spectra(response, drive.frequencies, band, block * BLOCK, blend, elements)
            _illuminate(elements, driven, drive.live, field)
            for channel in range(channels):
                e = receivers[channel]
                if e < 0:
                    continue
                a, b = load_wide(elements, (e, 0, 0)), load_wide(elements, (e, 1, 0))
                for t in range(transmits):
                    c, d = load_wide(field, (t, 0, 0)), load_wide(field, (t, 1, 0))
                    store(echo, (t, 0, 0), a * c - b * d)
                    store(echo, (t, 1, 0), a * d + b * c)
                for group in range(groups):
                    total = load_wide(out, (block, channel, group, 0))
                    for t in range(transmits):
                        for lane in range(LANES):
                            total = total + spread(echo, (t, 0, lane)) * load(
                                terms, (channel, t, group, lane, 0, 0)
                            )
                            total = total - spread(echo, (t, 1, lane)) * load(
                                terms, (channel, t, group, lane, 1, 0)
                            )
                    store(out, (block, channel, group, 0), total)
    return out


@kernel
def fold_spectra(spectra: Array, first_bin: int, period: int) -> Array:
    """The real FFT of the sampled signals [signal, bin]; what lies past Nyquist aliases, as it does in a scanner."""
    out = np.zeros((len(spectra), period // 2 + 1), np.complex64)
    for signal in range(len(spectra)):
        k = first_bin % period
        for value in spectra[signal]:
            if 2 * k <= period:
                out[signal, k] += value
            if 2 * k >= period or k == 0:
                out[signal, period - k if k else 0] += value.conjugate()
            k = k + 1 if k + 1 < period else 0
    return out


@kernel
def add_windows(windows: Array, starts: Array, rf: Array) -> None:
    """Add to rf[signal, sample] one period of each periodic window, from its own first sample on."""
    period = windows.shape[1]
    for signal in range(len(rf)):
        begin, end = max(starts[signal], 0), min(starts[signal] + period, rf.shape[1])
        while begin < end:
            phase = begin % period
            length = min(end - begin, period - phase)
            target, source = rf[signal, begin : begin + length], windows[signal, phase : phase + length]
            for k in range(length):
                target[k] += source[k]
            begin += length
