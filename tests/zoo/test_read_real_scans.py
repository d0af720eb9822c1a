"""Third-party scans give the figures published with them: DAS, boxcar F/1.5, widths at -6 dB."""

import numpy as np
import pytest
from scipy.signal import hilbert

import beamzoo
from beamzoo.errors import InputError
from beamzoo.metrics import Disc, Ring, contrast, point_spread
from scan_files import asked_for

MM = 1e-3
WORKSPACE = "verasonics_ge9ld/ContrastTarget_7A24R.mat"
PYBF = """\
variable: data/rf_data/frame_*/shot_*
axes: [frame, transmit, element, sample]
pitch: trans_params/x_pitch
fs: data/f_sampling
fc: trans_params/f_central
c: 1540
angles: data/tx_mode/PW_3_12
t0: -3.6625 us
clock: centre
"""


@pytest.fixture(scope="module")
def scans(test_data):
    return test_data / "scans"


@pytest.fixture(scope="module")
def workspace(scans):
    return beamzoo.read(scans / WORKSPACE)


def image_around(scan, x, z, reach=1.5, step=0.03):
    offsets = np.arange(-reach, reach, step)
    return beamzoo.load("das")(scan, (x + offsets) * MM, (z + offsets) * MM)


def assert_point(scan, place, *widths):
    found = point_spread(image_around(scan, *place))
    assert (found.x / MM, found.z / MM) == pytest.approx(place, abs=0.1)
    assert (found.lateral / MM, found.axial / MM)[: len(widths)] == pytest.approx(widths, abs=0.03)


def test_the_workspace_describes_its_probe_and_waves(workspace):
    acquisition, probe = workspace.acquisition, workspace.acquisition.probe
    assert (probe.name, probe.elements, workspace.frames) == ("GE 9L-D", 192, 1)
    sizes = (probe.pitch, probe.width, probe.height, probe.elevation_focus)
    assert sizes == pytest.approx(np.array([0.23, 0.207, 6, 40]) * MM)
    assert acquisition.fc == pytest.approx(5.208e6, rel=1e-3)
    assert np.degrees([wave.angle for wave in acquisition.transmits]) == pytest.approx(
        range(-12, 13, 4), abs=1e-4
    )


@pytest.mark.parametrize(("transmits", "widths"), [([3], (0.75, 0.50)), (None, (0.62, 0.50))])
def test_verasonics_wire(workspace, transmits, widths):
    assert_point(workspace.select(transmits), (-11.80, 37.62), *widths)


@pytest.mark.parametrize(
    ("place", "transmits", "cr", "cnr", "gcnr"),
    [
        ((-2.2, 14.9), [3], 15.5, (2.8, 3.6), 0.86),
        ((-2.2, 14.9), None, 22.6, (4.1, 4.1), 0.97),
        ((-2.7, 42.7), [3], 14.7, (3.0, 3.4), 0.87),
        ((-2.7, 42.7), None, 21.9, (4.3, 4.3), 0.95),
    ],
)
def test_verasonics_cysts(workspace, place, transmits, cr, cnr, gcnr):
    image = image_around(workspace.select(transmits), *place, reach=4, step=0.06)
    x, z = np.array(place) * MM
    found = contrast(image, Disc(x, z, 1.3 * MM), Ring(x, z, 2.5 * MM, 3.8 * MM))
    assert found.cr == pytest.approx(cr, abs=0.5)
    assert cnr[0] - 0.2 <= found.cnr <= cnr[1] + 0.2
    assert found.gcnr == pytest.approx(gcnr, abs=0.02)


@pytest.mark.parametrize("name", ["ge9ld_3pw.uff", "ge9ld_3pw_zea.hdf5"])
def test_uff_and_zea_copies_match_the_workspace(scans, workspace, name):
    copy, original = beamzoo.read(scans / "verasonics_ge9ld" / name), workspace.select([0, 3, 6])
    np.testing.assert_array_equal(copy.rf, original.rf)
    assert copy.acquisition.t0 == pytest.approx(original.acquisition.t0, abs=10e-9)
    assert_point(copy, (-11.80, 37.62))


def test_garcia_wire_needs_only_fc(scans):
    path = scans / "garcia_l74/RFdata1.mat"
    assert asked_for(path) == {"fc"}
    scan = beamzoo.read(path, fc="5 MHz")
    assert_point(scan.select([3]), (1.93, 42.24), 0.70, 0.42)
    # Off the axis, the angles add up only if their sign and their clocks are right.
    singles = np.array([image_around(scan.select([index]), -8.0, 32.3).iq for index in range(7)])
    assert np.abs(singles.sum(axis=0)).max() > 0.95 * np.abs(singles).sum(axis=0).max()


def test_must_disc_from_band_pass_samples(scans):
    scan = beamzoo.read(scans / "must_disk/PWI_disk.mat")
    assert (scan.frames, scan.acquisition.c) == (32, 1480)
    image = image_around(scan.select(frames=range(0, 32, 2)), -1, 22.5, reach=14, step=0.2)
    mean = image.envelope.mean(axis=0)
    rows, columns = np.nonzero(mean > np.median(mean[50:90, 50:90]) / 2)
    assert (image.x[columns].mean() / MM, image.z[rows].mean() / MM) == pytest.approx((-1, 22.5), abs=0.5)
    assert 2 * np.sqrt(rows.size * 0.2**2 / np.pi) == pytest.approx(20, abs=1)


def test_pybf_point_through_a_description(scans, tmp_path):
    (tmp_path / "pybf.yaml").write_text(PYBF)
    scan = beamzoo.read(scans / "pybf/rf_dataset.hdf5", tmp_path / "pybf.yaml")
    assert_point(scan.select([1]), (0.0, 22.30), 0.58)
    assert_point(scan, (0.0, 22.30), 0.43)


def test_field_ii_lines_with_their_receive_delays_applied(scans):
    path = scans / "fieldii_focused/lines_083_122.npz"
    assert asked_for(path) == {"axes", "focus"}
    given = {"axes": "line, element, sample", "focus": "tx_focus", "clock": "centre"}
    assert asked_for(path, **given) == {"delayed"}
    image = beamzoo.load("das")(
        beamzoo.read(path, delayed=True, **given), np.arange(-4, 4, 0.05) * MM, np.arange(39, 73, 0.05) * MM
    )
    # The file's own channel sums show where each point appears: 0.5 to 0.7 mm deep, and up to 0.13 mm aside.
    stored = np.load(path)
    lines, angles = np.abs(hilbert(stored["delayed_rf"].sum(axis=1))), stored["angles"]
    ranges = (stored["t0"] + np.arange(lines.shape[1]) / stored["fs"]) * stored["c"] / 2
    for x, _, z in stored["targets"]:
        near = lines * (np.abs(ranges - z - 0.7 * MM) < 1.5 * MM) * (angles * x > 0)[:, np.newaxis]
        line, sample = np.unravel_index(near.argmax(), near.shape)
        bend, slope, _ = np.polyfit(angles[line - 1 : line + 2], lines[line - 1 : line + 2, sample], 2)
        angle = -slope / (2 * bend)
        found = point_spread(image, Disc(x, z + 0.7 * MM, 1.5 * MM))
        expected = ranges[sample] * np.array([np.sin(angle), np.cos(angle)])
        assert (found.x, found.z) == pytest.approx(expected, abs=0.06 * MM)
        assert (found.x, found.z) == pytest.approx((x, z + 0.7 * MM), abs=0.25 * MM)


def test_a_picmus_image_file_is_refused_as_what_it_is(scans):
    with pytest.raises(InputError, match="PICMUS file holds beamformed images, not plane-wave channel data"):
        beamzoo.read(scans / "picmus_image/DAS_2.hdf5")


@pytest.mark.parametrize(
    "name",
    [
        WORKSPACE,
        "verasonics_ge9ld/ge9ld_3pw.uff",
        "must_disk/PWI_disk.mat",
        "fieldii_focused/lines_083_122.npz",
    ],
)
@pytest.mark.parametrize("share", [0.001, 0.5, 0.9995])
def test_truncated_files_are_called_so(scans, tmp_path, name, share):
    content = (scans / name).read_bytes()
    path = tmp_path / name.split("/")[1]
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=f"{path.name} is truncated"):
        beamzoo.read(path)
