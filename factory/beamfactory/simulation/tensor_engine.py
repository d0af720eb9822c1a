"""The `Engine` of a GPU: each sum over elements, proxies or scatterers is a matrix product a frequency.

The host waits for the device only where a result comes back. No sum is made by atomic additions that race,
so a GPU repeats its own results.
"""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from beamfactory.simulation.echo_kernels import Drive
from beamfactory.simulation.proxies import CLUSTER
from beamfactory.simulation.sampling_kernels import Gates
from beamfactory.simulation.tensor_response import TensorResponse, delayed, pieces
from beamfactory.simulation.vectors import BLOCK
from beamfactory.simulation.view import ResponsePlan
from beamfactory.simulation.windows import Windows
from beamzoo.arrays import Array, to_device, to_host
from beamzoo.devices import computing_on
from beamzoo.focusing.lanes import WIDTH

# Large tiles need more frequencies, but spare the host, which plans each one and holds its paths.
_TILE_SCALE, _AT_ELEMENTS = 16, 128


class TensorEngine:
    def __init__(self, device: str) -> None:
        # With its number, since each thread has a current GPU of its own.
        self._device = torch.empty(0, device=device).device
        self._lock = threading.Lock()

    def tile_scale(self, elements: int) -> int:
        return math.ceil(_TILE_SCALE * min(_AT_ELEMENTS / elements, 1))

    def echo_spectra(
        self, send: ResponsePlan, listen: ResponsePlan, drive: Drive, amplitudes: Array, live: Array
    ) -> Tensor:
        """[frequency, element, transmit]"""
        with self._working():
            frequencies, driven = self._drive(drive)
            sent = TensorResponse(send, frequencies)
            returned = sent if listen is send else TensorResponse(listen, frequencies)
            strengths, transmits = to_device(amplitudes, self._device), len(live)
            total = driven.new_zeros(len(frequencies), listen.elements, transmits)
            width = max(sent.width, returned.width * math.ceil(transmits / CLUSTER), transmits)
            for part in pieces(len(amplitudes), len(frequencies) * width, CLUSTER):
                spectra, carriers = sent.spectra(part), sent.carriers(part)
                sources = _illuminate(spectra, carriers, driven) * strengths[part, None]
                if returned is not sent:
                    spectra, carriers = returned.spectra(part), returned.carriers(part)
                total += _gather(spectra, carriers, sources)
            return total

    def to_windows(
        self, spectra: Tensor, receivers: Array, first_bin: int, period: int, starts: Array
    ) -> Windows:
        with self._working():
            # Element -1 is the added row of zeros.
            by_element = functional.pad(spectra.permute(2, 1, 0), (0, 0, 0, 1))
            transmits = torch.arange(len(receivers), device=self._device)[:, None, None]
            signals = by_element[transmits, to_device(receivers, self._device)].sum(2).flatten(0, 1)
            # What lies past the sampling rate wraps round, as it does in a scanner.
            before = first_bin % period
            margins = before, -(before + len(spectra)) % period
            windows = []
            for part in pieces(len(signals), sum(margins) + len(spectra)):
                wrapped = functional.pad(signals[part], margins).unflatten(1, (-1, period)).sum(1)
                windows.append(2 * torch.fft.ifft(wrapped).real)
            return Windows(torch.cat(windows), starts.ravel())

    def record(self, windows: Iterable[Windows], shape: tuple[int, int], first_sample: int = 0) -> Array:
        rf = torch.zeros(shape, dtype=torch.float32, device=self._device)
        for samples, starts in windows:
            period, first = samples.shape[1], to_device(starts[:, None], self._device)
            phases = torch.arange(period, device=self._device)
            for part in pieces(len(starts), period):
                places = first[part] - first_sample + (phases - first[part]) % period
                inside = places.clamp(0, shape[1] - 1)
                rf[part].scatter_add_(1, inside, samples[part] * (places == inside))
        return to_host(rf)

    def field_spectra(self, send: ResponsePlan, drive: Drive) -> Array:
        with self._working():
            frequencies, driven = self._drive(drive)
            sent = TensorResponse(send, frequencies)
            parts = pieces(len(send.paths.delay), len(frequencies) * max(driven.shape[1:]))
            fields = [(sent.spectra(part) @ driven).permute(1, 2, 0) for part in parts]
            return to_host(torch.cat(fields))

    def sample_echoes(
        self, plan: ResponsePlan, drive: Drive, gates: Gates, heard: Array, rows: Array, out: Array
    ) -> None:
        with self._working():
            frequencies, driven = self._drive(drive)
            response, (channels, groups, transmits) = TensorResponse(plan, frequencies), heard.shape[1:]
            receivers, when, kept = (
                to_device(each, self._device) for each in (gates.receivers, gates.when, heard)
            )
            width = max(len(frequencies) * max(channels, *driven.shape[1:]), out[0].size)
            for part in pieces(len(rows), width, BLOCK):
                spectra, blocks = response.spectra(part), kept[part.start // BLOCK : part.stop // BLOCK]
                field, spectra = spectra @ driven, spectra[..., receivers]
                total = when.new_zeros(len(blocks), BLOCK, *out.shape[1:])
                for t in range(transmits):
                    echo = spectra * field[..., t, None]
                    for some in pieces(groups, len(frequencies) * channels * WIDTH):
                        values = torch.einsum("fsc,fcgk->scgk", echo, delayed(frequencies, -when[:, some, t]))
                        counted = blocks[:, None, :, some, t, None]
                        total[..., some, :].addcmul_(values.real.unflatten(0, (-1, BLOCK)), counted.float())
                out[rows[part]] = to_host(total.flatten(0, 1))

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Many threads plan tiles, but only one at a time holds temporaries on the device."""
        with self._lock, computing_on(str(self._device)):
            yield

    def _drive(self, drive: Drive) -> tuple[Tensor, Tensor]:
        """The frequencies, and what drives [frequency, element, transmit]."""
        pulse = (drive.pulse[:, 0] + 1j * drive.pulse[:, 1]).astype(np.complex64).reshape(-1, 1, 1)
        parts = drive.frequencies.ravel(), drive.delays.T, drive.weights.T, pulse
        frequencies, delays, weights, spectrum = (to_device(each, self._device) for each in parts)
        return frequencies, delayed(frequencies, delays) * weights * spectrum


def _illuminate(spectra: Tensor, carriers: Tensor | None, driven: Tensor) -> Tensor:
    """The field [frequency, scatterer, transmit]."""
    if carriers is None:
        return spectra @ driven
    on_proxies: Tensor = (carriers @ driven).unflatten(1, (-1, spectra.shape[2]))
    return (_in_clusters(spectra) @ on_proxies).flatten(1, 2)


def _gather(spectra: Tensor, carriers: Tensor | None, sources: Tensor) -> Tensor:
    """The echoes [frequency, element, transmit]. Even without proxies, many short sums fill a GPU better."""
    sums = _in_clusters(spectra).mT @ _in_clusters(sources)
    return sums.sum(1) if carriers is None else carriers.mT @ sums.flatten(1, 2)


def _in_clusters(values: Tensor) -> Tensor:
    return values.reshape(len(values), -1, math.gcd(values.shape[1], CLUSTER), values.shape[2])
