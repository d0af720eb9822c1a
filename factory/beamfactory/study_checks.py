"""Mistakes that span several sections of a study, and would otherwise show only after hours of work."""

from collections.abc import Iterable

import numpy as np

from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.exam import Exam
from beamfactory.scoring.scorecard.figures import TRUTH_HEADINGS
from beamfactory.scoring.selection import Selection
from beamfactory.trials import Trial
from beamzoo.errors import InputError, unknown_name
from beamzoo.focusing import Lines

_SMALLEST_CYST = 2  # wavelengths


def check_trials(trials: Iterable[Trial], section: str = "training") -> None:
    checked = set()
    for trial in trials:
        training = trial.training
        if training.schedule == "cosine" and not (training.max_epochs or training.max_steps):
            raise InputError(f"The cosine schedule needs {section}.max_epochs or {section}.max_steps.")
        if trial.data not in checked:
            trial.data.columns(trial.scanner)
            checked.add(trial.data)
        trial.family().architecture()


def check_metrics(selection: Selection, family_exams: Iterable[Exam]) -> None:
    known = {"blur", *TRUTH_HEADINGS}.union(
        *(exam.metrics for exam in (*selection.choosing_exams(), *family_exams))
    )
    for key, metrics in (("metric", [selection.metric]), ("conditions key", selection.conditions)):
        for metric in sorted(set(metrics) - known):
            raise unknown_name(f"selection.{key}", metric, known)
    for metric, (low, high) in selection.conditions.items():
        if low is not None and high is not None and low > high:
            raise InputError(f"selection.conditions.{metric} must be [lowest, highest], not [{low}, {high}].")


def check_cysts(selection: Selection, scanner: ScannerSettings) -> None:
    diameter = selection.cyst_diameter
    if diameter < _SMALLEST_CYST * scanner.wavelength:
        raise InputError(
            f"selection.cyst_diameter is {1e3 * diameter:g} mm, but a cyst narrower than {_SMALLEST_CYST} "
            f"wavelengths ({1e3 * _SMALLEST_CYST * scanner.wavelength:.2g} mm) cannot be resolved."
        )
    for key in ("depths", "other_depths"):
        for depth in getattr(selection, key):
            if misfit := cyst_misfit(selection, scanner, depth):
                raise InputError(
                    f"selection.{key}: a {1e3 * diameter:g} mm cyst at a depth of {1e3 * depth:g} mm {misfit}"
                )


def cyst_misfit(selection: Selection, scanner: ScannerSettings, depth: float) -> str | None:
    """Why the cyst and its background cannot be imaged at `depth`, if they cannot."""
    if depth < selection.cyst_diameter:
        return "is too near the array. It must lie at least its diameter deep."
    view, lines = selection.cyst_exam(depth).scene.view, Lines.of(scanner.acquisition())
    if np.isnan(lines.locate(np.array([view.x_min, view.x_max]), np.array([depth]))[0]).any():
        return (
            f"needs {1e3 * view.x_max:g} mm to each side for its background, and the scanner's lines do not "
            "reach so far. Use a smaller selection.cyst_diameter or a wider sweep."
        )
    return None
