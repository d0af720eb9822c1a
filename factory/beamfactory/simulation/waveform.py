"""A sampled pulse as the simulator sees it: a spectrum, a band and a time span."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from beamzoo.arrays import Array

# The most of a pulse's energy that is cut from each end of its band and of its span. A loose tolerance does
# not raise it: the cut rings, and ringing from a bright target would show in the dark around it.
CUT_ENERGY = 1e-6


def energetic_range(axis: Array, energy: Array, cut: float = CUT_ENERGY) -> tuple[float, float]:
    total = np.cumsum(energy)
    low, high = np.searchsorted(total, np.array([cut, 1 - cut]) * total[-1])
    return float(axis[low]), float(axis[high])


@dataclass(frozen=True, eq=False)
class Waveform:
    """A band-limited signal whose sample k lies at `start + k / fs`.

    `averagings` counts how often it is smoothed over one sample's interval, as Field II's responses are.
    """

    samples: Array
    fs: float
    start: float = 0.0
    averagings: int = 0

    @cached_property
    def span(self) -> tuple[float, float]:
        first, last = energetic_range(np.arange(len(self.samples)), self.samples**2)
        margin = 1 + self.averagings / 2
        return self.start + (first - margin) / self.fs, self.start + (last + margin) / self.fs

    @cached_property
    def _transform(self) -> tuple[Array, Array]:
        """Frequencies, and the spectrum about the middle of the span, where it is smooth."""
        size = fft.next_fast_len(max(32 * len(self.samples), 1024), real=True)
        frequencies = fft.rfftfreq(size, 1 / self.fs)
        shift = np.exp(2j * np.pi * frequencies * (np.mean(self.span) - self.start))
        smoothing = np.sinc(frequencies / self.fs) ** self.averagings
        return frequencies, fft.rfft(self.samples, size) / self.fs * shift * smoothing

    def spectrum(self, frequencies: Array) -> Array:
        centred = np.interp(frequencies, *self._transform, right=0)
        return np.asarray(centred * np.exp(-1j * np.pi * sum(self.span) * frequencies))

    @cached_property
    def power(self) -> tuple[Array, Array]:
        """Frequencies, and the energy at each."""
        frequencies, spectrum = self._transform
        return frequencies[::4], np.abs(spectrum[::4]) ** 2
