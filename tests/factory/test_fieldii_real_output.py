"""Real Field II output, reproduced by porting the scripts that made it. Nothing is fitted."""

import numpy as np
import pytest
from scipy.io import loadmat

from beamfactory import fieldii as f2
from reference_simulator import correlation


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "gpu" else "cpu"


def hanning(count):
    """MATLAB's window, which has no zeros at its ends."""
    return np.hanning(count + 2)[1:-1]


def on_same_samples(ours, our_start, theirs, their_start, fs):
    """Both signals over the union of their times."""
    offset = (our_start - their_start) * fs
    assert offset == pytest.approx(round(offset), abs=1e-6)
    starts = max(round(offset), 0), max(-round(offset), 0)
    both = np.zeros((2, max(starts[0] + len(ours), starts[1] + len(theirs)), *theirs.shape[1:]))
    for row, start, signal in zip(both, starts, (ours, theirs), strict=True):
        row[start : start + len(signal)] = signal
    return both


def assert_matches(ours, theirs, least_correlation):
    match, gain = correlation(ours, theirs), np.linalg.norm(ours) / np.linalg.norm(theirs)
    print(f"correlation {match:.5f}, gain {gain:.4f}")
    assert match >= least_correlation
    assert gain == pytest.approx(1, abs=0.03)


def test_channels_of_a_steered_line_with_dynamic_focus(test_data, device):
    setup, phantom, line = (
        loadmat(test_data / "fieldii" / "channels" / name, simplify_cells=True)
        for name in ("probeUS.mat", "pht_data.mat", "line102.mat")
    )
    probe, scan = setup["probe"], setup["img"]
    f2.field_init(0, device=device)
    f2.set_sampling(scan["fs"])
    geometry = (64, probe["width"], probe["element_height"], probe["kerf"], 5, 5, probe["focus"])
    send, listen = f2.xdc_linear_array(*geometry), f2.xdc_linear_array(*geometry)
    for aperture in (send, listen):
        f2.xdc_impulse(aperture, probe["impulse_response"])
        f2.xdc_apodization(aperture, 0, hanning(64))
    f2.xdc_excitation(send, scan["excitation"])
    angle = scan["sector"] * (101 / 203 - 1 / 2)
    f2.xdc_focus(send, 0, 0.065 * np.array([np.sin(angle), 0, np.cos(angle)]))
    f2.xdc_dynamic_focus(listen, 0, angle, 0)

    ours = f2.calc_scat_multi(send, listen, phantom["phantom_positions"], phantom["phantom_amplitudes"])

    assert_matches(*on_same_samples(*ours, line["v_short"], line["t_start"], scan["fs"]), 0.995)


@pytest.mark.parametrize("number", [19, 26])
def test_lines_of_the_cyst_phantom_with_focal_zones(test_data, number):
    phantom, line = (
        loadmat(test_data / "fieldii" / "cyst" / name, simplify_cells=True)
        for name in ("pht_data.mat", f"rf_ln{number}.mat")
    )
    f0, fs, c, kerf = 3.5e6, 100e6, 1540, 0.05e-3
    f2.field_init(0)
    send, listen = (f2.xdc_linear_array(192, c / f0, 5e-3, kerf, 1, 10, [0, 0, 0.07]) for _ in range(2))
    burst = np.sin(2 * np.pi * f0 * np.arange(58) / fs)
    x = -20e-3 + 0.8e-3 * (number - 1)
    first = round(x / (c / f0 + kerf) + 64)
    for aperture in (send, listen):
        f2.xdc_impulse(aperture, burst * hanning(58))
        f2.xdc_center_focus(aperture, [x, 0, 0])
        f2.xdc_apodization(aperture, 0, np.pad(hanning(64), (first, 128 - first)))
    f2.xdc_excitation(send, burst)
    f2.xdc_focus(send, 0, [x, 0, 0.06])
    zones = np.arange(30, 200, 20) * 1e-3
    f2.xdc_focus(listen, (zones - 0.01) / c, [[x, 0, z] for z in zones])

    ours = f2.calc_scat(send, listen, phantom["phantom_positions"], phantom["phantom_amplitudes"])

    assert_matches(*on_same_samples(*ours, line["rf_data"], line["tstart"], fs), 0.999)
