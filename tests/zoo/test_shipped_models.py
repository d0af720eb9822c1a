from pathlib import Path

import numpy as np
import pytest

import beamzoo
from beamfactory import load_study
from beamzoo.metrics import Box, Disc, Ring, contrast

CARDS = Path(__file__).parents[2] / "cards"


@pytest.mark.parametrize("folder", sorted(CARDS.iterdir()), ids=lambda folder: folder.name)
def test_a_shipped_model_comes_from_a_shipped_study(folder):
    from beamfactory.study_file import shipped_studies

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
