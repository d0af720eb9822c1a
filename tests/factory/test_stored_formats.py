"""What format 1 stored must open whole in every later release.

The folders in stored/ were made from the studies beside them, and the run's pictures and report then deleted.
Never make them again to pass a test: see "Versions" in docs/storage.md.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr
from click.testing import CliRunner
from pydantic import Field

import beamfactory
import beamzoo
from beamfactory.cli import main
from beamfactory.families.stft_dnn import StftTraining
from beamfactory.outcome import Outcome
from beamfactory.run_folder import RunFolder
from beamfactory.storage import fingerprint, locate, read_json, write_json
from beamfactory.study import Study, vary

STORED = Path(__file__).parent / "stored"
ORPHANED = (
    "Stored work is no longer found by its name. Was a setting added, renamed or given another default?"
)


@pytest.fixture(autouse=True)
def _among_copies_and_without_ray(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("beamfactory.work.ray_session", lambda _: pytest.fail(ORPHANED))


def only_store():
    (store,) = Path("dataset/datasets").iterdir()
    return store


def test_the_dataset_is_found_by_its_study_and_read_whole():
    beamfactory.simulate("dataset.yaml", "dataset")
    dataset, plain = beamfactory.ScanDataset("dataset"), zarr.open_group(only_store(), mode="r")
    assert (len(dataset), dataset.arrays) == (4, ("rf", "echogenicity", "targets", "conditions", "dead"))
    assert dataset.conditions == ["phantom", "dead_elements", "channel_snr"]
    for name in dataset.arrays:
        np.testing.assert_array_equal([row[name].numpy() for row in dataset], plain[name][:])
    z = np.linspace(4.5e-3, 7.5e-3, 151)
    for number in (0, 2):
        x, depth = dataset[number]["targets"][0, :2].tolist()
        column = beamzoo.load("das")(dataset.scan(number), [x], z).envelope[:, 0]
        assert z[column.argmax()] == pytest.approx(depth, abs=0.1e-3)


@pytest.mark.parametrize(("folder", "stores"), [("dataset", 1), ("run", 6)])
def test_every_store_is_sound_and_could_be_mended(folder, stores):
    verdicts = beamfactory.verify(folder)
    assert [verdict.sound for verdict in verdicts] == [True] * stores
    for verdict in verdicts:
        assert verdict.store.path.stem == verdict.store.recipe.name, ORPHANED
    assert "finished" in CliRunner().invoke(main, ["status", folder]).output


def test_the_run_gives_its_results_and_model_again_without_any_work():
    beamfactory.run("run.yaml", "run")
    stored, again = (pd.read_csv(folder / "run/results.csv") for folder in (STORED, Path()))
    pd.testing.assert_frame_equal(again[stored.columns], stored)
    weights = Path("run/hub/stft-dnn.stored/model.safetensors")
    assert weights.read_bytes() == (STORED / weights).read_bytes()
    assert len([*Path("run/status").iterdir()]) == 1, ORPHANED


def test_the_runs_model_images_the_stored_cyst_as_its_config_says():
    study, model = beamfactory.load_study("run.yaml"), beamzoo.load("run/hub/stft-dnn.stored")
    assert beamfactory.load_study("run/hub/stft-dnn.stored/study.yaml") == study
    cyst = Outcome(study, RunFolder.at("run")).reporting[0]
    (ratio,) = (row.value for row in cyst.measure(model) if row.metric == "cr" and row.snr is None)
    assert ratio == pytest.approx(model.config.scores["CR, no noise (dB)"], abs=0.05)


@pytest.mark.parametrize(
    ("family", "data", "names"),
    [
        ("stft-dnn", {"depths": [0.01, 0.03]}, "1128a1f046d2"),
        ("patch-unet", {"depths": [0.01, 0.03]}, "fb450a1399d8"),
        ("declutter", {}, "ac0c5b755576"),
    ],
)
def test_the_names_of_each_familys_trials_and_exams_stay(family, data, names):
    """The stored run has one family and no scorecard."""
    values = {"scanner": {"probe": "L7-4", "wave": "plane"}, "selection": {"depths": [0.02]}}
    training = {"max_steps": 10}
    study = Study.parse(values | {"family": family, "tag": "a", "data": data, "training": training}, "test")
    sittings = Outcome(study, RunFolder.at("run")).reporting
    assert fingerprint(study.trials()[0].name, sorted(each.key for each in sittings)) == names, ORPHANED


def test_a_setting_added_as_the_manual_says_renames_only_the_trials_that_use_it():
    class Later(StftTraining):
        momentum: float = Field(default=0.0, exclude_if=lambda value: value == 0.0)

    trial = beamfactory.load_study("run.yaml").trials()[0]
    later = replace(trial, training=Later(**trial.training.model_dump()))
    assert later.name == trial.name != vary(later, {"momentum": 0.9}, "grid").name


@pytest.mark.parametrize(
    ("version", "message"),
    [(2, "format 2, but this release reads up to 1. Upgrade"), ("x", "no format_version")],
)
@pytest.mark.parametrize("newer", ["run folder", "dataset"])
def test_a_newer_format_is_refused_and_left_as_it_is(newer, version, message):
    path = locate("dataset/run.json" if newer == "run folder" else only_store() / "zarr.json")
    stored = read_json(path)
    stored.get("attributes", stored)["format_version"] = version
    write_json(path, stored)
    others = (
        ["status dataset"]
        if newer == "run folder"
        else ["verify dataset", f"publish {only_store()} --to hub"]
    )
    for line in ["simulate dataset.yaml --out dataset", "export dataset 0 -o a.uff", *others]:
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert (result.exit_code, message in result.output) == (1, True), line
    assert read_json(path) == stored
