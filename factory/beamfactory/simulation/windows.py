"""From a tile's spectra to short windows of RF, and from those to whole records."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH, kernel


class Windows(NamedTuple):
    """Periodic signals [signal, sample], each valid for one period from its own sample in `starts`."""

    samples: Any
    starts: Array


def to_windows(spectra: Array, receivers: Array, first_bin: int, period: int, starts: Array) -> Windows:
    """From spectra[band, transmit, element], adding the elements in receivers[transmit, channel, :]."""
    return Windows(fft.irfft(_fold(spectra, receivers, first_bin, period), period), starts.ravel())


@kernel
def _fold(spectra: Array, receivers: Array, first_bin: int, period: int) -> Array:
    """The real FFT of the sampled signals. What lies past Nyquist aliases, as it does in a scanner."""
    transmits, channels = receivers.shape[:2]
    out = np.zeros((transmits * channels, period // 2 + 1), np.complex64)
    for band in range(len(spectra)):
        low = (first_bin + band * WIDTH) % period
        for signal in range(len(out)):
            t = signal // channels
            for j in range(receivers.shape[2]):
                e = receivers[t, signal - t * channels, j]
                for lane in range(WIDTH if e >= 0 else 0):
                    k = low + lane if low + lane < period else (low + lane) % period
                    real, imaginary = spectra[band, t, e, 0, lane], spectra[band, t, e, 1, lane]
                    if 2 * k <= period:
                        out[signal, k] += complex(real, imaginary)
                    if 2 * k >= period or k == 0:
                        out[signal, period - k if k else 0] += complex(real, -imaginary)
    return out


@kernel
def overlap_add(windows: Array, starts: Array, first_sample: int, rf: Array) -> None:
    period = windows.shape[1]
    for signal in range(len(rf)):
        begin = max(starts[signal] - first_sample, 0)
        end = min(starts[signal] - first_sample + period, rf.shape[1])
        while begin < end:
            phase = (begin + first_sample) % period
            length = min(end - begin, period - phase)
            target, source = rf[signal, begin : begin + length], windows[signal, phase : phase + length]
            for k in range(length):
                target[k] += source[k]
            begin += length
