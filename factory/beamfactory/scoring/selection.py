"""How a study chooses its winner: by mean CNR on simulated cysts, among the candidates that do not blur."""

import math
from typing import Annotated

from pydantic import Field

from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.cysts import CystExam
from beamfactory.scoring.exam import Exam
from beamfactory.scoring.points import PointExam
from beamfactory.scoring.scorecard.bench import Bench
from beamfactory.scoring.scorecard.figures import TRUTH_HEADINGS
from beamfactory.typed_values import Listed
from beamzoo.quantities import Decibels, Length
from beamzoo.settings import Settings


class Selection(Settings):
    """Cysts at `depths` choose the winner. It is then reported on other cysts, at `other_depths` too.

    The winner has the highest `metric` among the candidates that meet the blur limit and the `conditions`,
    which give a metric's lowest and highest allowed value. The scorecard's metrics can be among them.
    `scorecard: false` saves a quick study the time of taking the winner's scorecard for its card.
    """

    depths: Annotated[tuple[Length, ...], Listed] = Field(min_length=1, max_length=50)
    other_depths: Annotated[tuple[Length, ...], Listed] = Field(default=(), max_length=50)
    cysts: int = Field(default=5, ge=1, le=1000)
    cyst_diameter: Length = 5e-3
    channel_snr: Annotated[tuple[Decibels, ...], Listed] = Field(
        default=(10.0, 5.0, 0.0, -5.0, -10.0), min_length=1, max_length=50
    )
    scatterers_per_cell: float = Field(default=25, gt=0, le=200)
    blur_limit: float = Field(default=1.1, ge=1)
    metric: str = "cnr"
    conditions: dict[str, tuple[float | None, float | None]] = Field(default_factory=dict)
    scorecard: bool = True

    def unmet_conditions(self, summary: dict[str, float]) -> list[str]:
        limits = self.conditions | {"blur": (None, self.blur_limit)}
        return [
            metric
            for metric, (low, high) in limits.items()
            if not (-math.inf if low is None else low)
            <= summary[metric]
            <= (math.inf if high is None else high)
        ]

    def choosing_exams(self) -> list[Exam]:
        return self._exams(self.depths)

    def condition_exams(self, scanner: ScannerSettings) -> list[Exam]:
        """Those of the scorecard's exams whose metrics the choice needs."""
        needed = {self.metric, *self.conditions} & TRUTH_HEADINGS.keys()
        exams = Bench.of(scanner, self.depths).truth_exams() if needed else []
        return [exam for exam in exams if needed.intersection(exam.metrics)]

    def reporting_exams(self) -> list[Exam]:
        return self._exams(tuple(sorted({*self.depths, *self.other_depths})))

    def cyst_exam(self, depth: float) -> CystExam:
        return CystExam(
            scans=self.cysts,
            depth=depth,
            diameter=self.cyst_diameter,
            density=self.scatterers_per_cell,
            channel_snr=self.channel_snr,
        )

    def _exams(self, depths: tuple[float, ...]) -> list[Exam]:
        return [exam for depth in depths for exam in (self.cyst_exam(depth), PointExam(depth=depth))]
