"""The acquisitions that a model was validated on. On others it gives a confident, wrong image."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from beamzoo import quantities
from beamzoo.acquisition import Acquisition
from beamzoo.errors import InputError
from beamzoo.probes import Probe, ProbeKind
from beamzoo.quantities import ElementSize, Frequency, Length, Position, Quantity
from beamzoo.settings import Settings
from beamzoo.transmit import Transmit, WaveKind

# Descriptions of a stranger's model are printed, so they may hold no terminal escapes.
Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]
Count = Annotated[int, Field(ge=1, le=10**9)]
Spread = Annotated[float, Quantity(quantities.angle.units, 0.0, 2 * math.pi).validator()]
Distance = Annotated[float, Quantity(quantities.position.units, -1e3, 1e3).validator()]


def _steering(transmit: Transmit, probe: Probe) -> float:
    """The wave's direction against the array's normal at the place where it leaves."""
    x, z = transmit.origin
    return transmit.angle - (math.atan2(x, z + probe.radius) if probe.radius else 0.0)


def _angles(scan: Acquisition) -> list[float]:
    return [_steering(transmit, scan.probe) for transmit in scan.transmits]


class _Trait(NamedTuple):
    words: str
    unit: str
    scale: float
    measure: Callable[[Acquisition], list[float]]

    def show(self, low: float, high: float) -> str:
        ends = dict.fromkeys(f"{value / self.scale:.4g}" for value in (low, high))
        return f"{' to '.join(ends)} {self.unit}".strip()


_DEGREE = math.pi / 180
# Apertures are judged by the largest, because a walking one shrinks at the ends of the array.
_TRAITS = {
    "elements": _Trait("number of elements", "", 1, lambda a: [a.probe.elements]),
    "pitch": _Trait("pitch", "mm", 1e-3, lambda a: [a.probe.pitch]),
    "pitch_wavelengths": _Trait("relative pitch", "wavelengths", 1, lambda a: [a.probe.pitch / a.wavelength]),
    "radius": _Trait("radius", "mm", 1e-3, lambda a: [a.probe.radius] if a.probe.radius else []),
    "fc": _Trait("centre frequency", "MHz", 1e6, lambda a: [a.fc]),
    "transmits": _Trait("number of transmits", "", 1, lambda a: [len(a.transmits)]),
    "steering": _Trait("largest steering angle", "degrees", _DEGREE, lambda a: [max(map(abs, _angles(a)))]),
    "steering_span": _Trait("steering span", "degrees", _DEGREE, lambda a: [float(np.ptp(_angles(a)))]),
    "focal_distance": _Trait(
        "focal distance", "mm", 1e-3, lambda a: [t.focus for t in a.transmits if t.kind != "plane"]
    ),
    "transmit_elements": _Trait(
        "transmit aperture",
        "elements",
        1,
        lambda a: [max(int(np.count_nonzero(t.weights(a.probe))) for t in a.transmits)],
    ),
    "receive_elements": _Trait(
        "receive aperture",
        "elements",
        1,
        lambda a: [max(int(np.count_nonzero(t.receivers(a.probe) >= 0)) for t in a.transmits)],
    ),
}

# Wide enough for two labs' descriptions of one probe: 0.298 or 0.300 mm, 5 or 5.208 MHz, a few dead elements.
_TOLERANCES = {"pitch": 0.02, "pitch_wavelengths": 0.08, "radius": 0.05, "fc": 0.05, "focal_distance": 0.1}
_APERTURE_TOLERANCE = 0.1
_ANGLE_TOLERANCE = 2 * _DEGREE


class AcquisitionRange(Settings):
    """Closed ranges (lowest, highest). Whatever is left out is not restricted.

    `probe_name` is only a label. Steering is measured from the array's local normal, and a diverging wave
    has a negative focal distance.
    """

    probe_name: Line | None = None
    probe_kinds: tuple[ProbeKind, ...] | None = Field(default=None, min_length=1)
    wave_kinds: tuple[WaveKind, ...] | None = Field(default=None, min_length=1)
    elements: tuple[Count, Count] | None = None
    pitch: tuple[ElementSize, ElementSize] | None = None
    pitch_wavelengths: tuple[float, float] | None = None
    radius: tuple[Length, Length] | None = None
    fc: tuple[Frequency, Frequency] | None = None
    transmits: tuple[Count, Count] | None = None
    steering: tuple[Spread, Spread] | None = None
    steering_span: tuple[Spread, Spread] | None = None
    focal_distance: tuple[Distance, Distance] | None = None
    transmit_elements: tuple[Count, Count] | None = None
    receive_elements: tuple[Count, Count] | None = None
    depths: tuple[Position, Position] | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for name in (*_TRAITS, "depths"):
            ends = getattr(self, name)
            if ends and ends[0] > ends[1]:
                raise InputError(f"{name} must be [lowest, highest], not {list(ends)}.")
        return self

    @classmethod
    def around(cls, acquisition: Acquisition, **overrides: Any) -> Self:
        """`acquisition` and its close neighbours. `overrides` replace fields; give `depths` among them."""
        measured = {name: trait.measure(acquisition) for name, trait in _TRAITS.items()}
        ranges: dict[str, Any] = {
            name: _widen(values, _TOLERANCES.get(name, 0)) for name, values in measured.items() if values
        }
        for name in ("transmit_elements", "receive_elements"):
            low, high = _widen(ranges[name], _APERTURE_TOLERANCE)
            ranges[name] = (math.ceil(low), min(math.floor(high), acquisition.probe.elements))
        for name in ("steering", "steering_span"):
            ranges[name] = (max(ranges[name][0] - _ANGLE_TOLERANCE, 0), ranges[name][1] + _ANGLE_TOLERANCE)
        wave_kinds = _wave_kinds(acquisition)
        if wave_kinds == ["focused"]:
            # Focused lines are imaged one by one: any subset of them will do, as will spare receive channels.
            ranges |= {"transmits": None, "steering_span": None, "steering": (0, ranges["steering"][1])}
            ranges["receive_elements"] = (ranges["receive_elements"][0], acquisition.probe.elements)
        probe = acquisition.probe
        kinds = {"probe_name": probe.name, "probe_kinds": [probe.kind], "wave_kinds": wave_kinds}
        return cls.parse(kinds | ranges | overrides, "valid_for")

    def mismatches(self, acquisition: Acquisition) -> list[str]:
        """Each way in which `acquisition` lies outside the range, in words; empty if it fits."""
        return list(self._mismatches(acquisition))

    def _mismatches(self, acquisition: Acquisition) -> Iterator[str]:
        if self.probe_kinds and acquisition.probe.kind not in self.probe_kinds:
            yield f"the array is {acquisition.probe.kind}, but the model needs {self.describe()['array']}"
        strange = [kind for kind in _wave_kinds(acquisition) if kind not in (self.wave_kinds or [kind])]
        if strange:
            yield f"the waves are {' and '.join(strange)}, but the model needs {self.describe()['waves']}"
        for name, trait in _TRAITS.items():
            allowed = getattr(self, name)
            if allowed and (values := trait.measure(acquisition)):
                low, high = _widen(allowed, 1e-6)  # Files often hold their parameters as float32.
                if min(values) < low - 1e-9 or max(values) > high + 1e-9:
                    found = trait.show(min(values), max(values))
                    yield f"the {trait.words} is {found}, but the model needs {trait.show(*allowed)}"

    def describe(self) -> dict[str, str]:
        """Each restriction in words, for tables and cards."""
        kinds = {"array": self.probe_kinds, "waves": self.wave_kinds}
        rows = {words: " or ".join(allowed) for words, allowed in kinds.items() if allowed}
        for name, trait in _TRAITS.items():
            if allowed := getattr(self, name):
                rows[trait.words] = trait.show(*allowed)
        if self.depths:
            rows["depth"] = f"{1e3 * self.depths[0]:.4g} to {1e3 * self.depths[1]:.4g} mm"
        return rows


def _wave_kinds(acquisition: Acquisition) -> list[WaveKind]:
    return sorted({transmit.kind for transmit in acquisition.transmits})


def _widen(values: Sequence[float], fraction: float) -> tuple[float, float]:
    low, high = min(values), max(values)
    return float(f"{low - abs(low) * fraction:.9g}"), float(f"{high + abs(high) * fraction:.9g}")
