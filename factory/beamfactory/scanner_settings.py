"""A study's probe, pulse and transmit sequence."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from beamfactory.simulation import Medium, Pulse, Scanner
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.quantities import Angle, Bandwidth, Frequency, Length, SoundSpeed
from beamzoo.settings import Settings
from beamzoo.transmit import Transmit, WaveKind


class ScannerSettings(Settings):
    """Plane and diverging waves leave the centre of the array, one for each of `angles`.

    Focused waves walk along the array, one line for each element, unless `angles` steers them from its centre.
    `focus` is the distance to the focal point, or back to a diverging wave's source. `fc` is the probe's unless
    given, and `fs` is 4 `fc`. The pulse is Gaussian: its echo has `echo_bandwidth` at -6 dB or, by default, its
    impulse response has the probe's bandwidth. `attenuation` is in dB/(cm MHz).
    """

    probe: Probe
    wave: WaveKind
    angles: tuple[Angle, ...] = Field(default=(0.0,), min_length=1, max_length=1024)
    focus: Length | None = None
    active_elements: int | None = Field(default=None, ge=2)
    fc: Frequency | None = None
    fs: Frequency | None = None
    echo_bandwidth: Bandwidth | None = None
    c: SoundSpeed = 1540.0
    attenuation: float = Field(default=0.0, ge=0, le=20)

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        missing = [f"probe.{key}" for key in ("width", "height") if getattr(self.probe, key) is None]
        missing += ["fc"] * (self.fc is None and self.probe.fc is None)
        missing += ["focus"] * (self.wave != "plane" and self.focus is None)
        if missing:
            raise InputError(f"The simulation needs {', '.join(missing)}.")
        if self.wave == "plane" and self.focus is not None:
            raise InputError("A plane wave has no focus.")
        if (self.active_elements or 0) > self.probe.elements:
            raise InputError(f"active_elements exceeds the probe's {self.probe.elements} elements.")
        if self.fs is not None and self.fs < 3 * self.frequency:
            raise InputError(f"fs must be at least 3 fc, which is {3 * self.frequency:g} Hz.")
        return self

    @property
    def frequency(self) -> float:
        return self.fc or self.probe.fc or math.nan

    @property
    def wavelength(self) -> float:
        return self.c / self.frequency

    @property
    def walks(self) -> bool:
        return self.wave == "focused" and len(self.angles) == 1

    @property
    def pulse(self) -> Pulse:
        if self.echo_bandwidth is not None:
            return Pulse.with_echo_bandwidth(self.frequency, self.echo_bandwidth)
        return Pulse.gaussian(self.frequency, self.probe.bandwidth or 0.75)

    def acquisition(self) -> Acquisition:
        """The whole sequence, recorded from the first firing."""
        fs = self.fs or 4 * self.frequency
        return Acquisition(self.probe, self._transmits(), fs, self.frequency, self.c, np.zeros(1))

    def simulator(self, acquisition: Acquisition) -> Scanner:
        return Scanner(acquisition, self.pulse, Medium(attenuation=self.attenuation))

    def _transmits(self) -> tuple[Transmit, ...]:
        if self.walks:
            return tuple(self._line(element) for element in range(self.probe.elements))
        focus = math.copysign(self.focus or math.inf, -1 if self.wave == "diverging" else 1)
        weights = np.isin(np.arange(self.probe.elements), self._active(self.probe.elements // 2)).astype(
            float
        )
        return tuple(Transmit(angle, focus, apodization=weights) for angle in self.angles)

    def _line(self, element: int) -> Transmit:
        x, z, tilt = map(float, self.probe.surface(np.array(element)))
        active = self._active(element)
        weights = np.isin(np.arange(self.probe.elements), active).astype(float)
        return Transmit(tilt + self.angles[0], self.focus or math.inf, (x, z), weights, active)

    def _active(self, centre: int) -> Array:
        """The aperture stops at the array's ends, as a scanner's does, so the outer beams lie off its centre."""
        count = self.active_elements or self.probe.elements
        first = min(max(centre - count // 2, 0), self.probe.elements - count)
        return np.arange(first, first + count)
