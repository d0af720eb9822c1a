"""A scanner and the depths at which the scorecard is taken on it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beamfactory.phantoms import resolution_cell
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.cysts import CystExam
from beamfactory.scoring.exam import Exam
from beamfactory.scoring.points import PointExam
from beamfactory.scoring.scorecard.darkness import DarknessExam
from beamfactory.scoring.scorecard.faults import FaultExam
from beamfactory.scoring.scorecard.grey_levels import GradientExam, LesionExam
from beamfactory.scoring.scorecard.small_cysts import SmallCystExam
from beamfactory.scoring.scorecard.twins import DENSITY
from beamzoo.models import AcquisitionRange

# Most of what an unfocused wave returns comes from off the axis, so it needs a higher channel SNR.
FOCUSED_SNR, UNFOCUSED_SNR = (10.0, 0.0, -10.0), (20.0, 10.0, 0.0)
_SIZE_STEP = 0.5e-3


@dataclass(frozen=True)
class Bench:
    scanner: ScannerSettings
    depths: tuple[float, ...]

    @classmethod
    def of(cls, scanner: ScannerSettings, depths: Iterable[float]) -> Self:
        """The shallowest, the middle and the deepest of `depths`."""
        ordered = sorted(depths)
        return cls(scanner, tuple(sorted({ordered[0], ordered[len(ordered) // 2], ordered[-1]})))

    def within(self, valid_for: AcquisitionRange) -> Self | None:
        """The bench at the depths where a model holds; None if that is nowhere."""
        low, high = valid_for.depths or (0, math.inf)
        depths = tuple(depth for depth in self.depths if low <= depth <= high)
        fits = depths and not valid_for.mismatches(self.scanner.acquisition())
        return replace(self, depths=depths) if fits else None

    def describe(self) -> str:
        scanner, count = self.scanner, len(self.scanner.angles)
        probe = scanner.probe.name or f"{scanner.probe.elements}-element {scanner.probe.kind} array"
        waves = f"{count} {scanner.wave} wave{'s' * (count > 1)}"
        if scanner.wave == "focused" and scanner.focus:
            waves = f"lines focused at {1e3 * scanner.focus:g} mm"
        return f"{probe}, {waves}, scenes at {', '.join(f'{1e3 * depth:g}' for depth in self.depths)} mm"

    def unit(self, depth: float) -> float:
        """A cyst's radius: eight wavelengths or 2.5 beam widths, as far as the depth leaves room."""
        cell = resolution_cell(self.scanner.simulator(self.scanner.acquisition()), depth, 1.5)
        size = min(max(8 * self.scanner.wavelength, 2.5 * cell.lateral), depth / 3)
        return round(math.ceil(size / _SIZE_STEP) * _SIZE_STEP, 6)

    def truth_exams(self) -> list[Exam]:
        """False dark area at every depth, and the rest at the middle one."""
        middle = self.depths[len(self.depths) // 2]
        unit = self.unit(middle)
        repeats = math.ceil(3 / len(self.depths))
        return [
            LesionExam(depth=middle, unit=unit),
            GradientExam(depth=middle, unit=unit),
            SmallCystExam(depth=middle),
            FaultExam(depth=middle, unit=unit, scans=2),
            *(DarknessExam(depth=depth, unit=self.unit(depth), scans=repeats) for depth in self.depths),
        ]

    def exams(self) -> list[Exam]:
        exams = self.truth_exams()
        snr = FOCUSED_SNR if self.scanner.wave == "focused" else UNFOCUSED_SNR
        for depth in self.depths:
            diameter = 2 * self.unit(depth)
            exams += [
                CystExam(scans=2, depth=depth, diameter=diameter, density=DENSITY, channel_snr=snr),
                PointExam(depth=depth),
            ]
        return exams


def _bench(depths_mm: tuple[int, ...], **scanner: object) -> Bench:
    return Bench(ScannerSettings.model_validate(scanner), tuple(depth / 1e3 for depth in depths_mm))


def _fan(degrees: float, count: int) -> list[float]:
    return [round(angle, 9) for angle in np.radians(np.linspace(-degrees, degrees, count)).tolist()]


BENCHES = {
    "plane": _bench((15, 30, 45), probe="L7-4", wave="plane"),
    "compounded": _bench((15, 30, 45), probe="GE 9L-D", wave="plane", angles=_fan(12, 7)),
    "focused": _bench((70,), probe="L7-4", wave="focused", focus=70e-3, active_elements=65),
    "convex": _bench((40, 70, 100), probe="C5-2", wave="focused", focus=70e-3, active_elements=64),
    "phased": _bench((40, 60, 80), probe="P4-2", wave="diverging", focus=10e-3),
}
