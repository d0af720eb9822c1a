"""What a study measured, and the candidate that it chose."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from beamfactory.run_folder import RunFolder
from beamfactory.scoring.measured import MeasuredExam
from beamfactory.scoring.sittings import SimulatedSitting, measurements
from beamfactory.scoring.subjects import Subject, baselines_of
from beamfactory.scoring.summaries import blur, cnr_by_depth, summarise
from beamfactory.study import Study
from beamfactory.trials import Trial
from beamzoo.errors import BeamzooError


@dataclass(frozen=True)
class Outcome:
    """A view of the run folder. Each property can be read once the work behind it is done."""

    study: Study
    run: RunFolder

    @cached_property
    def choosing(self) -> list[SimulatedSitting]:
        study = self.study
        return [
            SimulatedSitting(exam, study.scanner, "selection", study.seed, self.run)
            for exam in study.selection.choosing_exams()
        ]

    @cached_property
    def reporting(self) -> list[SimulatedSitting]:
        study = self.study
        return [
            SimulatedSitting(exam, study.scanner, "test", study.seed, self.run)
            for exam in study.selection.reporting_exams()
        ]

    @cached_property
    def reporting_at_choosing_depths(self) -> list[SimulatedSitting]:
        return [
            sitting for sitting in self.reporting if sitting.exam in self.study.selection.choosing_exams()
        ]

    @cached_property
    def measured(self) -> list[MeasuredExam]:
        return [scan.read() for scan in self.study.measured]

    @cached_property
    def trained(self) -> list[Trial]:
        """The grid's points, less any that a search pruned."""
        return [trial for trial in self.study.trials() if self.run.history(trial) is not None]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """One row for each trained point, in the order of `trained`, scored on the scans that choose."""
        rows = []
        for trial in self.trained:
            own = measurements(self.run, Subject(trial), self.choosing)
            blurring = blur(own, measurements(self.run, blur_reference(trial), self.choosing))
            eligible = blurring <= self.study.selection.blur_limit
            rows.append(self._training_row(trial) | summarise(own) | {"blur": blurring, "eligible": eligible})
        return pd.DataFrame(rows)

    @cached_property
    def winner(self) -> Trial:
        eligible = self.candidates[self.candidates.eligible & self.candidates.cnr.notna()]
        if eligible.empty:
            raise BeamzooError(
                f"No candidate can be chosen: the least blurred has a speckle SNR or point width of "
                f"{self.candidates.blur.min():.2f} times DAS's, and the limit is {self.study.selection.blur_limit:g}. "
                "Train for longer, or on more examples."
            )
        return self.trained[int(eligible.cnr.idxmax())]

    @cached_property
    def contenders(self) -> dict[str, Subject]:
        """The baselines, then the winner, by label."""
        return baselines_of(self.winner) | {self.study.name: Subject(self.winner)}

    @cached_property
    def tested(self) -> dict[str, pd.DataFrame]:
        """Each contender's measurements on scans that took no part in the choice."""
        return {
            label: measurements(self.run, subject, self.reporting)
            for label, subject in self.contenders.items()
        }

    @cached_property
    def headlines(self) -> dict[str, dict[str, float]]:
        sittings = self.reporting_at_choosing_depths
        return {
            label: summarise(measurements(self.run, subject, sittings))
            for label, subject in self.contenders.items()
        }

    @cached_property
    def scaling(self) -> pd.DataFrame:
        """One row for each size and seed of the scaling study."""
        return pd.DataFrame(
            self._training_row(trial)
            | summarise(measurements(self.run, Subject(trial), self.reporting_at_choosing_depths))
            for trial in self.study.scaling_trials(self.winner)
        )

    @property
    def warning(self) -> str | None:
        """What must be said before anything else."""
        own, das = (self.headlines[label]["cnr"] for label in (self.study.name, "DAS"))
        return (
            None
            if own > das
            else f"{self.study.name} does NOT beat DAS: its mean CNR is {own:.2f} dB, and DAS's is {das:.2f} dB."
        )

    @cached_property
    def valid_depths(self) -> tuple[float, float]:
        """The depths that chose the model, and the tested ones next to them at which it also beats DAS in CNR."""
        selection = self.study.selection
        beats = cnr_by_depth(self.tested[self.study.name]) > cnr_by_depth(self.tested["DAS"])
        failures = beats.index[~beats]
        top = max(failures[failures < min(selection.depths)], default=0.0)
        bottom = min(failures[failures > max(selection.depths)], default=float("inf"))
        held = beats.index[(beats.index > top) & (beats.index < bottom)]
        reach = selection.cyst_exam(held[0]).reach
        return round(max(float(held.min()) - reach, 0.0), 6), round(float(held.max()) + reach, 6)

    def _training_row(self, trial: Trial) -> dict[str, object]:
        history = self.run.history(trial)
        assert history is not None
        progress = {"epochs": history.epoch, "steps": history.steps, "training_seconds": history.seconds}
        return {"trial": trial.name, **trial.settings, **progress, "validation_loss": history.validation_loss}


def blur_reference(trial: Trial) -> Subject:
    baselines = baselines_of(trial)
    return baselines.get("band-limited DAS", baselines["DAS"])
