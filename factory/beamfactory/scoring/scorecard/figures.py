"""The scorecard's figures, and the checks that a truthful beamformer passes."""

from collections.abc import Mapping, Sequence

import pandas as pd

from beamfactory.scoring.exam import CONTRAST_METRICS
from beamfactory.scoring.scorecard.faults import FAULTS
from beamfactory.scoring.scorecard.grey_levels import LESION_LEVELS
from beamfactory.scoring.scorecard.small_cysts import DIAMETERS_MM
from beamfactory.scoring.summaries import HEADINGS, in_table_units, mean_by, summarise

# By the names that a study's selection uses.
TRUTH_HEADINGS = {
    **{f"lesion_{level:+d}dB": f"{level:+d} dB lesion shows as (dB)" for level in LESION_LEVELS},
    "lesion_error": "largest lesion error (dB)",
    "lesion_exaggeration": "largest exaggeration (dB)",
    "lateral_slope": "lateral gradient's slope",
    "axial_slope": "axial gradient's slope",
    "false_dark": "false dark area, worst scene (%)",
    "false_dark_even": "false dark in even tissue (%)",
    "false_dark_wires": "false dark beside wires (%)",
    "false_dark_lesion": "false dark beside a +20 dB lesion (%)",
    "false_dark_faults": "false dark under faults (%)",
    **{f"cyst_{size}mm_contrast": f"{size} mm cyst's contrast (dB)" for size in DIAMETERS_MM},
    **{f"cyst_{size}mm_size": f"{size} mm cyst shows as (mm)" for size in DIAMETERS_MM},
    **{f"cnr_{fault}": f"CNR, {words} (dB)" for fault, words in FAULTS.items()},
}
_BRIEF = (
    *("cnr", "gcnr", "cr", "speckle_snr", "lateral_width"),
    *("lesion_error", "lateral_slope", "false_dark", "cnr_reverberation"),
)


def failed_checks(own: Mapping[str, float], das: Mapping[str, float]) -> list[str]:
    """What a beamformer invents or hides, from the summaries of its measurements and DAS's.

    Clutter that it merely leaves in fails no check. An undefined figure fails.
    """
    passes = {
        "exaggerates lesions": own["lesion_exaggeration"] <= 1.5,
        "stretches gradients": own["lateral_slope"] <= 1.1 and own["axial_slope"] <= 1.1,
        # Where speckle is coarser than 1 mm, even DAS has dark patches.
        "darkens tissue": own["false_dark"] <= das["false_dark_even"] + 1.0,
        "lowers CNR": own["cnr_no_fault"] >= das["cnr_no_fault"] - 0.5,
        "smooths speckle": own["speckle_snr"] <= 1.1 * das["speckle_snr"],
        "distorts small cysts": all(
            das[key] - 0.5 <= own[key] <= max(size, das[key]) + 0.5
            for size in DIAMETERS_MM
            for key in [f"cyst_{size}mm_size"]
        ),
    }
    return [check for check, passed in passes.items() if not passed]


def verdicts(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    """`tables` holds each beamformer's measurements by label, "DAS" among them."""
    das = summarise(tables["DAS"])
    failures = {label: failed_checks(summarise(table), das) for label, table in tables.items()}
    return {
        label: f"FAILS: {', '.join(failed)}" if failed else "passes" for label, failed in failures.items()
    }


def printed_tables(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The whole scorecard, with one column a beamformer, by the heading of each table's first column."""
    return {
        "figure": _figure_table(tables, [*HEADINGS, *TRUTH_HEADINGS]),
        "CR / CNR / gCNR / speckle SNR at a depth and channel SNR of": _contrast_table(tables),
    }


def brief_table(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One row a beamformer: first those that pass, and then by CNR."""
    rows = _figure_table(tables, _BRIEF).T.assign(checks=pd.Series(verdicts(tables)))
    ranked = rows.sort_values(HEADINGS["cnr"], ascending=False)
    return ranked.sort_values("checks", key=lambda checks: checks != "passes", kind="stable")


def long_table(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    means = {label: mean_by(table, ["metric", "depth", "snr"]) for label, table in tables.items()}
    return pd.concat(means, names=["beamformer"]).reset_index()


def _figure_table(tables: Mapping[str, pd.DataFrame], metrics: Sequence[str]) -> pd.DataFrame:
    summaries = {label: summarise(table) for label, table in tables.items()}
    return pd.DataFrame(
        {
            label: in_table_units({metric: summary[metric] for metric in metrics}, HEADINGS | TRUTH_HEADINGS)
            for label, summary in summaries.items()
        }
    )


def _contrast_table(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    columns = {}
    for label, table in tables.items():
        rows = table[table.metric.isin(CONTRAST_METRICS)].fillna({"snr": float("inf")})
        means = mean_by(rows, ["depth", "snr", "metric"]).unstack().sort_index(ascending=[True, False])
        columns[label] = {
            f"{1e3 * depth:g} mm, {'no noise' if snr == float('inf') else f'{snr:+g} dB'}": (
                f"{row.cr:.1f} / {row.cnr:.1f} / {row.gcnr:.2f} / {row.speckle_snr:.2f}"
            )
            for (depth, snr), row in means.iterrows()
        }
    return pd.DataFrame(columns)
