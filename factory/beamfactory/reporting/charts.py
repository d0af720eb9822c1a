"""The figures of a report and a card."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beamfactory.datasets.scenes import pixels
from beamfactory.outcome import Outcome
from beamfactory.scoring.cysts import CystExam
from beamfactory.scoring.sittings import measurements
from beamfactory.scoring.subjects import Subject
from beamfactory.scoring.summaries import CONTRAST_HEADINGS, HEADINGS, cnr_by_depth, in_noise
from beamzoo.figures import bmode_figure, figure_bytes
from beamzoo.metrics import contrast

AXIS_LABELS = {metric: CONTRAST_HEADINGS[metric] for metric in ("cr", "cnr", "speckle_snr")}
_BASELINE_STYLES = ("--", ":", "-.")


class Chart(NamedTuple):
    name: str
    caption: str
    png: bytes

    @classmethod
    def of(cls, name: str, caption: str, figure: Figure) -> "Chart":
        return cls(name, caption, figure_bytes(figure))


def panels(rows: int, columns: int, width: float = 3.6, height: float = 2.8) -> tuple[Figure, Any]:
    figure = Figure((width * columns, height * rows), dpi=100, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.grid(alpha=0.25)
    return figure, grid


def baseline_style(index: int) -> dict[str, Any]:
    return {"color": "0.35", "linestyle": _BASELINE_STYLES[index % len(_BASELINE_STYLES)], "linewidth": 1.2}


def winner_charts(outcome: Outcome) -> Iterator[Chart]:
    """The winner beside the baselines, on scans that did not choose it."""
    depths = outcome.study.selection.depths
    yield Chart.of(
        "cysts",
        "A simulated anechoic cyst at the highest and lowest channel SNR, over 60 dB.",
        _cysts(outcome),
    )
    figure, grid = panels(1, len(AXIS_LABELS))
    tested = {label: table[table.depth.isin(depths)] for label, table in outcome.tested.items()}
    *baselines, winner = tested
    _against_snr(grid[0], {winner: tested[winner]}, {label: tested[label] for label in baselines})
    yield Chart.of("noise", "Image quality against channel SNR.", figure)
    if len({*depths, *outcome.study.selection.other_depths}) > 1:
        yield Chart.of(
            "depths", "Mean CNR against depth. The cysts validate the shaded range.", _depths(outcome)
        )


def grid_charts(outcome: Outcome) -> Iterator[Chart]:
    """All the candidates, on the scans that chose among them."""
    tables = [measurements(outcome.run, Subject(trial), outcome.choosing) for trial in outcome.trained]
    *baselines, _ = outcome.contenders
    references = {
        label: measurements(outcome.run, outcome.contenders[label], outcome.choosing) for label in baselines
    }
    candidates = outcome.candidates
    if varied := [key for key in outcome.study.grid if candidates[key].astype(str).nunique() > 1]:
        figure, grid = panels(len(varied), len(AXIS_LABELS), height=2.5)
        ranked = candidates.sort_values("cnr", ascending=False)
        for key, row in zip(varied, grid, strict=True):
            best = ranked.loc[~ranked[key].astype(str).duplicated(), key].sort_values(key=_sortable)
            _against_snr(
                row, {f"{key} = {value}": tables[index] for index, value in best.items()}, references
            )
        yield Chart.of(
            "hyperparameters", "The best model, by mean CNR, for each value of each setting.", figure
        )
        yield Chart.of(
            "loss", "Mean CNR against validation loss; one point a candidate.", _loss(outcome, references)
        )
    if (tables[0].metric == "channel_snr").any():
        winner = tables[outcome.trained.index(outcome.winner)]
        caption = "Channel SNR after processing, from the correlation of two frames; one line a candidate."
        yield Chart.of("channel-snr", caption, _channel_snr(tables, winner, references))


def r_squared(first: pd.Series, second: pd.Series) -> float:
    finite = np.isfinite(first) & np.isfinite(second)
    varies = finite.sum() > 2 and first[finite].std() > 0 and second[finite].std() > 0
    return float(first[finite].corr(second[finite]) ** 2) if varies else np.nan


def _sortable(values: pd.Series) -> pd.Series:
    return values if values.dtype != object else values.astype(str)


def _against_snr(row: Any, models: Mapping[str, pd.DataFrame], baselines: Mapping[str, pd.DataFrame]) -> None:
    for axes, (metric, label) in zip(row, AXIS_LABELS.items(), strict=True):
        for name, table in models.items():
            axes.plot(in_noise(table, metric), "o-", markersize=4, label=name)
        for index, (name, table) in enumerate(baselines.items()):
            axes.plot(in_noise(table, metric), label=name, **baseline_style(index))
        axes.set(xlabel="channel SNR (dB)", ylabel=label)
    row[-1].legend(fontsize=7, loc="center left", bbox_to_anchor=(1, 0.5))


def _cysts(outcome: Outcome) -> Figure:
    sittings = [
        sitting for sitting in outcome.reporting_at_choosing_depths if isinstance(sitting.exam, CystExam)
    ]
    sitting = sittings[len(sittings) // 2]
    exam = sitting.exam
    assert isinstance(exam, CystExam)
    grid = pixels(exam.scene.view, outcome.study.scanner.wavelength / 4)
    beamformers = {label: subject.beamformer(outcome.run) for label, subject in outcome.contenders.items()}
    images, captions = [], []
    for snr in (max(exam.channel_snr), min(exam.channel_snr)):
        scan = exam.with_noise(sitting.scan(0), snr, sitting.noise(0))
        for beamformer in beamformers.values():
            images.append(beamformer(scan, *grid))
            figures = contrast(images[-1], *exam.regions)
            captions.append(f"SNR {snr:+g}, CR {figures.cr:.1f}, CNR {figures.cnr:.1f} dB")
    return bmode_figure(images, [*beamformers] * 2, captions=captions, columns=len(beamformers), size=2.3)


def _depths(outcome: Outcome) -> Figure:
    figure, grid = panels(1, 1, width=6)
    axes: Axes = grid[0, 0]
    for index, (label, table) in enumerate(outcome.tested.items()):
        style: dict[str, Any] = {"marker": "o"} if label == outcome.study.name else baseline_style(index)
        axes.plot(cnr_by_depth(table).rename(lambda depth: 1e3 * depth), label=label, **style)
    axes.axvspan(1e3 * outcome.valid_depths[0], 1e3 * outcome.valid_depths[1], color="C0", alpha=0.1)
    axes.set(xlabel="depth (mm)", ylabel=HEADINGS["cnr"])
    axes.legend(fontsize=8)
    return figure


def _loss(outcome: Outcome, references: Mapping[str, pd.DataFrame]) -> Figure:
    # Losses on different datasets cannot be compared, so each has its own panel.
    data_keys = [key for key in outcome.study.grid if key in type(outcome.study.data).model_fields]
    names = [", ".join(f"{key} = {trial.settings[key]}" for key in data_keys) for trial in outcome.trained]
    groups = list(outcome.candidates.groupby(pd.Series(names)))[:6]
    figure, grid = panels(1, len(groups), width=4)
    for axes, (name, rows) in zip(grid[0], groups, strict=True):
        axes.scatter(rows.validation_loss, rows.cnr, s=14)
        for index, (label, table) in enumerate(references.items()):
            axes.axhline(in_noise(table, "cnr").mean(), label=label, **baseline_style(index))
        title = f"{name}\nR² = {r_squared(rows.validation_loss, rows.cnr):.2f}"
        axes.set(xlabel="validation loss", ylabel=HEADINGS["cnr"], title=title.strip())
        axes.locator_params("x", nbins=4)
    grid[0, 0].legend(fontsize=7)
    return figure


def _channel_snr(
    tables: list[pd.DataFrame], winner: pd.DataFrame, references: Mapping[str, pd.DataFrame]
) -> Figure:
    figure, grid = panels(1, 1, width=5, height=3.4)
    axes: Axes = grid[0, 0]
    for table in tables:
        axes.plot(in_noise(table, "channel_snr"), color="C0", alpha=0.3, linewidth=0.8)
    best = in_noise(winner, "channel_snr")
    axes.plot(best, "o-", color="C1", label="winner")
    axes.plot(best.index, best.index, color="k", label="input")
    for index, (label, table) in enumerate(references.items()):
        if len(curve := in_noise(table, "channel_snr")):
            axes.plot(curve, label=label, **baseline_style(index))
    axes.set(xlabel="channel SNR in (dB)", ylabel="channel SNR out (dB)")
    axes.legend(fontsize=8)
    return figure
