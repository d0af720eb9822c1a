"""The simulator's core: two apertures, a pulse and a sequence of firings, worked tile by tile."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from beamfactory.simulation import echo_kernels
from beamfactory.simulation.aperture import Aperture, View
from beamfactory.simulation.echo_kernels import Drive
from beamfactory.simulation.lanes import BLOCK, LANES
from beamfactory.simulation.medium import Propagation
from beamfactory.simulation.scatterers import Scatterers
from beamfactory.simulation.tiles import map_tiles, split_into_tiles, whole_blocks
from beamfactory.simulation.waveform import Waveform, energetic_range
from beamzoo.arrays import Array
from beamzoo.errors import InputError

TILE_SIZE = 1024


def live_runs(live: Array) -> Array:
    """For each row of a mask, its first true column and the one after its last."""
    return np.stack([live.argmax(axis=1), live.shape[1] - live[:, ::-1].argmax(axis=1)], axis=1)


def bands_of(first_bin: int, bins: int, period: float) -> Array:
    # A response's limit at 0 Hz is taken from just above it.
    return np.maximum(first_bin + np.arange(bins), 1e-3).reshape(-1, LANES) / period


@dataclass(frozen=True, eq=False)
class Rig:
    """`delays` and `weights` are [transmit, sending element]; `receivers` is [transmit, channel], -1 for none."""

    send: Aperture
    listen: Aperture
    delays: Array
    weights: Array
    receivers: Array
    pulse: Waveform
    propagation: Propagation
    tolerance: float

    def echo_windows(
        self, scatterers: Scatterers, fs: float, summed: bool = False
    ) -> Iterator[tuple[Array, Array]]:
        """For each tile, periodic windows [signal, sample] and their first samples, for `add_windows`.

        The signals are every transmit's channels or, if `summed`, their sums. Sample k lies at k / fs.
        """
        heard = np.zeros((len(self.receivers), len(self.listen.along) + 1), bool)
        np.put_along_axis(heard, self.receivers, True, axis=1)
        live, recorded = live_runs(heard[:, :-1]), self.receivers >= 0
        audible = np.flatnonzero(scatterers.amplitudes)

        def work(members: Array) -> tuple[Array, Array]:
            chosen = audible[whole_blocks(members)]
            amplitudes = scatterers.amplitudes[chosen].astype(np.float32)
            amplitudes[len(members) :] = 0
            send, listen, band = self._views(scatterers.positions[chosen])
            begin, end = self._echo_spans(send, listen)
            if summed:
                begin = begin.min(axis=1, where=recorded, initial=np.inf, keepdims=True)
            starts = np.floor(begin * fs).astype(np.int64)
            period = fft.next_fast_len(int((end * fs - starts).max(where=recorded, initial=0)) + 2, real=True)
            first_bin, drive = self._drive(band, period / fs, fs)
            sent = send.response(drive.frequencies)
            same = listen is send
            returned = sent if same else listen.response(drive.frequencies)
            spectra = echo_kernels.echo_spectra(sent, returned, same, drive, amplitudes, self.receivers, live)
            return _to_time(spectra.sum(axis=1) if summed else spectra, first_bin, period), starts.ravel()

        return map_tiles(work, self._tiles(scatterers.positions[audible]))

    def separate_echoes(self, positions: Array, times: Array) -> Array:
        """Each scatterer's echo [n, channel, k] at times[transmit, channel, k], summed over transmits."""
        channels, count = times.shape[1:]
        padded = np.pad(times, ((0, 0), (0, 0), (0, -count % LANES)), mode="edge").astype(np.float32)
        first_time, last_time = times.min(axis=2), times.max(axis=2)
        out = np.empty((len(positions), channels, count), np.float32)

        def work(members: Array) -> None:
            send, _, band = self._views(positions[whole_blocks(members)])
            begin, end = self._echo_spans(send, send)
            # Long enough that no repeat of an echo falls on the times asked for.
            reach = np.maximum(end - first_time, last_time - begin)
            period = float(reach.max(where=self.receivers >= 0, initial=1 / band[1]))
            _, drive = self._drive(band, period, 2 / period)
            blocks = echo_kernels.sample_echoes(
                send.response(drive.frequencies), drive, self.receivers[0], padded
            )
            echoes = blocks.reshape(len(blocks), -1, BLOCK, LANES).transpose(0, 2, 1, 3)
            out[members] = echoes.reshape(len(blocks) * BLOCK, channels, -1)[: len(members), :, :count]

        deque(map_tiles(work, self._tiles(positions)), maxlen=0)
        return out

    def field(self, positions: Array, frequency: float) -> Array:
        """The continuous-wave field [n, transmit] at `frequency`, as a factor on exp(2j pi f t)."""
        frequencies = np.full((1, LANES), frequency, np.float32)
        drive = Drive(*self._firing, frequencies, np.array([frequencies * 0 + 1, frequencies * 0]))
        out = np.empty((len(positions), len(self.delays)), np.complex64)

        def work(members: Array) -> None:
            view = View(
                self.send, positions[whole_blocks(members)], self.propagation, frequency, self.tolerance
            )
            out[members] = echo_kernels.field_spectra(view.response(frequencies), drive)[: len(members), :, 0]

        deque(map_tiles(work, self._tiles(positions)), maxlen=0)
        return out

    @cached_property
    def _firing(self) -> tuple[Array, Array, Array]:
        delays, weights = (np.ascontiguousarray(part, np.float32) for part in (self.delays, self.weights))
        return delays, weights, live_runs(self.weights != 0)

    def _tiles(self, positions: Array) -> list[Array]:
        along, depth = self.send.to_face(positions)
        if depth.min(initial=0) < -1e-9:
            x, y, z = positions[depth.argmin()]
            raise InputError(f"The point ({x:g}, {y:g}, {z:g}) m lies behind the face of the probe.")
        return split_into_tiles(along, depth, TILE_SIZE)

    def _views(self, positions: Array) -> tuple[View, View, tuple[float, float]]:
        """How each aperture sees a tile, and the band that survives the way there and back."""
        frequencies, power = self.pulse.power
        depth = self.send.to_face(positions)[1]
        loss = self.propagation.loss(frequencies)
        deepest, shallowest = (power * np.exp(-4 * (loss - loss[0]) * d) for d in (depth.max(), depth.min()))
        band = energetic_range(frequencies, deepest)[0], energetic_range(frequencies, shallowest)[1]
        typical = math.sqrt(np.average(frequencies**2, weights=shallowest))
        send = View(self.send, positions, self.propagation, typical, self.tolerance)
        if self.listen is self.send:
            return send, send, band
        return send, View(self.listen, positions, self.propagation, typical, self.tolerance), band

    def _echo_spans(self, send: View, listen: View) -> tuple[Array, Array]:
        """When a tile's echoes begin and end, [transmit, channel]."""
        early, late = send.arrivals()
        live = (self.weights != 0) | ~self.weights.any(axis=1, keepdims=True)
        begin = (self.delays + early).min(axis=1, where=live, initial=np.inf, keepdims=True)
        end = (self.delays + late).max(axis=1, where=live, initial=-np.inf, keepdims=True)
        if listen is not send:
            early, late = listen.arrivals()
        return begin + early[self.receivers] + self.pulse.span[0], end + late[
            self.receivers
        ] + self.pulse.span[1]

    def _drive(self, band: tuple[float, float], period: float, gain: float) -> tuple[int, Drive]:
        """The first of the harmonics of 1 / `period` that cover `band`, and the drive at all of them."""
        bins = LANES * max(math.ceil((band[1] - band[0]) * period / LANES), 1)
        first_bin = max(round((sum(band) * period - bins + 1) / 2), 0)
        frequencies = bands_of(first_bin, bins, period)
        spectrum = self.pulse.spectrum(frequencies) * gain
        if first_bin == 0:
            spectrum[0, 0] /= 2
        parts = np.array([spectrum.real, spectrum.imag], np.float32)
        return first_bin, Drive(*self._firing, frequencies.astype(np.float32), parts)


def _to_time(spectra: Array, first_bin: int, period: int) -> Array:
    folded = echo_kernels.fold_spectra(spectra.reshape(-1, spectra.shape[-1]), first_bin, period)
    return np.asarray(fft.irfft(folded, period))
