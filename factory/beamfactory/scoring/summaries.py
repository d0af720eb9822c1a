"""From measurements to the few figures that choose and describe a model."""

import numpy as np
import pandas as pd

BLUR_METRICS = ("speckle_snr", "lateral_width", "axial_width")
CONTRAST_HEADINGS = {
    "cr": "CR (dB)",
    "cnr": "CNR (Luchies, dB)",
    "gcnr": "gCNR",
    "speckle_snr": "speckle SNR",
}
HEADINGS = {
    "cnr": "mean CNR (Luchies, dB)",
    "cr": "CR, no noise (dB)",
    "gcnr": "mean gCNR",
    "speckle_snr": "speckle SNR, no noise",
    "lateral_width": "lateral width (mm)",
    "axial_width": "axial width (mm)",
}


def mean_by(table: pd.DataFrame, keys: str | list[str]) -> pd.Series:
    """A figure that could not be measured spoils its mean; skipping it would flatter the model."""
    return table.groupby(keys, dropna=False).value.mean(skipna=False)


def summarise(table: pd.DataFrame) -> dict[str, float]:
    """CNR and gCNR over all the noise levels; the rest without noise."""
    noisy = table.metric.isin(("cnr", "gcnr"))
    means = mean_by(table[noisy == table.snr.notna()], "metric")
    return {metric: float(means[metric]) for metric in (*HEADINGS, *means.index) if metric in means}


def in_table_units(summary: dict[str, float], headings: dict[str, str] = HEADINGS) -> dict[str, float]:
    return {
        headings.get(key, key.replace("_", " ")): value * (1e3 if key.endswith("width") else 1)
        for key, value in summary.items()
    }


def blur(table: pd.DataFrame, reference: pd.DataFrame) -> float:
    """The largest ratio to `reference`, at any depth, of the noise-free speckle SNR and point widths."""
    own, allowed = (
        mean_by(rows[rows.metric.isin(BLUR_METRICS) & rows.snr.isna()], ["metric", "depth"])
        for rows in (table, reference)
    )
    return float((own / allowed).fillna(np.inf).max())


def in_noise(table: pd.DataFrame, metric: str, by: str = "snr") -> pd.Series:
    """A metric's mean on the noisy scans, for each channel SNR or each depth."""
    return mean_by(table[(table.metric == metric) & table.snr.notna()], by)


def cnr_by_depth(table: pd.DataFrame) -> pd.Series:
    return in_noise(table, "cnr", by="depth")
