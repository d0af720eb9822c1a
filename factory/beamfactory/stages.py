"""The stages of a study. Each first does whatever is missing of the earlier ones.

`study` is a `Study`, a YAML file or a shipped study's name; `out` is a folder or an s3:// address.
`address` is a Ray cluster's HOST:PORT, or "auto"; without it, Ray runs on this machine.
`device` is "cpu", "cuda", or "auto" for whatever GPUs and cores there are. It is part of no result's name.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from beamfactory.dataset_study import DatasetStudy, load_any_study
from beamfactory.devices import checked_device, working_on
from beamfactory.outcome import Outcome
from beamfactory.reporting.outputs import write_outputs
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.subjects import Subject, baselines_of
from beamfactory.storage import fingerprint
from beamfactory.study import Study, load_study
from beamfactory.training.halving import prune
from beamfactory.work import Workshop
from beamzoo.devices import AUTO, CPU, GPU
from beamzoo.errors import InputError

StudySource: TypeAlias = Study | str | Path
Place: TypeAlias = str | os.PathLike[str]


def simulate(
    study: StudySource | DatasetStudy, out: Place, address: str | None = None, device: str = AUTO
) -> None:
    """Write the datasets of every grid point and the scans that score them, or a `DatasetStudy`'s scans."""
    study = study if isinstance(study, Study | DatasetStudy) else load_any_study(study)
    if isinstance(study, DatasetStudy):
        folder, key = RunFolder.at(out), fingerprint(study.model_dump(mode="json"))
        workshop = Workshop(folder, address, device)
        with workshop.journal.kept_at(folder.journal(key), study.tag, "simulate"), workshop, working_on(CPU):
            workshop.simulate(study.datasets)
            study.finish(folder)
        return
    with _opened("simulate", study, out, address, device) as (outcome, workshop):
        _simulate(outcome, workshop)


def train(study: StudySource, out: Place, address: str | None = None, device: str = AUTO) -> None:
    """Train every grid point."""
    with _opened("train", study, out, address, device) as (outcome, workshop):
        _train(outcome, workshop)


def select(study: StudySource, out: Place, address: str | None = None, device: str = AUTO) -> Outcome:
    """Choose the winner, test it, and write results.csv and the model in hub/."""
    with _opened("select", study, out, address, device) as (outcome, workshop):
        _select(outcome, workshop)
        workshop.close()
        write_outputs(outcome, with_report=False)
    return outcome


def report(study: StudySource, out: Place, address: str | None = None, device: str = AUTO) -> Outcome:
    """Run the scaling study, if there is one, and write report.html too."""
    with _opened("report", study, out, address, device) as (outcome, workshop):
        _select(outcome, workshop)
        _scale(outcome, workshop)
        workshop.close()
        write_outputs(outcome, with_report=True)
    return outcome


def run(study: StudySource, out: Place, address: str | None = None, device: str = AUTO) -> Outcome:
    """Take a study through every stage."""
    return report(study, out, address, device)


@contextmanager
def _opened(
    stage: str, source: StudySource, out: Place, address: str | None, device: str
) -> Iterator[tuple[Outcome, Workshop]]:
    study = source if isinstance(source, Study) else load_study(source)
    outcome = Outcome(_placed(study, checked_device(device)), RunFolder.at(out))
    workshop = Workshop(outcome.run, address, device)
    # The GPUs are the workers'; the driver only draws a few pictures.
    with (
        workshop.journal.kept_at(outcome.run.journal(study.key), study.name, stage),
        workshop,
        working_on(CPU),
    ):
        _ = outcome.measured  # An unreadable scan should stop the run now, not after the training.
        yield outcome, workshop


def _placed(study: Study, device: str) -> Study:
    if device == GPU and study.resources.gpus == 0:
        raise InputError(f"device={GPU} contradicts resources.gpus = 0, which keeps training off GPUs.")
    if device != CPU:
        return study
    return study.model_copy(update={"resources": study.resources.model_copy(update={"gpus": 0})})


def _simulate(outcome: Outcome, workshop: Workshop) -> None:
    scans = [(sitting.recipe, sitting.exam.scans) for sitting in (*outcome.choosing, *outcome.reporting)]
    workshop.simulate([*(dataset for trial in outcome.study.trials() for dataset in trial.datasets), *scans])


def _train(outcome: Outcome, workshop: Workshop) -> None:
    workshop.expect_training(outcome.study)
    _simulate(outcome, workshop)
    if outcome.study.search.prune:
        prune(outcome, workshop.climb)
    workshop.train(outcome.trained, outcome.study)


def _select(outcome: Outcome, workshop: Workshop) -> None:
    _train(outcome, workshop)
    subjects = [
        subject for trial in outcome.trained for subject in (Subject(trial), *baselines_of(trial).values())
    ]
    workshop.score(subjects, [*outcome.choosing, *outcome.measured])
    workshop.score(reversed(outcome.contenders.values()), outcome.reporting)


def _scale(outcome: Outcome, workshop: Workshop) -> None:
    trials = outcome.study.scaling_trials(outcome.winner)
    workshop.simulate(dataset for trial in trials for dataset in trial.datasets)
    workshop.train(trials, outcome.study)
    workshop.score(map(Subject, trials), [*outcome.reporting_at_choosing_depths, *outcome.measured])
