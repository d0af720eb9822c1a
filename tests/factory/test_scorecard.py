"""The scorecard measures known truths, and catches beamformers that cheat."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import ndimage

import beamzoo
from beamfactory.cli import main
from beamfactory.run_folder import RunFolder
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.scorecard import bench as benches
from beamfactory.scoring.scorecard.bench import Bench
from beamfactory.scoring.scorecard.darkness import false_dark, false_dark_without_truth
from beamfactory.scoring.scorecard.figures import TRUTH_HEADINGS, failed_checks
from beamfactory.scoring.scorecard.sitting import take_scorecard
from beamfactory.scoring.selection import Selection
from beamfactory.scoring.summaries import summarise
from beamzoo.beamformer import Beamformer
from beamzoo.image import Image
from beamzoo.metrics import Box
from beamzoo.models import AcquisitionRange

PROBE = {"elements": 64, "pitch": 0.3e-3, "width": 0.27e-3, "height": 4e-3, "fc": 5e6}
BENCH = Bench(ScannerSettings(probe=PROBE, wave="plane", angles=(-0.1, 0.0, 0.1)), (18e-3,))


class Retouched(Beamformer):
    name = "retouched"

    def __init__(self, retouch):
        self.retouch = retouch

    def image_frame(self, scan, frame, x, z):
        return self.retouch(np.abs(beamzoo.load("das").image_frame(scan, frame, x, z)).astype(float))


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    return tmp_path_factory.mktemp("scans")


@pytest.fixture(scope="module")
def summary_of(scans):
    return lambda retouch: summarise(take_scorecard(Retouched(retouch), BENCH, RunFolder.at(scans)))


@pytest.fixture(scope="module")
def das(summary_of):
    return summary_of(lambda envelope: envelope)


def test_das_shows_the_truth_less_its_clutter(das):
    assert failed_checks(das, das) == []
    assert TRUTH_HEADINGS.keys() <= das.keys()
    for level in (-6, 6, 12):
        assert das[f"lesion_{level:+d}dB"] == pytest.approx(level, abs=1)
    assert -18 < das["lesion_-18dB"] < -13
    assert das["axial_slope"] == pytest.approx(1, abs=0.05)
    assert das["cyst_2mm_size"] == pytest.approx(2, abs=0.25)
    assert das["false_dark"] < 0.1
    for fault in ("aberration", "reverberation", "dead_elements", "clipping"):
        assert das[f"cnr_{fault}"] < das["cnr_no_fault"] - 0.2
    for fault in ("slow_sound", "fast_sound", "8_bits"):
        assert das[f"cnr_{fault}"] == pytest.approx(das["cnr_no_fault"], abs=1)


def test_das_squared_doubles_cr_and_fails(summary_of, das):
    squared = summary_of(np.square)
    assert squared["cr"] > 1.7 * das["cr"]
    assert squared["axial_slope"] == pytest.approx(2 * das["axial_slope"], abs=0.1)
    assert {"exaggerates lesions", "stretches gradients"} <= set(failed_checks(squared, das))


@pytest.mark.parametrize(
    ("floor", "check"),
    [
        (lambda envelope: 0.5 * np.median(envelope), "exaggerates lesions"),
        (lambda envelope: 0.03 * envelope.max(), "darkens tissue"),
    ],
)
def test_das_with_a_threshold_gains_cr_and_fails(summary_of, das, floor, check):
    cut = summary_of(lambda envelope: np.where(envelope > floor(envelope), envelope, 1e-3 * envelope))
    assert cut["cr"] > das["cr"]
    assert check in failed_checks(cut, das)


def test_smoothed_das_gains_cnr_and_fails(summary_of, das):
    smooth = summary_of(lambda envelope: ndimage.gaussian_filter(envelope, 2))
    assert smooth["cnr"] > das["cnr"]
    assert "smooths speckle" in failed_checks(smooth, das)


def test_false_dark_area_is_that_of_a_painted_hole():
    axis, everywhere = np.arange(200) * 1e-4, Box(0, 0.02, 0, 0.02)
    even = Image(np.ones((200, 200)), axis, axis)
    holed = replace(even, envelope=np.where(Box(0, 0.02, 0.005, 0.00995).mask(axis, axis), 0.0, 7.0))
    # The 1 mm mean stays above -10 dB within 0.2 mm of each edge of the 5 mm band.
    assert false_dark(holed, 7.0, everywhere) == pytest.approx(100 * 4.6 / 20, abs=0.6)
    assert false_dark_without_truth(holed, even, everywhere) == false_dark(holed, 7.0, everywhere)
    assert false_dark_without_truth(holed, holed, everywhere) == 0


def test_conditions_bring_only_the_exams_that_they_need():
    def exams(**selection):
        chosen = Selection(depths=BENCH.depths, **selection).condition_exams(BENCH.scanner)
        return [type(exam).__name__ for exam in chosen]

    assert exams(conditions={"cr": (20, None)}) == []
    assert exams(conditions={"false_dark": (None, 1)}, metric="cnr_clipping") == ["FaultExam", "DarknessExam"]
    assert {metric for exam in BENCH.truth_exams() for metric in exam.metrics} == TRUTH_HEADINGS.keys()


def test_a_bench_keeps_to_where_a_model_holds():
    plane = benches.BENCHES["plane"]
    assert plane.within(AcquisitionRange(depths=(0.02, 0.08))).depths == (0.03, 0.045)
    assert plane.within(AcquisitionRange(depths=(0.06, 0.08))) is None
    assert plane.within(AcquisitionRange(wave_kinds=("focused",))) is None


def test_the_command_prints_and_saves_the_scorecard(scans, das, tmp_path, monkeypatch):
    monkeypatch.setitem(benches.BENCHES, "plane", BENCH)
    saved = tmp_path / "figures.csv"
    result = CliRunner().invoke(main, ["score", "gcf m0=1", "--scans", str(scans), "-o", str(saved)])
    assert result.exit_code == 0, result.output
    assert "FAILS: exaggerates lesions" in result.output
    figures = pd.read_csv(saved).set_index(["beamformer", "metric"]).value
    assert figures["DAS"]["lesion_error"] == pytest.approx(das["lesion_error"], abs=1e-3)
    assert figures["gcf m0=1"]["lesion_error"] > 5


def test_the_command_names_the_benches(scans):
    result = CliRunner().invoke(main, ["score", "das", "--on", "plain", "--scans", str(scans)])
    assert result.exit_code == 1
    assert "plane" in result.output
