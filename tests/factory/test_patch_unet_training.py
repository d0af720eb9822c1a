"""The patch U-Net's examples, loss and fine-tuning, and the shipped model on unseen simulated scenes."""

import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import beamzoo
from beamfactory import load_study, phantoms
from beamfactory.datasets.scenes import recording
from beamfactory.families.patch_unet import MvdrImages, folder
from beamfactory.reporting.pages import study_yaml
from beamfactory.simulation import simulate_scan
from beamzoo import ChannelData
from beamzoo.errors import InputError
from beamzoo.families.patch_unet.lattice import ROW_STEP, lattice_lines
from beamzoo.metrics import Box
from point_echoes import acquire, point_scan
from small_study import trained

SHIPPED = load_study("patch-unet-l7-4")
VALUES = {
    "family": "patch-unet",
    "tag": "small",
    "scanner": {"probe": "L7-4", "wave": "plane"},
    "data": {"depths": ["15 mm", "21 mm"]},
    "training": {"examples": 4, "validation_examples": 1, "batch_size": 8, "max_steps": 40},
    "selection": {"depths": ["18 mm"]},
}


@pytest.fixture(scope="module")
def model():
    return beamzoo.load(SHIPPED.name)


def small(place, *overrides):
    (place / "study.yaml").write_text(json.dumps(VALUES))
    return load_study(place / "study.yaml", overrides)


def write_scans(place, count, probe="L7-4"):
    place.mkdir(exist_ok=True)
    acquisition = acquire(probe, [beamzoo.Transmit(0.1), beamzoo.Transmit()])
    for number in range(count):
        points = np.random.default_rng(number).uniform((-15e-3, 15e-3), (15e-3, 21e-3), (12, 2))
        beamzoo.write_uff(point_scan(acquisition, points, 800), place / f"patient {number}.uff")
    return place


def test_the_shipped_model_is_close_to_mvdr_on_unseen_scenes(model):
    scanner, figures = SHIPPED.scanner, {}
    for exam in SHIPPED.trials()[0].family().exams(scanner, SHIPPED.data):
        rng = np.random.default_rng(2027)
        rf = exam.scene.simulate(scanner, range(1), rng)["rf"][0]
        scan = ChannelData.from_array(rf, exam.scene.acquisition(scanner))
        figures |= {each.metric: each.value for each in exam.measure(model, scan, rng)}
    assert figures["ssim_gap_closed"] >= 0.5
    assert figures["worst_width_ratio"] <= 1.25
    assert figures["worst_cr_error"] <= 2
    assert figures["worst_speckle_snr_error"] <= 0.15


def test_patch_borders_do_not_show(model):
    view, rng = Box(-19e-3, 19e-3, 10e-3, 50e-3), np.random.default_rng(1)
    acquisition, samples = recording(SHIPPED.scanner, view)
    simulator = SHIPPED.scanner.simulator(acquisition)
    scatterers = phantoms.tissue(view, rng).scatterers(
        view, 5, phantoms.resolution_cell(simulator, 0.03, 1.5), rng, 0
    )
    scan = simulate_scan(simulator, scatterers, samples)
    # Starting both axes at a multiple of the stride, 28, puts the borders at the same places in each.
    x, z = lattice_lines(acquisition).x[28:477], ROW_STEP * acquisition.wavelength * np.arange(84, 337)
    picture = model(scan, x, z).decibels(60)
    for axis in (0, 1):
        steps = np.abs(np.diff(picture, axis=axis)).mean(1 - axis).reshape(-1, 28).mean(0)
        at_borders, elsewhere = steps[[27, 0, 1, 2, 3]], steps[4:27].mean()
        np.testing.assert_allclose(at_borders, elsewhere, rtol=0.1)


def test_the_stored_target_is_mvdr_on_the_scale_of_the_stored_das(tmp_path):
    # 40 rows just fill these depths, which leaves no room for a random start.
    study = small(
        tmp_path, f"data.folder={write_scans(tmp_path / 'scans', 2)}", "data.depths=[15 mm, 20.768 mm]"
    )
    row = study.trials()[0].recipe("train").simulate(0)
    das, target = np.hypot(*row["channels"][0, [3, 10]].astype(float)), row["target"][0].astype(float)
    scan = beamzoo.read(folder.files_of(study.data.folder, "train")[0]).select([1])
    x, z = lattice_lines(scan.acquisition).x, 15e-3 + ROW_STEP * scan.acquisition.wavelength * np.arange(40)
    expected = [beamzoo.load(name)(scan, x, z).envelope.T for name in ("das", "mvdr")]
    gain = das.max() / expected[0].max()
    for stored, image in zip((das, target), expected, strict=True):
        assert np.linalg.norm(stored - gain * image) < 0.02 * np.linalg.norm(stored)


def test_training_from_scratch_lowers_the_loss(tmp_path):
    trial = small(
        tmp_path, "training.widths=[8, 8]", "training.learning_rate=0.01", "training.max_steps=100"
    ).trials()[0]
    run, family = trained(trial, tmp_path / "run"), trial.family()
    rows = {
        name: torch.from_numpy(a) for name, a in run.store(trial.recipe("validation")).read_shard(0).items()
    }
    network, losses = family.initial_network(), []
    for weights in (network.state_dict(), safetensors.torch.load(run.weights(trial).read_bytes())):
        network.load_state_dict(weights)
        torch.manual_seed(0)
        losses.append(np.mean([family.loss(network, batch).item() for batch in family.batches(rows, True)]))
    assert losses[1] < 0.6 * losses[0]


def test_silent_patches_give_a_finite_gradient(model):
    family = SHIPPED.trials()[0].family()
    network = family.initial_network()
    network.load_state_dict(model.network.state_dict())
    family.loss(
        network, {"channels": torch.zeros(2, 16, 32, 32), "target": torch.zeros(2, 32, 32)}
    ).backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_fine_tuning_on_a_folder_starts_from_the_stored_weights(tmp_path):
    scans = f"data.folder={write_scans(tmp_path / 'scans', 5)}"
    start = shutil.copytree(beamzoo.pull(SHIPPED.name), tmp_path / "start")
    settings = (scans, "training.max_steps=5", "training.learning_rate=1e-4")
    fresh, tuned = (small(tmp_path, *settings, *more) for more in ([], [f"training.start_from={start}"]))
    scratch_loss, tuned_loss = (
        trained(trial, tmp_path / "run").history(trial).validation_loss
        for trial in (fresh.trials()[0], tuned.trials()[0])
    )
    assert tuned_loss < 0.4 * scratch_loss

    (tmp_path / "published.yaml").write_text(published := study_yaml(tuned))
    assert str(tmp_path) not in published
    assert "patient" not in published
    with pytest.raises(InputError, match=r"data\.folder"):
        load_study(tmp_path / "published.yaml")
    with pytest.raises(InputError, match=r"training\.start_from"):
        load_study(tmp_path / "published.yaml", [scans])


def test_a_fifth_of_the_files_is_held_out_and_other_files_make_another_dataset(tmp_path):
    scans = tmp_path / "scans"
    (scans / "day 2").mkdir(parents=True)
    for number in range(10):
        (scans / f"{number}.MAT").write_text(str(number))
    for name in ("notes.txt", "._0.mat"):
        (scans / name).write_text(name)
    shutil.copy(scans / "3.MAT", scans / "day 2" / "copy.mat")
    train, validation = (
        [file.read_text() for file in folder.files_of(str(scans), split)] for split in ("train", "validation")
    )
    assert (sorted(train + validation), len(validation)) == (list("0123456789"), 2)

    before = MvdrImages(folder=scans)
    (scans / "0.MAT").write_text("edited")
    assert MvdrImages(folder=scans).contents != before.contents


def test_a_scan_from_another_probe_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"patient \d\.uff does not fit.*number of elements"):
        small(tmp_path, f"data.folder={write_scans(tmp_path / 'scans', 2, 'GE 9L-D')}")


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["scanner.wave=focused", "scanner.focus=20 mm"], "needs plane or diverging waves"),
        (["training.patch_size=64"], "patch_size exceeds"),
        (["data.folder=no-such-folder"], "is not a folder"),
        ([f"training.start_from={SHIPPED.name}", "training.widths=[8]"], r"set training\.widths to"),
    ],
)
def test_mistakes_are_named_before_any_work(tmp_path, overrides, cause):
    with pytest.raises(InputError, match=cause):
        small(tmp_path, *overrides)
