import math
import shlex
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import beamzoo
from beamfactory import load_study
from beamfactory.cli import init, main
from beamfactory.drafting.scanner import lacking
from beamfactory.drafting.study import draft_study
from beamzoo import Probe, Transmit
from beamzoo.errors import InputError
from point_echoes import acquire, noise_scan, walking

GARCIA = "scans/garcia_l74/RFdata1.mat"
REAL_SCANS = {
    GARCIA: {"fc": "5 MHz"},
    "scans/must_disk/PWI_disk.mat": {},
    "scans/verasonics_ge9ld/ContrastTarget_7A24R.mat": {},
    "scans/verasonics_ge9ld/ge9ld_3pw.uff": {},
    "scans/verasonics_ge9ld/ge9ld_3pw_zea.hdf5": {},
    "scans/fieldii_focused/lines_083_122.npz": {
        "axes": "line element sample",
        "focus": "tx_focus",
        "delayed": "true",
        "clock": "centre",
    },
    "scans/pybf/rf_dataset.hdf5": {
        "variable": "data/rf_data/frame_*/shot_*",
        "axes": "frame transmit element sample",
        "pitch": "0.23 mm",
        "fs": "20 MHz",
        "fc": "5.2083 MHz",
        "c": "1540",
        "angles": "data/tx_mode/PW_3_12",
        "t0": "-3.6625 us",
        "clock": "centre",
    },
}


def subaperture(probe, first, count, **wave):
    probe = Probe.named(probe)
    weights = np.isin(np.arange(probe.elements), range(first, first + count)) * 1.0
    x, z, tilt = map(float, probe.surface(first + (count - 1) / 2))
    return Transmit(tilt, origin=(x, z), apodization=weights, **wave)


# The study must give back these transmits one for one.
EXACT = {
    "tapered plane": ("L7-4", [Transmit(a, apodization=np.kaiser(128, 3)) for a in (-0.2, 0, 0.2)]),
    "plane on part of the array": ("GE 9L-D", [subaperture("GE 9L-D", first, 128) for first in (0, 64)]),
    "convex diverging": ("C5-2", [Transmit(a, -49.57e-3) for a in (-0.1, 0, 0.1)]),
    "phased diverging": ("P4-2", [Transmit(a, -10e-3 / math.cos(a)) for a in (-0.5, 0, 0.5)]),
    "walking diverging": ("C5-2", [subaperture("C5-2", k, 21, focus=-5e-3) for k in (0, 50, 107)]),
    "single elements": ("L7-4", [subaperture("L7-4", k, 1, focus=-3e-6) for k in range(0, 128, 16)]),
    "phased sweep": ("P4-2", [Transmit(a, 80e-3) for a in np.linspace(-0.7, 0.7, 96)]),
}
EQUIVALENT = {
    "linear walking": ("L7-4", walking("L7-4", np.arange(20, 108, 0.5), 30e-3, width=32, receive=64)),
    "convex walking": ("C5-2", walking("C5-2", range(128), 70e-3)),
    "one line": ("L7-4", walking("L7-4", [64], 30e-3)),
    "steered walking": ("L7-4", [replace(t, angle=0.25) for t in walking("L7-4", range(128), 25e-3)]),
    "two focal zones": ("L7-4", [t for f in (20e-3, 45e-3) for t in walking("L7-4", range(128), f)]),
    "narrow sweep": ("P4-2", [Transmit(a, 80e-3) for a in np.linspace(0.1, 0.2, 9)]),
    "half listens": ("GE 9L-D", [Transmit(receive=np.arange(32, 160))]),
}


def run_init(*arguments, **options):
    return CliRunner().invoke(main, ["init", *map(str, arguments)], catch_exceptions=False, **options)


def drafted(probe, transmits, samples=2000):
    scan = noise_scan(acquire(probe, transmits), samples)
    return scan.acquisition, draft_study(scan, lacking(scan.acquisition))[1]


def mismatches(study, acquisition):
    return study.trials()[0].family().valid_for((0.0, 0.1)).mismatches(acquisition)


@pytest.mark.parametrize("file", REAL_SCANS)
def test_the_study_for_each_real_scan_accepts_it(test_data, tmp_path, file):
    options = [f"--{name}={value}" for name, value in REAL_SCANS[file].items()]
    assert run_init(tmp_path / "s.yaml", "--like", test_data / file, *options).exit_code == 0
    study, scan = load_study(tmp_path / "s.yaml"), beamzoo.read(test_data / file, **REAL_SCANS[file])
    assert mismatches(study, scan.acquisition) == []
    first, last = (scan.acquisition.t0[0] + np.array([0, scan.samples]) / scan.acquisition.fs) * 1540 / 2
    assert all(first < depth < last for depth in (*study.selection.depths, *study.selection.other_depths))


@pytest.mark.parametrize("name", EXACT)
def test_the_study_fires_as_the_scan_did(name):
    own, study = drafted(*EXACT[name])
    simulated = study.scanner.acquisition()
    for original, copy in zip(own.transmits, simulated.transmits, strict=True):
        np.testing.assert_allclose(
            copy.delays(simulated.probe, 1540), original.delays(own.probe, 1540), atol=1e-9
        )
        np.testing.assert_allclose(copy.weights(own.probe), original.weights(own.probe), atol=0.01)


@pytest.mark.parametrize("name", EQUIVALENT)
def test_the_study_accepts_other_sequences_and_no_other_wave(name):
    own, study = drafted(*EQUIVALENT[name])
    assert mismatches(study, own) == []
    assert mismatches(study, replace(own, transmits=(Transmit(0, -0.02),), t0=0.0))


def test_a_shallow_record_gets_a_cyst_that_fits_it():
    _, study = drafted("L7-4", [Transmit()], samples=330)  # 12 mm
    selection = study.selection
    assert max(selection.depths) + selection.cyst_diameter <= 12.5e-3


def test_scatterers_beside_a_plane_wave_leave_the_examples_finite():
    _, study = drafted("L7-4", [Transmit()])
    wide = {"dataset": 1, "depths": (0.07, 0.07), "sector": 1.0, "off_centre": 1.0}
    examples = study.data.model_copy(update=wide).simulate(
        study.scanner, range(2000), np.random.default_rng(0)
    )
    assert np.isfinite(examples["input"]).all()
    assert np.isfinite(examples["target"]).all()


def test_mixed_waves_need_a_choice():
    with pytest.raises(InputError, match=r"mixes focused and plane .* --transmits"):
        drafted("L7-4", [Transmit(), Transmit(0, 0.03)])


def test_a_subset_of_transmits_is_what_the_model_accepts(tmp_path):
    result = run_init(tmp_path / "s.yaml", "--like", "sample", "--transmits", "0,2,4")
    study, scan = load_study(tmp_path / "s.yaml"), beamzoo.sample()
    assert mismatches(study, scan.select([0, 2, 4]).acquisition) == []
    assert mismatches(study, scan.acquisition)
    assert shlex.split(result.output.splitlines()[-1])[:6] == [
        *("beamzoo", "image", "sample", "--transmits=0,2,4", "-m", f"runs/s/hub/{study.name}")
    ]


def test_a_terminal_is_asked_for_what_the_file_lacks_until_the_answer_is_good(
    test_data, tmp_path, monkeypatch
):
    monkeypatch.setattr(init, "_on_terminal", lambda: True)
    answers = ["5", "5 MHz", "", "6", "6 mm", "none", "60%"]
    result = run_init(tmp_path / "s.yaml", "--like", test_data / GARCIA, input="\n".join(answers) + "\n")
    scanner = load_study(tmp_path / "s.yaml").scanner
    assert (scanner.fc, scanner.echo_bandwidth) == (5e6, 0.6)
    assert (scanner.probe.width, scanner.probe.height, scanner.probe.elevation_focus) == (0.25e-3, 6e-3, None)
    assert "Did you mean '5 MHz'" in result.output
    assert "'--fc=5 MHz'" in result.output
    assert "assumed" not in (tmp_path / "s.yaml").read_text()


def test_without_a_terminal_options_are_needed_and_guesses_are_marked(test_data, tmp_path):
    file = tmp_path / "s.yaml"
    result = run_init(file, "--like", test_data / GARCIA)
    assert (result.exit_code, "--fc" in result.output, file.exists()) == (1, True, False)
    run_init(file, "--like", test_data / GARCIA, "--fc", "5e6", "--height", "5 mm")
    marked = [line.split(":")[0].strip() for line in file.read_text().splitlines() if "assumed" in line]
    assert marked == ["width", "elevation_focus", "echo_bandwidth"]
    assert load_study(file).scanner.probe.height == 5e-3


def test_plain_init_writes_a_valid_study_and_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_init().exit_code == 0
    assert load_study("study.yaml").scanner.probe.name == "L7-4"
    (tmp_path / "study.yaml").write_text("mine")
    result = run_init()
    assert (result.exit_code, "already exists" in result.output) == (1, True)
    assert (tmp_path / "study.yaml").read_text() == "mine"


def test_a_probes_name_stays_text():
    name = 'Sonde "é": #1\n  pitch: 1 mm'
    _, study = drafted(Probe.named("L7-4").model_dump() | {"name": name}, [Transmit()])
    assert (study.scanner.probe.name, study.scanner.probe.pitch) == (name.replace("\n", ""), 0.298e-3)
