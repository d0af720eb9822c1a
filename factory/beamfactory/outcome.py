"""What a study measured, and the candidate that it chose."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from beamfactory.datasets.recipe import Split
from beamfactory.families import find_family
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.exam import Exam
from beamfactory.scoring.measured import MeasuredExam
from beamfactory.scoring.scorecard.bench import Bench
from beamfactory.scoring.scorecard.sitting import standard_sittings
from beamfactory.scoring.sittings import SimulatedSitting, measurements
from beamfactory.scoring.subjects import Subject, baselines_of
from beamfactory.scoring.summaries import blur, cnr_by_depth, summarise
from beamfactory.storage import read_json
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
        selection = self.study.selection
        exams = selection.choosing_exams() + selection.condition_exams(self.study.scanner)
        return self._sittings(exams, "selection")

    @cached_property
    def reporting(self) -> list[SimulatedSitting]:
        """All that the contenders sit once the winner is chosen."""
        return self._testing + self._scorecard

    @cached_property
    def bench(self) -> Bench:
        return Bench.of(self.study.scanner, self.study.selection.depths)

    @cached_property
    def _testing(self) -> list[SimulatedSitting]:
        return self._sittings(self.study.selection.reporting_exams(), "test")

    @cached_property
    def _scorecard(self) -> list[SimulatedSitting]:
        exams = self.bench.exams() if self.study.selection.scorecard else []
        return standard_sittings(exams, self.study.scanner, self.run)

    @cached_property
    def reporting_at_choosing_depths(self) -> list[SimulatedSitting]:
        return self._sittings(self.study.selection.choosing_exams(), "test")

    @cached_property
    def measured(self) -> list[MeasuredExam]:
        return [scan.read() for scan in self.study.measured]

    @cached_property
    def trained(self) -> list[Trial]:
        """The grid's points, less any that a search pruned."""
        if not self.study.search.prune:
            return self.study.trials()
        finalists = read_json(self.run.search_record(self.study.search_key))["finalists"]
        return [trial for trial in self.study.trials() if trial.name in finalists]

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """One row for each trained point, in the order of `trained`, scored on the scans that choose."""
        rows = []
        for trial in self.trained:
            summary = self.judge(trial, measurements(self.run, Subject(trial), self.choosing))
            unmet = self.study.selection.unmet_conditions(summary)
            rows.append(self._training_row(trial) | summary | {"fails": ", ".join(unmet)})
        return pd.DataFrame(rows)

    def judge(self, trial: Trial, own: pd.DataFrame) -> dict[str, float]:
        """The summary of a candidate's measurements on the scans that choose, and its blur."""
        return summarise(own) | {
            "blur": blur(own, measurements(self.run, blur_reference(trial), self.choosing))
        }

    @cached_property
    def winner(self) -> Trial:
        selection, candidates = self.study.selection, self.candidates
        eligible = candidates[selection.metric][candidates.fails == ""].dropna()
        if eligible.empty:
            failures = candidates.fails.str.split(", ").explode().value_counts()
            causes = "; ".join(
                f"{count} fail on {metric}, "
                f"from {candidates[metric].min():.3g} to {candidates[metric].max():.3g}"
                for metric, count in failures.items()
                if metric
            )
            raise BeamzooError(
                f"None of the {len(candidates)} candidates can be chosen: "
                f"{causes or f'{selection.metric} is undefined'}. "
                "Train for longer or on more examples, or loosen the study's selection."
            )
        return self.trained[int(eligible.idxmax())]

    @cached_property
    def contenders(self) -> dict[str, Subject]:
        """The baselines, then the winner, by label."""
        return baselines_of(self.winner) | {self.study.name: Subject(self.winner)}

    @cached_property
    def tested(self) -> dict[str, pd.DataFrame]:
        """Each contender's measurements on scans that took no part in the choice."""
        return {
            label: measurements(self.run, subject, self._testing)
            for label, subject in self.contenders.items()
        }

    @cached_property
    def scorecards(self) -> dict[str, pd.DataFrame]:
        """Each contender's measurements for the scorecard; empty if the study takes none."""
        subjects = self.contenders if self._scorecard else {}
        return {
            label: measurements(self.run, subject, self._scorecard) for label, subject in subjects.items()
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
        if own > das:
            return None
        return (
            f"{self.study.name} does NOT beat DAS: its mean CNR is {own:.2f} dB, and DAS's is {das:.2f} dB."
        )

    @cached_property
    def valid_depths(self) -> tuple[float, float]:
        """The depths that chose the model, and the tested ones next to them where it beats DAS in CNR."""
        selection = self.study.selection
        # In noise a band limit alone beats DAS, even where the network then ruins the speckle.
        linear = measurements(self.run, blur_reference(self.winner), self.reporting)
        rivals = cnr_by_depth(self.tested["DAS"]).clip(lower=cnr_by_depth(linear))
        beats = cnr_by_depth(self.tested[self.study.name]) > rivals
        failures = beats.index[~beats]
        top = max(failures[failures < min(selection.depths)], default=0.0)
        bottom = min(failures[failures > max(selection.depths)], default=float("inf"))
        held = beats.index[(beats.index > top) & (beats.index < bottom)]
        reach = selection.cyst_exam(held[0]).reach
        return round(max(float(held.min()) - reach, 0.0), 6), round(float(held.max()) + reach, 6)

    def _sittings(self, exams: list[Exam], split: Split) -> list[SimulatedSitting]:
        study = self.study
        exams = exams + find_family(study.family).exams(study.scanner, study.data)
        return [SimulatedSitting(exam, study.scanner, split, study.seed, self.run) for exam in exams]

    def _training_row(self, trial: Trial) -> dict[str, object]:
        history = self.run.history(trial)
        assert history is not None
        progress = {"epochs": history.epoch, "steps": history.steps, "training_seconds": history.seconds}
        return {"trial": trial.name, **trial.settings, **progress, "validation_loss": history.validation_loss}


def blur_reference(trial: Trial) -> Subject:
    baselines = baselines_of(trial)
    return baselines.get("band-limited DAS", baselines["DAS"])
