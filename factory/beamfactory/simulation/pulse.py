"""The excitation and the transducer's impulse responses."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from scipy import fft

from beamfactory.simulation.waveform import Waveform
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError

SAMPLES_PER_CYCLE = 16
MAX_PULSE_SAMPLES = 20_000


def checked_waveform(values: Any, name: str) -> Array:
    samples = np.atleast_1d(np.squeeze(np.asarray(values)))
    if samples.ndim != 1 or samples.dtype.kind not in "fiu" or not np.isfinite(samples).all():
        raise InputError(
            f"{name} must be one row of finite real numbers, not {samples.dtype} {samples.shape}."
        )
    if not samples.any() or samples.size > MAX_PULSE_SAMPLES:
        raise InputError(f"{name} must have 1 to {MAX_PULSE_SAMPLES:,} samples, not all zero.")
    return samples.astype(float)


@dataclass(frozen=True, eq=False)
class Pulse:
    """Waveforms sampled at `fs`. The impulse response acts both ways, unless receive has its own."""

    excitation: Array
    impulse_response: Array
    fs: float
    receive_impulse_response: Array | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "fs", quantities.frequency(self.fs, "The pulse's fs"))
        for name in ("excitation", "impulse_response", "receive_impulse_response"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_waveform(values, name))

    @classmethod
    def gaussian(cls, fc: float, bandwidth: float = 0.75, cycles: float | None = None) -> Self:
        """A Gaussian impulse response whose one-way spectrum is `bandwidth` x `fc` wide at -6 dB.

        The excitation is `cycles` periods of a sine, or by default the same Gaussian pulse. The echo's band
        is then 1 / sqrt(3) as wide: for 0.75, it is 0.43 fc at -6 dB and 0.79 fc at -20 dB.
        """
        fc = quantities.frequency(fc, "fc")
        response = _gaussian_burst(quantities.bandwidth(bandwidth, "bandwidth"))
        if cycles is None:
            return cls(response, response, SAMPLES_PER_CYCLE * fc)
        if not 0.25 <= cycles <= 100:
            raise InputError(f"cycles = {cycles} is outside the range of 0.25 to 100.")
        phase = (np.arange(round(cycles * SAMPLES_PER_CYCLE)) + 0.5) / SAMPLES_PER_CYCLE
        return cls(np.sin(2 * np.pi * phase), response, SAMPLES_PER_CYCLE * fc)

    @classmethod
    def with_echo_bandwidth(cls, fc: float, bandwidth: float) -> Self:
        """A Gaussian pulse whose *echo* is `bandwidth` x `fc` wide at -6 dB, like a scan's `bandwidth`."""
        echo = _gaussian_burst(quantities.bandwidth(bandwidth, "bandwidth"))
        return cls(echo, np.ones(1), SAMPLES_PER_CYCLE * quantities.frequency(fc, "fc"))

    @cached_property
    def echo(self) -> Waveform:
        """The two-way pulse, whose envelope peaks at 1 at time zero."""
        receive = (
            self.impulse_response if self.receive_impulse_response is None else self.receive_impulse_response
        )
        parts = (part / np.abs(part).max() for part in (self.excitation, self.impulse_response, receive))
        samples = reduce(np.convolve, parts)
        envelope, step = _fine_envelope(samples)
        # The middle of the crest: a long burst has a flat top and no single peak.
        crest = np.flatnonzero(envelope >= 0.9 * envelope.max())
        return Waveform(samples / envelope.max(), self.fs, -(crest[0] + crest[-1]) / 2 * step / self.fs)

    @property
    def echo_bandwidth(self) -> float:
        """The width in hertz of the echo's spectrum at -6 dB."""
        frequencies, power = self.echo.power
        return float(np.count_nonzero(power >= power.max() / 4) * frequencies[1])

    @property
    def echo_duration(self) -> float:
        """The length in seconds of the echo's envelope at -6 dB."""
        envelope, step = _fine_envelope(self.echo.samples)
        return float(np.count_nonzero(envelope >= envelope.max() / 2) * step / self.fs)


def _fine_envelope(samples: Array) -> tuple[Array, float]:
    """The envelope, and its step in samples."""
    factor, size = 16, 2 * len(samples)
    return 2 * factor * np.abs(fft.ifft(fft.rfft(samples, size), factor * size))[
        : factor * len(samples)
    ], 1 / factor


def _gaussian_burst(bandwidth: float) -> Array:
    sigma = math.sqrt(2 * math.log(2)) / (math.pi * bandwidth)
    half = math.ceil(4.5 * sigma * SAMPLES_PER_CYCLE)
    cycles = np.arange(-half, half + 1) / SAMPLES_PER_CYCLE
    return np.exp(-0.5 * (cycles / sigma) ** 2) * np.cos(2 * np.pi * cycles)
