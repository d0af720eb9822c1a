"""The simulator's core: two apertures, a pulse and a sequence of firings, worked tile by tile."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from beamfactory.simulation.aperture import Aperture
from beamfactory.simulation.echo_kernels import Drive, live_runs
from beamfactory.simulation.engine import Engine, engine_on
from beamfactory.simulation.medium import Propagation
from beamfactory.simulation.proxies import CLUSTER, cluster_order
from beamfactory.simulation.sampling_kernels import Gates
from beamfactory.simulation.scatterers import Scatterers
from beamfactory.simulation.tiles import map_tiles, padded, split_into_tiles
from beamfactory.simulation.vectors import BLOCK
from beamfactory.simulation.view import Arrivals, View
from beamfactory.simulation.waveform import CUT_ENERGY, Waveform, energetic_range
from beamfactory.simulation.windows import Windows, to_windows
from beamzoo.arrays import Array
from beamzoo.devices import CPU
from beamzoo.errors import InputError
from beamzoo.focusing.lanes import WIDTH, aligned_zeros
from beamzoo.focusing.threads import run_all

TILE_SIZE = 2048
SEPARATE_TILE_SIZE = 1024
SEPARATE_TILE_VALUES = 2**20

Band = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Rig:
    """`delays` and `weights` are [transmit, element]; `receivers` is [transmit, channel], -1 for none."""

    send: Aperture
    listen: Aperture
    delays: Array
    weights: Array
    receivers: Array
    pulse: Waveform
    propagation: Propagation
    tolerance: float
    device: str = CPU

    @property
    def engine(self) -> Engine:
        return engine_on(self.device)

    def echo_windows(self, scatterers: Scatterers, fs: float, summed: bool = False) -> Iterator[Windows]:
        """Each tile's echoes on every transmit's channels, or their sum. Sample k lies at k / fs."""
        transmits = len(self.receivers)
        heard = np.zeros((transmits, len(self.listen.along) + 1), bool)
        np.put_along_axis(heard, self.receivers, True, axis=1)
        live, recorded = live_runs(heard[:, :-1]), self.receivers >= 0
        outputs = np.ascontiguousarray(np.expand_dims(self.receivers, 1 if summed else 2))
        audible = np.flatnonzero(scatterers.amplitudes)
        positions = scatterers.positions if len(audible) == len(scatterers) else scatterers.positions[audible]

        def work(members: Array) -> Windows:
            ordered = members[cluster_order(*self.send.to_face(positions[members]))]
            chosen = padded(ordered, CLUSTER if len(members) > 4 * CLUSTER else BLOCK)
            amplitudes = scatterers.amplitudes[audible[chosen]].astype(np.float32)
            amplitudes[len(members) :] = 0
            send, listen, band = self._views(positions[chosen], transmits)
            arrivals = send.arrivals()
            (begin,), (end,) = self._echo_spans(arrivals, arrivals if listen is send else listen.arrivals())
            if summed:
                begin = begin.min(axis=1, where=recorded, initial=np.inf, keepdims=True)
            starts, period = _periods(begin, end, fs, recorded)
            first_bin, *pulse = self._harmonics(band, period / fs, fs)
            drive = Drive.of(self.delays, self.weights, *pulse)
            sent = send.plan(drive.frequencies)
            returned = sent if listen is send else listen.plan(drive.frequencies)
            spectra = self.engine.echo_spectra(sent, returned, drive, amplitudes, live)
            return self.engine.to_windows(spectra, outputs, first_bin, period, starts)

        return map_tiles(work, self._tiles(positions, TILE_SIZE))

    def separate_echoes(self, positions: Array, times: Array) -> Array:
        """Each scatterer's echo [n, channel, k] at times[transmit, channel, k], summed over transmits."""
        (channels, count), gates = times.shape[1:], Gates.of(times, self.receivers[0])
        first_time, last_time, longest = (
            times.min(axis=2),
            times.max(axis=2),
            (gates.last - gates.first).max(),
        )
        out = aligned_zeros(len(positions), *gates.when.shape[:2])

        def work(members: Array) -> None:
            chosen = padded(members[np.argsort(positions[members, 0])], BLOCK)
            view, _, band = self._views(positions[chosen])
            blocks = view.arrivals(BLOCK)
            begin, end = spans = np.array(self._echo_spans(blocks, blocks), np.float32)
            # Long enough that no repeat of an echo falls on the times that are read.
            reach = np.minimum(np.maximum(end - first_time, last_time - begin), end - begin + longest)
            period = float(reach.max(where=self.receivers >= 0, initial=1 / band[1]))
            drive = Drive.of(self.delays, self.weights, *self._harmonics(band, period, 2 / period)[1:])
            plan = view.plan(drive.frequencies)
            self.engine.sample_echoes(plan, drive, gates, gates.hearing(spans), chosen, out)

        size = min(max(SEPARATE_TILE_VALUES // (channels * count), CLUSTER), SEPARATE_TILE_SIZE)
        run_all(work, self._tiles(positions, size))
        return out.reshape(len(positions), channels, gates.when.shape[1] * WIDTH)[..., :count]

    def field(self, positions: Array, frequency: float) -> Array:
        """The continuous-wave field [n, transmit] at `frequency`, as a factor on exp(2j pi f t)."""
        out = np.empty((len(positions), len(self.delays)), np.complex64)

        def work(members: Array) -> None:
            view = View(
                self.send, positions[padded(members, BLOCK)], self.propagation, frequency, self.tolerance
            )
            drive = Drive.of(self.delays, self.weights, np.full((1, WIDTH), frequency), np.ones((1, WIDTH)))
            out[members] = self._field_spectra(view, drive)[: len(members), :, 0]

        run_all(work, self._tiles(positions, SEPARATE_TILE_SIZE))
        return out

    def pulse_windows(self, positions: Array, fs: float, two_way: bool) -> Iterator[tuple[Array, Windows]]:
        """Tile by tile, some positions and the wave that reaches each or, if `two_way`, its summed echo.

        All elements fire together, apart from the apertures' own lags and gains. On any device, these windows
        are the processor's.
        """

        def work(members: Array) -> tuple[Array, Windows]:
            send, listen, band = self._views(positions[padded(members, BLOCK)])
            views = (send, listen) if two_way else (send,)
            arrivals = [view.arrivals(1) for view in views]
            begin = np.sum([early.min(axis=1) for early, _ in arrivals], axis=0)[: len(members)]
            end = np.sum([late.max(axis=1) for _, late in arrivals], axis=0)[: len(members)]
            starts, period = _periods(begin + self.pulse.span[0], end + self.pulse.span[1], fs, True)
            first_bin, frequencies, spectra = self._harmonics(band, period / fs, fs)
            for view in views:
                together = np.ones((1, len(view.aperture.along)))
                drive = Drive.of(0 * together, together, frequencies, np.ones(frequencies.shape))
                spectra = spectra * self._field_spectra(view, drive)[: len(members)].reshape(
                    -1, *frequencies.shape
                )
            parts = np.stack([spectra.real, spectra.imag], axis=2, dtype=np.float32).swapaxes(0, 1)
            own = np.arange(len(members)).reshape(1, -1, 1)
            return members, to_windows(np.ascontiguousarray(parts[:, None]), own, first_bin, period, starts)

        return map_tiles(work, self._tiles(positions, SEPARATE_TILE_SIZE))

    def _tiles(self, positions: Array, size: int) -> list[Array]:
        along, depth = self.send.to_face(positions)
        if depth.min(initial=0) < -1e-9:
            x, y, z = positions[depth.argmin()]
            raise InputError(f"The point ({x:g}, {y:g}, {z:g}) m lies behind the face of the probe.")
        per_metre = np.average(self.pulse.power[0], weights=self.pulse.power[1]) / self.propagation.c
        scale = self.engine.tile_scale(max(len(self.send.along), len(self.listen.along)))
        return split_into_tiles(along * per_metre, depth * per_metre, scale * size, scale)

    def _field_spectra(self, view: View, drive: Drive) -> Array:
        return self.engine.field_spectra(view.plan(drive.frequencies), drive)

    def _views(self, positions: Array, transmits: int = 0) -> tuple[View, View, Band]:
        """How each aperture sees a tile, and the band that survives the way there and back."""
        frequencies, power = self.pulse.power
        depth = self.send.to_face(positions)[1]
        loss = self.propagation.loss(frequencies)
        deepest, shallowest = (power * np.exp(-4 * (loss - loss[0]) * d) for d in (depth.max(), depth.min()))
        cut = min(CUT_ENERGY, (self.tolerance / 2) ** 3)
        band = energetic_range(frequencies, deepest, cut)[0], energetic_range(frequencies, shallowest, cut)[1]
        typical = math.sqrt((frequencies**2 * shallowest).sum() / shallowest.sum())
        highest = energetic_range(frequencies, shallowest, self.tolerance**2 / 4)[1]
        how = (positions, self.propagation, typical, self.tolerance, transmits, highest)
        send = View(self.send, *how)
        return send, send if self.listen is self.send else View(self.listen, *how), band

    def _echo_spans(self, sent: Arrivals, returned: Arrivals) -> Arrivals:
        """When echoes begin and end [run of scatterers, transmit, channel], from each way's arrivals."""
        live = (self.weights != 0) | ~self.weights.any(axis=1, keepdims=True)
        begin = (np.where(live, self.delays, np.inf) + sent[0][:, None]).min(axis=2, keepdims=True)
        end = (np.where(live, self.delays, -np.inf) + sent[1][:, None]).max(axis=2, keepdims=True)
        begin, end = begin + self.pulse.span[0], end + self.pulse.span[1]
        return begin + returned[0][:, self.receivers], end + returned[1][:, self.receivers]

    def _harmonics(self, band: Band, period: float, gain: float) -> tuple[int, Array, Array]:
        """The first of the harmonics of 1 / `period` that cover `band`; all of them; and the pulse there."""
        bins = WIDTH * max(math.ceil((band[1] - band[0]) * period / WIDTH), 1)
        first_bin = max(round((sum(band) * period - bins + 1) / 2), 0)
        # A response's limit at 0 Hz is taken from just above it.
        frequencies = np.maximum(first_bin + np.arange(bins), 1e-3).reshape(-1, WIDTH) / period
        spectrum = self.pulse.spectrum(frequencies) * gain
        if first_bin == 0:
            spectrum[0, 0] /= 2
        return first_bin, frequencies, spectrum


def _periods(begin: Array, end: Array, fs: float, wanted: Array | bool) -> tuple[Array, int]:
    """Each signal's first sample, and a number of samples that holds any of those wanted."""
    starts = np.floor(begin * fs).astype(np.int64)
    return starts, fft.next_fast_len(int((end * fs - starts).max(where=wanted, initial=0)) + 2, real=True)
