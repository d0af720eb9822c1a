"""The tables of results.csv, the report and the card."""

import pandas as pd

from beamfactory.outcome import Outcome
from beamfactory.scoring.sittings import Sitting, measurements
from beamfactory.scoring.subjects import Subject
from beamfactory.scoring.summaries import CONTRAST_HEADINGS, in_noise, in_table_units, mean_by

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def headline_table(outcome: Outcome) -> pd.DataFrame:
    return pd.DataFrame({label: in_table_units(summary) for label, summary in outcome.headlines.items()}).T


def noise_table(outcome: Outcome) -> pd.DataFrame:
    """CNR for each contender and channel SNR."""
    depths = outcome.study.selection.depths
    curves = {
        label: in_noise(table[table.depth.isin(depths)], "cnr") for label, table in outcome.tested.items()
    }
    return pd.DataFrame(curves).sort_index(ascending=False).rename(lambda snr: f"{snr:+g} dB").T


def measured_table(outcome: Outcome) -> pd.DataFrame:
    tables = {
        label: measurements(outcome.run, subject, outcome.measured)
        for label, subject in outcome.contenders.items()
    }
    table = pd.concat({label: mean_by(rows, ["case", "metric"]).unstack() for label, rows in tables.items()})
    labels = [f"{case}: {label}" for label, case in table.index]
    return table.set_axis(labels)[list(CONTRAST_HEADINGS)].rename(columns=CONTRAST_HEADINGS)


def candidate_table(outcome: Outcome) -> pd.DataFrame:
    selection = outcome.study.selection
    scores = dict.fromkeys([selection.metric, "cnr", "cr", "speckle_snr", "blur", *selection.conditions])
    ranked = outcome.candidates.set_index("trial").sort_values(selection.metric, ascending=False)
    return ranked[[*outcome.study.grid, "epochs", "validation_loss", *scores, "fails"]]


def results_csv(outcome: Outcome, with_scaling: bool) -> bytes:
    """One row for each beamformer and set of scans: its settings, summary and CNR at each noise level."""
    study, measured = outcome.study, outcome.measured
    rows = []

    def add(
        role: str, split: str, subject: Subject, sittings: list[Sitting], fields: dict[str, object]
    ) -> None:
        table = measurements(outcome.run, subject, sittings)
        noisy = mean_by(table[table.snr.notna()], ["metric", "snr"])
        real = mean_by(measurements(outcome.run, subject, measured), ["case", "metric"])
        rows.append(
            {
                "beamformer": subject.baseline or study.name,
                "role": role,
                "scans": split,
                "cnr_definition": "luchies",
            }
            | fields
            | {f"{metric}_at_{snr:+g}dB": value for (metric, snr), value in noisy.items()}
            | {f"measured_{case}_{metric}": value for (case, metric), value in real.items()}
        )

    tests: list[Sitting] = [*outcome.reporting_at_choosing_depths]
    for trial, fields in zip(outcome.trained, outcome.candidates.to_dict("records"), strict=True):
        add(
            "winner" if trial == outcome.winner else "candidate",
            "selection",
            Subject(trial),
            [*outcome.choosing],
            fields,
        )
    for label, subject in outcome.contenders.items():
        trial_name = {} if subject.baseline else {"trial": subject.name}
        add(
            "baseline" if subject.baseline else "winner",
            "test",
            subject,
            tests,
            {**trial_name, **outcome.headlines[label]},
        )
    if with_scaling:
        for trial, fields in zip(
            study.scaling_trials(outcome.winner), outcome.scaling.to_dict("records"), strict=True
        ):
            add("scaling", "test", Subject(trial), tests, fields)
    return csv_bytes(pd.DataFrame(rows, dtype=object))


def csv_bytes(table: pd.DataFrame) -> bytes:
    text: str = table.map(_as_text).to_csv(index=False)
    return text.encode()


def _as_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
