"""Physical quantities as people type them (5.2e6, "5.2 MHz"), checked against plausible ranges."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator

from beamzoo.errors import InputError

_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)\s*")


@dataclass(frozen=True)
class Quantity:
    """A kind of value: its units (SI first) and the range in which it is believable."""

    units: dict[str, float]
    low: float
    high: float

    def __call__(self, value: Any, name: str = "") -> float:
        """`value` in SI units. A bare number is taken as SI already."""
        subject = f"{name} = {value}" if name else f"{value}"
        number = self._to_si(value, subject)
        if not self.low <= number <= self.high:
            si_unit = next(iter(self.units))
            meant = [unit for unit, scale in self.units.items() if self.low <= number * scale <= self.high]
            hint = f" Did you mean '{number:g} {meant[0]}'?" if meant else ""
            bounds = f"{self.low:g} to {self.high:g} {si_unit}".strip()
            raise InputError(f"{subject} is outside the plausible range of {bounds}.{hint}")
        return number

    def _to_si(self, value: Any, subject: str) -> float:
        if isinstance(value, str):
            match = _NUMBER_AND_UNIT.fullmatch(value.replace("\N{MINUS SIGN}", "-"))
            scales = {"": 1.0} | {unit.casefold(): scale for unit, scale in self.units.items()}
            if match and match[2].casefold() in scales:
                # Rounding makes "0.298 mm" the very same float as 0.298e-3.
                return float(f"{float(match[1]) * scales[match[2].casefold()]:.15g}")
        elif not isinstance(value, bool):
            try:
                return float(value)
            except (TypeError, ValueError, OverflowError):
                pass
        units = ", ".join(filter(None, self.units))
        raise InputError(f"{subject} is not a number with a decimal point and an optional unit ({units}).")

    def validator(self) -> BeforeValidator:
        return BeforeValidator(lambda value: self(value))


_METRES = {"m": 1.0, "mm": 1e-3, "cm": 1e-2, "um": 1e-6, "\N{MICRO SIGN}m": 1e-6}
_HERTZ = {"Hz": 1.0, "MHz": 1e6, "kHz": 1e3, "GHz": 1e9}

frequency = Quantity(_HERTZ, 1e5, 2e9)
element_size = Quantity(_METRES, 5e-6, 5e-3)
length = Quantity(_METRES, 1e-6, 0.5)
position = Quantity(_METRES, -0.5, 0.5)
sound_speed = Quantity({"m/s": 1.0, "mm/us": 1e3, "mm/\N{MICRO SIGN}s": 1e3}, 300.0, 7000.0)
time = Quantity({"s": 1.0, "us": 1e-6, "\N{MICRO SIGN}s": 1e-6, "ms": 1e-3, "ns": 1e-9}, -2e-3, 2e-3)
angle = Quantity(
    {"rad": 1.0} | dict.fromkeys(["deg", "degrees", "\N{DEGREE SIGN}"], math.pi / 180), -1.55, 1.55
)
bandwidth = Quantity({"": 1.0, "%": 0.01}, 0.02, 2.0)
decibels = Quantity({"dB": 1.0}, -200.0, 200.0)

Frequency = Annotated[float, frequency.validator()]
ElementSize = Annotated[float, element_size.validator()]
Length = Annotated[float, length.validator()]
Position = Annotated[float, position.validator()]
SoundSpeed = Annotated[float, sound_speed.validator()]
Time = Annotated[float, time.validator()]
Angle = Annotated[float, angle.validator()]
Bandwidth = Annotated[float, bandwidth.validator()]
Decibels = Annotated[float, decibels.validator()]
