"""The shipped declutter.base, on scans that it never trained on."""

from dataclasses import replace

import numpy as np
import pytest

import beamzoo
from beamfactory.datasets.scenes import recording
from beamfactory.phantoms import resolution_cell, speckle
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.scorecard.darkness import false_dark_without_truth
from beamfactory.simulation import Pulse, simulate_scan
from beamzoo.metrics import Box, Disc, Ring, contrast, point_spread
from point_echoes import around

GE = "verasonics_ge9ld/ContrastTarget_7A24R.mat"


@pytest.fixture(scope="module")
def model():
    return beamzoo.load("declutter.base")


def test_it_empties_the_samples_cyst_and_leaves_its_tissue(model):
    scan, cyst = beamzoo.sample().select(transmits=[2]), (5e-3, 29e-3)
    tissue = Ring(*cyst, 5e-3, 7e-3)
    das, own = (each(scan, **around(cyst, 7e-3, 0.1e-3)) for each in (beamzoo.load("das"), model))
    assert contrast(own, Disc(*cyst, 3e-3), tissue).cr > contrast(das, Disc(*cyst, 3e-3), tissue).cr + 6
    assert tissue.values(own).mean() > 0.9 * tissue.values(das).mean()
    assert model.config.weights_bytes < 2e6


@pytest.mark.parametrize("cyst", [(-2.2e-3, 14.9e-3), (-2.7e-3, 42.7e-3)])
def test_one_measured_plane_wave_gets_over_half_way_to_seven(test_data, model, cyst):
    seven, das = beamzoo.read(test_data / "scans" / GE), beamzoo.load("das")
    one = seven.select(transmits=[3])
    own, single, compounded = (
        contrast(each(scan, **around(cyst, 4e-3, 0.05e-3)), Disc(*cyst, 1.3e-3), Ring(*cyst, 2.5e-3, 3.8e-3))
        for each, scan in ((model, one), (das, one), (das, seven))
    )
    for metric in ("cr", "cnr", "gcnr"):
        assert getattr(own, metric) > (getattr(single, metric) + getattr(compounded, metric)) / 2
    assert own.speckle_snr == pytest.approx(single.speckle_snr, rel=0.1)


@pytest.mark.parametrize(
    ("file", "parameters", "wire"),
    [(GE, {}, (-11.8e-3, 37.62e-3)), ("garcia_l74/RFdata1.mat", {"fc": 5e6}, (1.93e-3, 42.24e-3))],
)
def test_a_measured_wire_narrows_in_place_and_casts_no_shadow(test_data, model, file, parameters, wire):
    scan = beamzoo.read(test_data / "scans" / file, **parameters).select(transmits=[3])
    das, own = (each(scan, **around(wire, 6.5e-3, 0.04e-3)) for each in (beamzoo.load("das"), model))
    before, after = (point_spread(image, Disc(*wire, 1e-3)) for image in (das, own))
    assert after.lateral <= 0.8 * before.lateral
    assert np.hypot(after.x - before.x, after.z - before.z) < 0.1e-3
    assert false_dark_without_truth(own, das, Disc(*wire, 6e-3)) <= 1


@pytest.mark.parametrize("centre", [0.7, 1.15, 1.3, 1.5])
def test_tissue_stays_when_the_echoes_are_not_centred_on_the_stated_fc(centre):
    settings = ScannerSettings(probe="L7-4", wave="plane")
    acquisition, samples = recording(settings, Box(-8e-3, 8e-3, 15e-3, 35e-3))
    scanner = replace(settings.simulator(acquisition), pulse=Pulse.gaussian(centre * acquisition.fc, 0.8))
    tissue, cell = Box(-16e-3, 16e-3, 12e-3, 38e-3), resolution_cell(scanner, 25e-3, 1.5)
    scan = simulate_scan(scanner, speckle().scatterers(tissue, 4, cell, np.random.default_rng(1), 0), samples)
    gain = beamzoo.load("declutter.base", output="gain")(scan, **around((0, 25e-3), 5e-3, 0.2e-3)).envelope
    assert gain.mean() > 0.88
    assert np.percentile(gain, 2) > 0.7
