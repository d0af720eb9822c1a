"""A study's probe, pulse and transmit sequence."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from beamfactory.simulation import Medium, Pulse, Scanner
from beamfactory.typed_values import Lowered
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.quantities import Angle, Bandwidth, Frequency, Length, Position, Quantity, SoundSpeed
from beamzoo.readers.parameters import ScanParameters
from beamzoo.settings import Settings
from beamzoo.transmit import Transmit, WaveKind

MAX_TRANSMITS = 2048
# Just under 1, so that a few degrees typed without their unit are not taken for radians.
MAX_STEERING = math.radians(57)

Attenuation = Annotated[float, Quantity(dict.fromkeys(["dB/cm/MHz", "dB/MHz/cm"], 1.0), 0, 20).validator()]


class Firing(Settings):
    """A wave that leaves the face at x = `origin`, at `angle` to its normal, maybe with its own `focus`."""

    origin: Position = 0.0
    angle: Angle = 0.0
    focus: Length | None = None


class Waveforms(Settings):
    """A user's own pulse, sampled at `fs`. The impulse response acts on transmit and again on receive."""

    fs: Frequency
    excitation: tuple[float, ...]
    impulse_response: tuple[float, ...]


class ScannerSettings(Settings):
    """Plane and diverging waves leave the centre of the array, one for each of `angles`.

    Focused waves walk along the array, one line for each element, unless `angles` steers them from its
    centre. `transmits` lists any other sequence. `focus` is the distance to the focal point, or back to a
    diverging wave's source. `apodization` is stretched over the `active_elements`. Those elements listen too
    in a walking scan, and otherwise all do, unless `receive_elements` is given.

    `fc` is the probe's unless given, and `fs` is 4 `fc`. By default the excitation and the impulse response
    are Gaussian, with the probe's bandwidth. `cycles` of a sine replace that excitation; `echo_bandwidth`
    (at -6 dB) or `waveforms` replace the whole pulse. `attenuation` is in dB/(cm MHz).
    """

    probe: Probe
    wave: Annotated[WaveKind, Lowered]
    angles: tuple[Angle, ...] = Field(default=(0.0,), min_length=1, max_length=MAX_TRANSMITS)
    transmits: tuple[Firing, ...] = Field(default=(), max_length=MAX_TRANSMITS)
    focus: Length | None = None
    active_elements: int | None = Field(default=None, ge=1)
    receive_elements: int | None = Field(default=None, ge=2)
    apodization: tuple[Annotated[float, Field(gt=0)], ...] = Field(default=(1.0,), min_length=1)
    fc: Frequency | None = None
    fs: Frequency | None = None
    echo_bandwidth: Bandwidth | None = None
    cycles: float | None = None
    waveforms: Waveforms | None = None
    c: SoundSpeed = 1540.0
    attenuation: Attenuation = 0.0

    @model_validator(mode="before")
    @classmethod
    def _read_angles_as_in_a_scan(cls, values: Any) -> Any:
        if isinstance(values, dict) and "angles" in values:
            return values | {"angles": ScanParameters.model_validate({"angles": values["angles"]}).angles}
        return values

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        missing = [f"probe.{key}" for key in ("width", "height") if getattr(self.probe, key) is None]
        missing += ["fc"] * (self.fc is None and self.probe.fc is None)
        missing += ["focus"] * (self.wave != "plane" and self.focus is None)
        if missing:
            raise InputError(f"The simulation needs {', '.join(missing)}.")
        for key in ("active_elements", "receive_elements"):
            if (getattr(self, key) or 0) > self.probe.elements:
                raise InputError(f"{key} exceeds the probe's {self.probe.elements} elements.")
        if self.fs is not None and self.fs < 3 * self.frequency:
            raise InputError(f"fs must be at least 3 fc, which is {3 * self.frequency:g} Hz.")
        pulses = [key for key in ("echo_bandwidth", "cycles", "waveforms") if getattr(self, key) is not None]
        if len(pulses) > 1:
            raise InputError(f"{' and '.join(pulses)} each set the pulse; give only one.")
        _ = self.pulse
        return self

    @model_validator(mode="after")
    def _check_sequence(self) -> Self:
        if self.transmits and self.angles != (0.0,):
            raise InputError("Give either angles or transmits, which holds each transmit's own angle.")
        for firing in self._firings():
            if self.wave == "plane" and (firing.focus or self.focus):
                raise InputError("A plane wave has no focus.")
            if abs(firing.angle) > MAX_STEERING:
                raise InputError(
                    f"An angle of {firing.angle:g} rad is beyond the {math.degrees(MAX_STEERING):g} degrees "
                    f"that an array can steer. Did you mean '{firing.angle:g} deg'?"
                )
            if abs(firing.origin) > self.probe.x[-1] + self.probe.pitch:
                raise InputError(
                    f"A transmit's origin, {1e3 * firing.origin:g} mm, is beyond the array's end."
                )
        return self

    @property
    def frequency(self) -> float:
        return self.fc or self.probe.fc or math.nan

    @property
    def wavelength(self) -> float:
        return self.c / self.frequency

    @property
    def walks(self) -> bool:
        return self.wave == "focused" and len(self.angles) == 1 and not self.transmits

    @property
    def pulse(self) -> Pulse:
        if (own := self.waveforms) is not None:
            return Pulse(np.array(own.excitation), np.array(own.impulse_response), own.fs)
        if self.echo_bandwidth is not None:
            return Pulse.with_echo_bandwidth(self.frequency, self.echo_bandwidth)
        return Pulse.gaussian(self.frequency, self.probe.bandwidth or 0.75, self.cycles)

    def acquisition(self) -> Acquisition:
        """The whole sequence, recorded from the first firing."""
        fs = self.fs or 4 * self.frequency
        return Acquisition(self.probe, self._transmits(), fs, self.frequency, self.c, np.zeros(1))

    def simulator(self, acquisition: Acquisition) -> Scanner:
        return Scanner(acquisition, self.pulse, Medium(attenuation=self.attenuation))

    def _firings(self) -> tuple[Firing, ...]:
        return self.transmits or tuple(Firing(angle=angle) for angle in self.angles)

    def _transmits(self) -> tuple[Transmit, ...]:
        elements = np.arange(self.probe.elements)
        if self.walks:
            return tuple(self._transmit(element, self._firings()[0]) for element in elements.tolist())
        # Rounding puts an origin of 0 exactly in the middle.
        return tuple(
            self._transmit(round(float(np.interp(firing.origin, self.probe.x, elements)), 9), firing)
            for firing in self._firings()
        )

    def _transmit(self, element: float, firing: Firing) -> Transmit:
        x, z, tilt = map(float, self.probe.surface(np.array(element)))
        focus = math.copysign(firing.focus or self.focus or math.inf, -1 if self.wave == "diverging" else 1)
        active, weights = self._around(element, self.active_elements), np.zeros(self.probe.elements)
        places = np.linspace(0, 1, len(self.apodization))
        weights[active] = np.interp(np.linspace(0, 1, len(active)), places, self.apodization)
        listening = self.receive_elements or (len(active) if self.walks else None)
        receive = self._around(element, listening) if listening else None
        return Transmit(tilt + firing.angle, focus, (x, z), weights, receive)

    def _around(self, element: float, count: int | None) -> Array:
        """An aperture stops at the array's ends, as a scanner's does, so outer beams lie off its centre."""
        count = count or self.probe.elements
        first = min(max(math.floor(element + 0.5) - count // 2, 0), self.probe.elements - count)
        return np.arange(first, first + count)
