"""Taking the scorecard of stored and classical beamformers, in this process."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from beamfactory.run_folder import RunFolder
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.exam import Exam, Measurement
from beamfactory.scoring.scorecard.bench import BENCHES, Bench
from beamfactory.scoring.sittings import SimulatedSitting, as_table
from beamfactory.study import load_study
from beamfactory.study_file import shipped_studies
from beamzoo.beamformer import Beamformer
from beamzoo.classical.base import ClassicalBeamformer
from beamzoo.cli.rendering import load_with_options
from beamzoo.errors import MismatchError, unknown_name
from beamzoo.models import ModelConfig, StoredModel, find_model, load


def score_models(
    models: Sequence[str], on: str | None, scans: str, force: bool = False
) -> tuple[Bench, dict[str, pd.DataFrame]]:
    """The measurements of DAS and of `models` ("NAME key=value"), at the depths where all of them hold."""
    beamformers = {"DAS": load("das")}
    bench = find_bench(on) if on else None
    for text in models:
        # A scene may reach a little past the valid depths around its centre, so the check is made here.
        beamformer, options = load_with_options(text, force=True)
        if not isinstance(beamformer, ClassicalBeamformer):
            stored = find_model(re.split(r"[\s:,]+[\w-]+=", text)[0])
            bench = bench or home_bench(stored)
            bench = bench if force else _where_valid(bench, stored.config)
        label = f"{beamformer.name} {options}".strip()
        if label != "das":
            beamformers[text if label in beamformers else label] = beamformer
    bench, run = bench or BENCHES["plane"], RunFolder.at(scans)
    return bench, {label: take_scorecard(each, bench, run) for label, each in beamformers.items()}


def standard_sittings(
    exams: Sequence[Exam], scanner: ScannerSettings, run: RunFolder
) -> list[SimulatedSitting]:
    """The same scans in every study and command, so that their scorecards agree."""
    return [SimulatedSitting(exam, scanner, "test", 0, run) for exam in exams]


def take_scorecard(beamformer: Beamformer, bench: Bench, run: RunFolder) -> pd.DataFrame:
    return take_exams(beamformer, bench.exams(), bench.scanner, run)


def take_exams(
    beamformer: Beamformer, exams: Sequence[Exam], scanner: ScannerSettings, run: RunFolder
) -> pd.DataFrame:
    """A beamformer's measurements. The scans are simulated once, and kept in `run`."""
    rows: list[Measurement] = []
    for sitting in standard_sittings(exams, scanner, run):
        store = run.store(sitting.recipe)
        for shard in store.missing_shards(sitting.exam.scans):
            store.reserve(sitting.exam.scans)
            store.write_shard(shard)
        rows += sitting.measure(beamformer)
    return as_table(rows)


def find_bench(name: str | Path) -> Bench:
    """A standard bench, or the scanner and choosing depths of a study."""
    if name in BENCHES:
        return BENCHES[str(name)]
    if name not in shipped_studies() and not Path(name).is_file():
        raise unknown_name("bench or study", str(name), [*BENCHES, *shipped_studies()])
    study = load_study(name)
    return Bench.of(study.scanner, study.selection.depths)


def home_bench(model: StoredModel) -> Bench:
    """That of the model's card or, if its study is not at hand, the first standard one that it fits."""
    if (study := model.fetch() / "study.yaml").is_file():
        return find_bench(study)
    for bench in BENCHES.values():
        if fitting := bench.within(model.config.valid_for):
            return fitting
    raise MismatchError(f"{model.config.name} fits none of {', '.join(BENCHES)}. Name its study with --on.")


def _where_valid(bench: Bench, model: ModelConfig) -> Bench:
    if fitting := bench.within(model.valid_for):
        return fitting
    causes = model.valid_for.mismatches(bench.scanner.acquisition()) or [
        f"it holds from {model.valid_for.describe()['depth']} deep"
    ]
    raise MismatchError(
        f"{model.name} does not fit the bench ({bench.describe()}): {'; '.join(causes)}. "
        "--force scores it anyway."
    )
