"""Turn RF or IQ at any sampling rate into the analytic signal at four samples a cycle or a few more."""

import math

import numpy as np
from scipy import fft

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values, library_of, to_device
from beamzoo.errors import InputError

SAMPLES_PER_CYCLE = 4
MAX_CYCLES = 2**15
PADDING_CYCLES = 16  # Keeps the end of a record from wrapping round onto its start.


class Demodulator:
    """One filter, applied through the FFT, for all the records of a scan."""

    def __init__(
        self, acquisition: Acquisition, samples: int, is_iq: bool, band: tuple[float, float] | None
    ) -> None:
        fs, fc = acquisition.fs, acquisition.fc
        if samples * fc / fs > MAX_CYCLES:
            raise InputError(
                f"{samples:,} samples at fs = {fs:g} Hz last {samples * fc / fs:,.0f} cycles of "
                f"fc = {fc:g} Hz; the limit is {MAX_CYCLES:,}. Check fs and fc."
            )
        self._fs, self._is_iq = fs, is_iq
        mixer = acquisition.demodulation_frequency
        self._mixer = fc if mixer is None else mixer
        self._size = fft.next_fast_len(samples + math.ceil(PADDING_CYCLES * fs / fc), real=True)
        self.length = fft.next_fast_len(math.ceil(self._size * SAMPLES_PER_CYCLE * fc / fs), real=True)
        self.rate = fs * self.length / self._size
        self.last = min((samples - 1) * self.rate / fs, self.length - 2)

        low, high = self._sampled_band(fc)
        numbers = np.arange(math.ceil(low / fs * self._size), math.floor(high / fs * self._size) + 1)
        frequency = numbers * fs / self._size
        edge = 0.04 * (high - low)
        gain = _pass_band(frequency, low + edge / 2, high - edge / 2, edge)
        if band is not None:
            gain *= _pass_band(frequency, *band, (band[1] - band[0]) / 4)
            if not gain.any():
                raise InputError(
                    f"The band from {band[0]:g} to {band[1]:g} Hz misses the scan's, {low:g} to {high:g} Hz."
                )
        # Undo in advance the droop of the linear interpolation that focusing uses.
        gain /= np.sinc((frequency - fc) / self.rate) ** 2
        self._gain = (gain * (1 if is_iq else 2) * self.length / self._size).astype(np.complex64)
        self._targets = slice(int(numbers[0]), int(numbers[-1]) + 1)
        self._mirrored = not is_iq and int(2 * fc / fs) % 2 == 1
        sources = (-numbers if self._mirrored else numbers) % self._size
        in_order = (np.diff(sources) == 1).all()
        self._sources = slice(int(sources[0]), int(sources[-1]) + 1) if in_order else sources

    def _sampled_band(self, fc: float) -> tuple[float, float]:
        """The frequencies below 2 fc that the samples stand for."""
        fs = self._fs
        if self._is_iq:
            centre = self._mixer or fc
            low, high = centre - fs / 2, centre + fs / 2
        else:
            low = int(2 * fc / fs) * fs / 2
            high = low + fs / 2
        if min(fc - low, high - fc) < 0.02 * fs:
            raise InputError(
                f"Sampling at fs = {fs:g} Hz does not hold the band around fc = {fc:g} Hz: "
                f"it covers {low:g} to {high:g} Hz. Check fs and fc."
            )
        return max(low, 0.0), min(high, 2 * fc)

    def __call__(self, samples: Values, t0: Values, live: slice, scale: float, out: Values) -> None:
        """Fill complex64 `out` [..., length] from `samples` / `scale`, which are zero outside `live`."""
        library, device = library_of(out), out.device
        transforms, in_place = (fft, {"overwrite_x": True}) if library is np else (library.fft, {})
        dtype = library.complex64 if self._is_iq else library.float32
        padded = library.zeros((*samples.shape[:-1], self._size), dtype=dtype, device=device)
        signal = padded[..., live]
        signal[...] = samples[..., live]
        if self._is_iq:
            time = t0 + library.arange(live.start, live.stop, dtype=library.float64, device=device) / self._fs
            signal *= library.asarray(library.exp(2j * np.pi * self._mixer * time), dtype=dtype)
            spectrum = transforms.fft(padded, **in_place)
        else:
            signal -= signal.mean(axis=-1, keepdims=True)
            spectrum = transforms.rfft(padded)
        sources = self._sources
        spectrum = spectrum[..., sources if isinstance(sources, slice) else to_device(sources, device)]
        out[..., : self._targets.start] = 0
        out[..., self._targets.stop :] = 0
        gain = to_device(self._gain / scale, device)
        library.multiply(spectrum.conj() if self._mirrored else spectrum, gain, out=out[..., self._targets])
        out[...] = transforms.ifft(out, **in_place)


def _pass_band(frequency: Array, low: float, high: float, edge: float) -> Array:
    """One half at `low` and `high`, with raised-cosine edges of width `edge`."""
    inside = np.minimum(frequency - low, high - frequency) / edge
    gain: Array = 0.5 + 0.5 * np.sin(np.pi * np.clip(inside, -0.5, 0.5))
    return gain
