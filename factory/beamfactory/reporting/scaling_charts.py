"""Loss and image quality against dataset size."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from beamfactory.outcome import Outcome
from beamfactory.reporting.charts import AXIS_LABELS, Chart, baseline_style, panels
from beamfactory.reporting.measured_charts import measured_means
from beamfactory.scoring.power_law import PowerLaw, fit_power_law
from beamfactory.scoring.subjects import Subject
from beamfactory.scoring.summaries import HEADINGS


def scaling_charts(outcome: Outcome) -> Iterator[Chart]:
    if outcome.study.scaling is None:
        return
    runs = outcome.scaling
    law = fit_power_law(runs.examples.to_numpy(), runs.validation_loss.to_numpy())
    figure, grid = panels(1, 1, width=6, height=3.6)
    _against_size(grid[0, 0], runs.examples, runs.validation_loss, "validation loss")
    caption = "Validation loss against dataset size; one point a seed. "
    if law is None:
        caption += "No power law fits."
    else:
        _mark_regions(grid[0, 0], law, runs.examples)
        low, high = law.interval
        interval = (
            "too few runs for an interval" if np.isnan(low) else f"95% interval {low:.3f} to {high:.3f}"
        )
        caption += (
            f"From {law.sizes[0]:,} to {law.sizes[1]:,} examples it falls as size^-b, "
            f"with b = {law.exponent:.3f} ({interval})."
        )
    yield Chart.of("scaling-loss", caption, figure)

    rows = [(HEADINGS, runs, outcome.headlines["DAS"])]
    if outcome.measured:
        subjects = [Subject(trial) for trial in outcome.study.scaling_trials(outcome.winner)]
        das = measured_means(outcome, [outcome.contenders["DAS"]]).iloc[0]
        rows.append(
            (
                {key: f"measured {label}" for key, label in AXIS_LABELS.items()},
                measured_means(outcome, subjects),
                das,
            )
        )
    figure, grid = panels(len(rows), len(AXIS_LABELS))
    for row, (labels, quality, reference) in zip(grid, rows, strict=True):
        for axes, metric in zip(row, AXIS_LABELS, strict=True):
            _against_size(axes, runs.examples, quality[metric], labels[metric])
            axes.axhline(reference[metric], label="DAS", **baseline_style(0))
    grid[0, 0].legend(fontsize=8)
    yield Chart.of(
        "scaling-quality", "Image quality against dataset size, on scans that chose nothing.", figure
    )


def _against_size(axes: Axes, sizes: pd.Series, values: pd.Series, label: str) -> None:
    axes.scatter(sizes, values, s=12, alpha=0.6)
    axes.plot(values.groupby(sizes).mean())
    axes.set(xscale="log", xlabel="training examples", ylabel=label)


def _mark_regions(axes: Axes, law: PowerLaw, tried: pd.Series) -> None:
    """A region is marked only if a size was tried in it."""
    sizes = np.array(law.sizes, float)
    axes.plot(sizes, law.factor * sizes**-law.exponent, "k--", label="fit")
    low, high = axes.get_xlim()
    edges = (low, *law.sizes, high)
    regions = {
        "small data": tried.min() < law.sizes[0],
        "power law": True,
        "irreducible error": tried.max() > law.sizes[1],
    }
    for index, (region, seen) in enumerate(regions.items()):
        if seen:
            axes.axvspan(edges[index], edges[index + 1], color=f"C{index + 1}", alpha=0.12, label=region)
    axes.set(yscale="log", xlim=(low, high))
    axes.legend(fontsize=8)
