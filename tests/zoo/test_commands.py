"""The `beamzoo` command."""

import csv
import errno
import shlex
import shutil
import subprocess
import sys

import click
import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

import beamzoo
from beamzoo.cli import main
from beamzoo.cli.errors import PlainErrorGroup
from beamzoo.metrics import Disc, Ring, contrast, point_spread
from beamzoo.models import save_model
from beamzoo.readers.reading import SAMPLE
from tiny_family import tiny_family, tiny_model, write_tiny  # noqa: F401

pytestmark = pytest.mark.usefixtures("tiny_family")

GRID = "-x -3:13:0.1 -z 14:37:0.1"
CYST = "--lesion 'disc 5,29,3' --background 'ring 5,29,5,7'"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def models(tmp_path):
    """Built-in models: one for the whole sample, and one for a single transmit of it."""
    scan = beamzoo.sample()
    for name, part in {"tiny.five": scan, "tiny.one": scan.select([2])}.items():
        write_tiny(tmp_path / "cards" / name, name=name, acquisition=part.acquisition)


def run(line, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return " ".join(result.output.split())


def test_help_imports_nothing_heavy():
    code = "import sys, beamzoo.cli; beamzoo.cli.main(['-h'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "compare" in output
    assert not {"numpy", "pydantic", "rich"} & set(output)


def test_classical_imaging_leaves_torch_out():
    code = "import sys, beamzoo.cli; beamzoo.cli.main(standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "image", "sample", "-o", "a.npz"], text=True
    )
    assert "numba" in output.split()
    assert not {"torch", "ray", "zarr"} & set(output.split())


def test_the_sample_is_small_and_shows_its_targets():
    scan = beamzoo.sample()
    assert SAMPLE.stat().st_size < 600_000
    assert (scan.acquisition.probe.name, scan.acquisition.transmits[2].angle) == ("L7-4", 0)
    image = beamzoo.load("das")(scan)
    point = point_spread(image, Disc(10e-3, 19e-3, 2e-3))
    assert (point.x, point.z) == pytest.approx((10e-3, 19e-3), abs=0.05e-3)
    assert contrast(image, Disc(5e-3, 29e-3, 3e-3), Ring(5e-3, 29e-3, 5e-3, 7e-3)).cr > 15


def test_image_does_what_python_does():
    run(
        f"image sample -m 'das f_number=2 band=4e6,6e6' --transmits 0,2:5:2 --c 1500 {GRID} -o a.npz -o a.png"
    )
    saved = np.load("a.npz")
    np.testing.assert_allclose(saved["x"], np.linspace(-3e-3, 13e-3, 161), atol=1e-12)
    scan = beamzoo.read(SAMPLE, c=1500).select([0, 2, 4])
    expected = beamzoo.load("das", f_number=2, band=(4e6, 6e6))(scan, saved["x"], saved["z"])
    np.testing.assert_array_equal(saved["iq"], expected.iq)
    assert np.std(PIL.Image.open("a.png").convert("L")) > 30


def test_compare_tabulates_each_beamformer_and_names_the_cnr(tmp_path):
    output = run(f"compare sample -m das -m gcf {GRID} {CYST} --point 10,19 --cnr picmus -o a.png -o a.csv")
    das, gcf, point, _ = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    image = beamzoo.load("gcf")(
        beamzoo.sample(), np.linspace(-3e-3, 13e-3, 161), np.linspace(14e-3, 37e-3, 231)
    )
    expected = contrast(image, Disc(5e-3, 29e-3, 3e-3), Ring(5e-3, 29e-3, 5e-3, 7e-3), "picmus")
    assert (das["beamformer"], gcf["beamformer"]) == ("das", "gcf")
    assert float(gcf["CNR (PICMUS, dB)"]) == pytest.approx(expected.cnr, abs=0.05)
    assert float(point["z (mm)"]) == pytest.approx(19, abs=0.05)
    assert "CNR (PICMUS, dB)" in output
    assert f"{gcf['CR (dB)']} {gcf['CNR (PICMUS, dB)']}" in output


def test_frames_of_a_described_array_become_an_animation(tmp_path):
    np.save("my rf.npy", np.multiply.outer([1.0, 0.5, 0.2, 0.1], beamzoo.sample().rf[2]))
    (tmp_path / "a.yaml").write_text(
        "axes: frame element sample\nprobe: l7-4\nfs: 20.832 MHz\nc: 1540\nangles: 0"
    )
    line = f"image 'my rf.npy' --description a.yaml --frames 1: {GRID} -o a.gif"
    assert "Please give fc" in run(line, exit_code=1)
    run(f"{line} --fc 5.208MHz --t0 6us")
    assert PIL.Image.open("a.gif").n_frames == 3


@pytest.mark.usefixtures("models")
def test_list_info_and_pull(tmp_path):
    assert "tiny.five L7-4 plane" in run("list")
    assert "das, gcf, mvdr, fdmas" in run("list")
    about = run("info sample")
    assert "L7-4, linear, 128 elements" in about
    assert "transmits 5 plane angles -8 to 8 degrees" in about
    assert about.endswith("models that fit tiny.five")
    assert run("info sample --transmits 2").endswith("models that fit tiny.one")
    assert "licence mit" in run("info tiny.one")
    assert "option m0 3" in run("info gcf")
    assert run("pull tiny.one") == str(tmp_path / "cards" / "tiny.one")


@pytest.mark.usefixtures("models")
def test_a_model_refuses_another_acquisition_unless_forced(tmp_path):
    assert "Models that fit: tiny.five" in run("image sample -m tiny.one -o a.npz", exit_code=1)
    assert not (tmp_path / "a.npz").exists()
    assert "tiny.one (unvalidated)" in run(f"image sample -m tiny.one --force {GRID} {CYST} -o a.npz")
    assert not np.load("a.npz")["validated"]


@pytest.mark.usefixtures("models")
def test_compare_keeps_to_the_depths_of_its_models():
    assert run("compare sample -m das -m tiny --point 10,19").count(" 19.0") == 2
    assert "holds 0 pixels" in run("compare sample -m das -m tiny --point -6,34", exit_code=1)


def test_convert_keeps_the_chosen_transmits():
    run("convert sample --transmits 1,2 -o a.uff")
    np.testing.assert_array_equal(beamzoo.read("a.uff").rf, beamzoo.sample().rf[1:3])


def test_names_are_printed_as_they_are():
    shutil.copy(SAMPLE, "[bold]:smile:.npz")
    assert "[bold]:smile:.npz" in run("info [bold]:smile:.npz")


def test_the_scan_is_never_overwritten(tmp_path):
    shutil.copy(SAMPLE, "scan.npz")
    assert "is the scan itself" in run(f"image scan.npz -o {tmp_path}/scan.npz", exit_code=1)
    assert (tmp_path / "scan.npz").read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-m dsa", "Did you mean 'das'"),
        ("-m 'das fnumber=1'", "Did you mean 'f_number'"),
        ("--fc 5.2", "Did you mean '5.2 MHz'"),
        ("--transmits 5", "no transmit 5"),
        ("--transmits 0-2", "such as 3 or 0,3,6"),
        ("--frames 4:", "selects nothing"),
        ("-x 10", "START:STOP"),
        ("-z 30:10", "beyond START"),
        ("-x 1,5:10", "decimal point"),
        ("-x 0:10:1e-9", "the limit is"),
        ("-z 0.005:0.04", "in millimetres"),
        ("-o a.bmp", "Unknown file type"),
        ("-o a.csv", "would be empty"),
        ("--lesion 'disc 0,20,2'", "one --background for each"),
        (f"{CYST} --cnr mine", "luchies"),
    ],
)
def test_mistakes_get_one_message_and_write_nothing(tmp_path, options, message):
    assert message in run(f"image sample -o a.png {options}", exit_code=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("failure", "exit_code", "message"),
    [
        (
            OSError(errno.ENOSPC, "No space left on device", "out.png"),
            1,
            "Error: out.png: No space left on device",
        ),
        (beamzoo.BeamzooError("Wrong."), 1, "Error: Wrong."),
        (MemoryError(), 1, "Error: Out of memory."),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_failures_take_one_line(failure, exit_code, message):
    def fail():
        raise failure

    result = CliRunner().invoke(PlainErrorGroup(commands=[click.Command("go", callback=fail)]), ["go"])
    assert (result.exit_code, result.stderr.strip()) == (exit_code, message)


def test_a_disk_that_fills_leaves_the_old_file(tmp_path):
    (tmp_path / "a.uff").write_text("old")
    code = (
        "import resource as r, beamzoo.cli; r.setrlimit(r.RLIMIT_FSIZE, (10**6, 10**6)); beamzoo.cli.main()"
    )
    line = [sys.executable, "-c", code, "convert", "sample", "-o", "a.uff"]
    result = subprocess.run(line, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: Could not write a.uff: File too large.\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_list_gives_gains_over_das_and_none_for_a_model_without_them(tmp_path):
    scores = {"mean CNR (Luchies, dB)": -8.5, "DAS's mean CNR (Luchies, dB)": -11.25, "CR, no noise (dB)": 20}
    save_model(tiny_model(), tmp_path / "cards" / "tiny.l7-4", scores=scores)
    assert "0.00 MB +2.8 dB Gains are over DAS" in run("list")
