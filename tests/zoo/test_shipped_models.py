from pathlib import Path

import numpy as np
import pytest

import beamzoo
from beamfactory import load_study
from beamfactory.phantoms import resolution_cell, speckle
from beamfactory.simulation import simulate_scan
from beamfactory.study_file import shipped_studies
from beamzoo.families.stft_dnn import BandLimitedDas
from beamzoo.metrics import Box, Disc, Ring, contrast

CARDS = Path(__file__).parents[2] / "cards"


@pytest.mark.parametrize("folder", sorted(CARDS.iterdir()), ids=lambda folder: folder.name)
def test_a_shipped_model_comes_from_a_shipped_study(folder):
    ran = load_study(folder / "study.yaml")
    assert beamzoo.load(folder.name).name == ran.name == folder.name
    shipped = [load_study(name) for name in shipped_studies() if name != "phantom-scans"]
    assert ran in shipped


def test_the_cards_stay_small():
    assert sum(path.stat().st_size for path in CARDS.rglob("*")) < 40e6


@pytest.fixture(scope="module")
def phantom_images(test_data):
    scan = beamzoo.read(test_data / "scans/verasonics_ge9ld/ContrastTarget_7A24R.mat")
    x, z = np.arange(-20e-3, 2e-3, 1e-4), np.arange(36e-3, 47e-3, 7e-5)
    return [beamzoo.load(name)(scan, x, z) for name in ("das", "stft-dnn.ge9l-d")]


def test_the_ge_model_deepens_the_measured_cyst_and_keeps_its_cnr(phantom_images):
    regions = Disc(-2.7e-3, 42.7e-3, 1.3e-3), Ring(-2.7e-3, 42.7e-3, 2.5e-3, 3.8e-3)
    das, model = (contrast(image, *regions) for image in phantom_images)
    assert model.cr >= das.cr + 6
    assert model.cnr >= das.cnr - 0.5


def test_the_ge_model_paints_no_cyst_between_the_measured_wires(phantom_images):
    between, below = Box(-18.5e-3, -16e-3, 37.3e-3, 38.5e-3), Box(-19e-3, -15e-3, 40e-3, 42e-3)
    das, model = (contrast(image, between, below).cr for image in phantom_images)
    assert model < das + 6


def edge_speckle(model):
    """Speckle SNR and mean level, as shares of band-limited DAS's, on the 20 outermost lines of each side."""
    scanner = load_study("l7-4").scanner
    simulator = scanner.simulator(scanner.acquisition().select([*range(22), *range(106, 128)]))
    cell, rng = resolution_cell(simulator, 0.07), np.random.default_rng(0)
    tissue = speckle().scatterers(Box(-27e-3, 27e-3, 62e-3, 78e-3), 12, cell, rng, thickness=0)
    scan, z = simulate_scan(simulator, tissue, 2200), np.arange(65e-3, 75e-3, 1e-4)
    x = scanner.probe.x[[*range(20), *range(108, 128)]]
    own, linear = (beamformer(scan, x, z).envelope for beamformer in (model, BandLimitedDas(65)))
    return (own.mean() / own.std()) / (linear.mean() / linear.std()), own.mean() / linear.mean()


def test_the_l7_4_model_keeps_speckle_on_the_off_centre_beams_at_the_arrays_ends():
    snr, level = edge_speckle(beamzoo.load("stft-dnn.l7-4"))
    assert snr == pytest.approx(1, abs=0.1)
    assert level > 0.7
