"""Beamformers that change each gate's spectrum across the aperture, then sum the channels."""

import numpy as np
import torch

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.families.stft_dnn.stft import GATE, SAMPLES_PER_PERIOD, analyse, synthesise
from beamzoo.focusing import Echoes, Lines, focus_lines

_LINE_SPACING = 0.8  # wavelengths
_VALUES_AT_ONCE = 2**20


def lines_of(acquisition: Acquisition) -> Lines:
    return Lines.of(acquisition, _LINE_SPACING)


def range_step(acquisition: Acquisition) -> float:
    """An echo travels there and back, so a period of time is half a wavelength of range."""
    return acquisition.wavelength / (2 * SAMPLES_PER_PERIOD)


class GateFilter(Beamformer):
    """With no filter of its own, this is DAS limited to the three frequency bins that the networks see."""

    channels: int
    hop: int = 2

    def filter(self, spectra: torch.Tensor, summed: bool) -> torch.Tensor:
        """[gate, bin, feature] to the same, or to the two features of the sum over channels."""
        return spectra.unflatten(-1, (2, -1)).sum(-1) if summed else spectra

    def image_frame(self, scan: ChannelData, frame: int, x: Array, z: Array) -> Array:
        lines, ranges, signal = self._filter_lines(scan, frame, x, z, summed=True)
        return lines.scan_convert(signal[..., 0], ranges, x, z)

    def filtered_channels(self, scan: ChannelData, x: Array, z: Array) -> Array:
        """The first frame's channels before their sum, [line, range, channel], on the lines under a grid."""
        return self._filter_lines(scan, 0, x, z, summed=False)[2]

    @torch.inference_mode()
    def _filter_lines(
        self, scan: ChannelData, frame: int, x: Array, z: Array, summed: bool
    ) -> tuple[Lines, Array, Array]:
        step = range_step(scan.acquisition)
        lines, ranges = lines_of(scan.acquisition).covering(x, z, step, margin=GATE * step, multiple=self.hop)
        echoes = Echoes(scan, frame)
        at_once = max(1, _VALUES_AT_ONCE // (len(ranges) * self.channels))
        filtered = []
        for start in range(0, len(lines), at_once):
            focused = focus_lines(echoes, lines[start : start + at_once], ranges, self.channels)
            spectra = analyse(torch.from_numpy(focused).real / (echoes.scale or 1.0), self.hop)
            filtered.append(self.filter(spectra.flatten(0, 1), summed).unflatten(0, spectra.shape[:2]))
        return lines, ranges, synthesise(torch.cat(filtered), self.hop).numpy() * np.float32(echoes.scale)


class BandLimitedDas(GateFilter):
    name = "band-limited DAS"

    def __init__(self, channels: int) -> None:
        self.channels = channels
