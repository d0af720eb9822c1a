import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import beamzoo
from beamfactory.datasets.recipe import Recipe
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.power_law import fit_power_law
from beamfactory.scoring.selection import Selection
from beamfactory.scoring.sittings import as_table
from beamfactory.scoring.summaries import blur, summarise
from beamzoo.beamformer import Beamformer
from beamzoo.families.stft_dnn import BandLimitedDas

SCANNER = ScannerSettings(probe="L7-4", wave="focused", focus=0.07, active_elements=65)
SELECTION = Selection(depths=(0.07,), cysts=1, scatterers_per_cell=10, channel_snr=(10, -10))


class Smoothed(Beamformer):
    name = "smoothed"

    def image_frame(self, scan, frame, x, z):
        return gaussian_filter(BandLimitedDas(65)(scan, x, z).envelope, 0.25e-3 / (z[1] - z[0]))


@pytest.fixture(scope="module")
def measure():
    scans = {}
    for exam in SELECTION.choosing_exams():
        rf = Recipe(scanner=SCANNER, examples=exam.scene, split="selection", seed=0).simulate(0)["rf"][0]
        scans[exam] = beamzoo.ChannelData.from_array(rf, exam.scene.acquisition(SCANNER))
    return lambda beamformer: as_table(
        [
            row
            for exam, scan in scans.items()
            for row in exam.measure(beamformer, scan, np.random.default_rng(0))
        ]
    )


def test_das_scores_about_what_the_paper_reports(measure):
    table = measure(beamzoo.load("das", channels=65))
    summary, cnr = summarise(table), table[table.metric == "cnr"].set_index("snr").value
    assert summary["cr"] == pytest.approx(24.2, abs=3.5)
    assert cnr[10] == pytest.approx(5.0, abs=0.9)
    assert cnr[-10] < cnr[10] - 2.5
    assert summary["speckle_snr"] == pytest.approx(1.91, abs=0.2)


def test_keeping_three_of_eight_bins_raises_channel_snr_by_about_4_db(measure):
    table = measure(BandLimitedDas(65))
    rows = table[table.metric == "channel_snr"]
    np.testing.assert_allclose(rows.value - rows.snr, 10 * np.log10(8 / 3), atol=2)


def test_smoothing_raises_cnr_and_is_caught_as_blur(measure):
    reference, smoothed = measure(BandLimitedDas(65)), measure(Smoothed())
    assert summarise(smoothed)["cnr"] > summarise(reference)["cnr"] + 1
    for table, unmet in ((smoothed, ["blur"]), (reference, [])):
        assert SELECTION.unmet_conditions(summarise(table) | {"blur": blur(table, reference)}) == unmet


def test_a_width_that_cannot_be_measured_counts_as_blur(measure):
    reference = measure(BandLimitedDas(65))
    spread_out = reference.assign(value=reference.value.where(reference.metric != "lateral_width"))
    assert blur(spread_out, reference) == np.inf


def test_the_power_law_is_found_between_the_two_plateaus():
    sizes = np.repeat([10, 100, 1000, 10_000, 100_000, 1_000_000], 5)
    noise = np.random.default_rng(0).lognormal(0, 0.02, sizes.size)
    law = fit_power_law(sizes, 3 * np.clip(sizes, 100, 100_000) ** -0.4 * noise)
    assert law.sizes == (100, 100_000)
    assert law.interval[0] < 0.4 < law.interval[1] < law.interval[0] + 0.02
    assert law.factor == pytest.approx(3, rel=0.1)
    assert fit_power_law(sizes, np.log(sizes)) is None
