"""Beamformers that change each gate's spectrum across the aperture, then sum the channels."""

from collections.abc import Iterator

import torch

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values, from_tensor, to_host
from beamzoo.channel_data import ChannelData
from beamzoo.devices import AUTO, at_once, choose_device, computing_on
from beamzoo.echo_beamformer import EchoBeamformer
from beamzoo.families.stft_dnn.stft import GATE, SAMPLES_PER_PERIOD, analyse, synthesise
from beamzoo.focusing import Aperture, Echoes, Lines, Points, focus_points

_LINE_SPACING = 0.8  # wavelengths
_VALUES_AT_ONCE = 2**20


def lines_of(acquisition: Acquisition) -> Lines:
    return Lines.of(acquisition, _LINE_SPACING)


def range_step(acquisition: Acquisition) -> float:
    """An echo travels there and back, so a period of time is half a wavelength of range."""
    return acquisition.wavelength / (2 * SAMPLES_PER_PERIOD)


class GateFilter(EchoBeamformer):
    """With no filter of its own, this is DAS limited to the three frequency bins that the networks see."""

    channels: int
    hop: int = 2

    def filter(self, spectra: torch.Tensor, summed: bool) -> torch.Tensor:
        """[gate, bin, feature] to the same, or to the two features of the sum over channels."""
        return spectra.unflatten(-1, (2, -1)).sum(-1) if summed else spectra

    def images(
        self, acquisition: Acquisition, frames: Iterator[Echoes], x: Array, z: Array
    ) -> Iterator[Values]:
        lines, ranges, parts = self._points(acquisition, x, z)
        convert = lines.scan_converter(ranges, x, z, self.device)
        return (convert(self._filtered(echoes, parts, summed=True)[..., 0]) for echoes in frames)

    def filtered_channels(self, scan: ChannelData, x: Array, z: Array) -> Array:
        """The first frame's channels before their sum, [line, range, channel], on the lines under a grid."""
        parts = self._points(scan.acquisition, x, z)[2]
        with computing_on(self.device):
            return to_host(self._filtered(Echoes(scan, device=self.device), parts, summed=False))

    def _points(self, acquisition: Acquisition, x: Array, z: Array) -> tuple[Lines, Array, list[Points]]:
        """The lines and ranges under a grid, and their points, a few lines at a time."""
        step, aperture = range_step(acquisition), Aperture(channels=self.channels)
        lines, ranges = lines_of(acquisition).covering(x, z, step, margin=GATE * step, multiple=self.hop)
        count = max(1, at_once(_VALUES_AT_ONCE, self.device) // (len(ranges) * self.channels))
        parts = (lines[start : start + count] for start in range(0, len(lines), count))
        return lines, ranges, [Points.on_lines(acquisition, part, ranges, aperture) for part in parts]

    @torch.inference_mode()
    def _filtered(self, echoes: Echoes, parts: list[Points], summed: bool) -> Values:
        filtered = []
        for points in parts:
            spectra = analyse(torch.as_tensor(focus_points(echoes, points)).real / echoes.scale, self.hop)
            filtered.append(self.filter(spectra.flatten(0, 1), summed).unflatten(0, spectra.shape[:2]))
        return from_tensor(synthesise(torch.cat(filtered), self.hop)) * echoes.scale


class BandLimitedDas(GateFilter):
    name = "band-limited DAS"

    def __init__(self, channels: int, *, device: object = AUTO) -> None:
        self.channels, self.device = channels, choose_device(device)
