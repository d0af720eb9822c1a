"""What the sound travels through."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from beamzoo.arrays import Array
from beamzoo.quantities import Length, SoundSpeed
from beamzoo.settings import Settings

NEPERS_PER_DECIBEL = math.log(10) / 20


class PhaseScreen(Settings):
    """Random delays at the face of the array, met on the way out and again on the way back.

    `rms` is in seconds; `correlation_length` is the full width at half maximum of their autocorrelation.
    """

    rms: float = Field(ge=0, le=1e-6)
    correlation_length: Length
    seed: int = Field(default=0, ge=0)

    def delays(self, elements: int, pitch: float) -> Array:
        # Smoothing white noise with a Gaussian widens its autocorrelation by sqrt(2).
        sigma = self.correlation_length / pitch / (4 * math.sqrt(math.log(2)))
        reach = math.ceil(4 * sigma)
        noise = np.random.default_rng(self.seed).standard_normal(elements + 2 * reach)
        screen = np.convolve(noise, np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2), "valid")
        return np.asarray((screen - screen.mean()) * self.rms / (screen.std() or 1.0))


class Medium(Settings):
    """`c` is the true sound speed: by default the one that the acquisition assumes, which sets its delays.

    `attenuation` is in dB/(cm MHz), one way; soft tissue has about 0.5.
    """

    c: SoundSpeed | None = None
    attenuation: float = Field(default=0.0, ge=0, le=20)
    phase_screen: PhaseScreen | None = None


@dataclass(frozen=True)
class Propagation:
    """A loss of `flat_loss + loss_slope * f` nepers a metre, with the dispersion that causality asks for.

    `c` is the phase speed at `frequency`.
    """

    c: float
    frequency: float
    loss_slope: float = 0.0
    flat_loss: float = 0.0

    def loss(self, frequencies: Array) -> Array:
        return np.maximum(self.flat_loss + self.loss_slope * frequencies, 0)

    def dispersion(self, frequencies: Array) -> Array:
        """Turns of phase a metre, beyond f / c."""
        return np.asarray(-self.loss_slope / np.pi**2 * frequencies * np.log(frequencies / self.frequency))

    def smear(self, distance: float) -> float:
        """How far in time a pulse spreads to each side over `distance`."""
        return 0.5 * self.loss_slope * distance
