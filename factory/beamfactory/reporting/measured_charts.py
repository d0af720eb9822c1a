"""Whether quality in simulation predicts quality on measured scans."""

from collections.abc import Iterator, Sequence

import pandas as pd

from beamfactory.outcome import Outcome
from beamfactory.reporting.charts import AXIS_LABELS, Chart, baseline_style, panels, r_squared
from beamfactory.scoring.sittings import measurements
from beamfactory.scoring.subjects import Subject
from beamfactory.scoring.summaries import HEADINGS, mean_by


def measured_means(outcome: Outcome, subjects: Sequence[Subject]) -> pd.DataFrame:
    """One row a subject: each metric's mean over the measured scans."""
    rows = [mean_by(measurements(outcome.run, subject, outcome.measured), "metric") for subject in subjects]
    return pd.DataFrame(rows).reset_index(drop=True)


def measured_charts(outcome: Outcome) -> Iterator[Chart]:
    if not outcome.measured:
        return
    measured = measured_means(outcome, [Subject(trial) for trial in outcome.trained])
    *labels, _ = outcome.contenders
    baselines = measured_means(outcome, [outcome.contenders[label] for label in labels])
    winner = outcome.trained.index(outcome.winner)
    figure, grid = panels(2, len(AXIS_LABELS))
    for column, (metric, label) in zip(grid.T, AXIS_LABELS.items(), strict=True):
        predictors = {f"simulated {HEADINGS[metric]}": metric, "validation loss": "validation_loss"}
        for axes, (name, key) in zip(column, predictors.items(), strict=True):
            predictor = outcome.candidates[key]
            axes.scatter(predictor, measured[metric], s=14)
            axes.scatter(predictor[winner], measured[metric][winner], s=40, label="winner")
            for index, baseline in enumerate(labels):
                axes.axhline(baselines[metric][index], label=baseline, **baseline_style(index))
            axes.set(
                xlabel=name,
                ylabel=f"measured {label}",
                title=f"R² = {r_squared(predictor, measured[metric]):.2f}",
            )
            axes.locator_params("x", nbins=5)
    grid[0, 0].legend(fontsize=7)
    caption = (
        "Quality on the measured scans against quality in simulation (top) and validation loss (bottom)."
    )
    yield Chart.of("measured", caption, figure)
