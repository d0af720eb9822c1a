"""Field II's functions against closed forms, the reference simulator and each other."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from beamfactory import fieldii as f2
from beamfactory.simulation import Medium, Pulse, Scatterers
from beamzoo import Probe, Transmit
from beamzoo.errors import InputError
from reference_simulator import reference_rf, relative_error
from simulated_scanners import scanner

FS, F0, C = 100e6, 4e6, 1540.0
BURST = np.sin(2 * np.pi * F0 * np.arange(51) / FS) * np.hanning(51)
POINTS = np.array([[0, 0, 0.03], [2e-3, 1e-3, 0.028], [-4e-3, -2e-3, 0.035]])
AMPLITUDES = np.array([1.0, -2.0, 3.0])
SIZES = (0.3e-3, 5e-3, 0.05e-3)
FOCUS = [1e-3, 0, 0.03]


@pytest.fixture(autouse=True)
def _program():
    f2.field_init(0)
    yield
    f2.field_end()


def array(elements=16, make=f2.xdc_linear_array, radii=()):
    aperture = make(elements, *SIZES, *radii, 2, 8, FOCUS)
    f2.xdc_impulse(aperture, BURST)
    f2.xdc_excitation(aperture, BURST)
    return aperture


def from_zero(data, start_time, step=1):
    first = start_time * FS / step
    assert first == pytest.approx(round(first), abs=1e-6)
    record = np.zeros((6000 // step, *data.shape[1:]))
    record[round(first) :][: len(data)] = data
    return record


def test_the_impulse_response_of_a_baffled_rectangle_starts_at_c():
    aperture = f2.xdc_linear_array(1, 4e-3, 4e-3, 0, 60, 60, [0, 0, 1])
    h = from_zero(*f2.calc_h(aperture, [0, 0, 5e-3]))[:, 0]
    face, edge, corner = (round(np.hypot(5e-3, r) / C * FS) for r in (0, 2e-3, 2e-3 * np.sqrt(2)))
    assert h[face + 2 : edge - 1] == pytest.approx(C, rel=0.03)
    assert not h[: face - 1].any()
    assert not h[corner + 2 :].any()


@pytest.mark.parametrize("soft", [0, 1])
@pytest.mark.parametrize(
    ("make", "radii"),
    [
        (f2.xdc_linear_array, ()),
        (f2.xdc_focused_array, (0.02,)),
        (f2.xdc_convex_array, (0.03,)),
        (f2.xdc_convex_focused_array, (0.03, 0.02)),
    ],
)
def test_fields_and_echoes_are_convolutions_of_the_impulse_responses(make, radii, soft):
    send, listen = array(16, make, radii), array(12, make, radii)
    f2.xdc_baffle(send, soft)
    f2.xdc_apodization(send, 0, np.linspace(0, 1, 16))
    f2.xdc_focus(listen, [0, 20e-6], [FOCUS, [-4e-3, 0, 0.035]])
    sent, heard = (from_zero(*f2.calc_h(aperture, POINTS)) for aperture in (send, listen))

    def convolved(*signals):
        spectra = [np.fft.rfft(signal.reshape(len(signal), -1), 8192, axis=0) for signal in signals]
        product = np.prod(np.broadcast_arrays(*spectra), axis=0)
        return np.fft.irfft(product, axis=0)[:6000] / FS ** (len(signals) - 1)

    two_way = convolved(BURST, BURST, BURST, sent, heard)
    assert relative_error(from_zero(*f2.calc_hp(send, POINTS)), convolved(BURST, BURST, sent)) < 0.02
    assert relative_error(from_zero(*f2.calc_hhp(send, listen, POINTS)), two_way) < 0.02
    echo = from_zero(*f2.calc_scat(send, listen, POINTS, AMPLITUDES))
    assert relative_error(echo, two_way @ AMPLITUDES) < 0.02
    channels = from_zero(*f2.calc_scat_multi(send, listen, POINTS, AMPLITUDES))
    assert channels.shape[1] == 12
    assert relative_error(channels.sum(axis=1), echo) < 0.005


def test_attenuation_matches_the_reference():
    aperture = array()
    f2.xdc_times_focus(aperture, 0, np.zeros(16))
    for name, value in {"att": 50 * F0 / 1e6, "Freq_att": 50 / 1e6, "att_f0": F0, "use_att": 1}.items():
        f2.set_field(name, value)
    ours = from_zero(*f2.calc_scat_multi(aperture, aperture, POINTS, AMPLITUDES))[3500:5000].T

    probe = Probe(elements=16, pitch=0.35e-3, width=0.3e-3, height=5e-3, fc=F0)
    model = scanner(
        probe, [Transmit()], pulse=Pulse(BURST, BURST, FS), medium=Medium(attenuation=0.5), patches=(2, 8)
    )
    times = np.arange(3500, 5000) / FS + model.pulse.echo.start + np.zeros((1, 16, 1))
    exact = reference_rf(model, Scatterers(POINTS, AMPLITUDES), times, 16e-6)[0]
    peak = np.convolve(np.convolve(BURST, BURST), BURST).max() / model.pulse.echo.samples.max()
    assert relative_error(ours, exact * peak * (0.3e-3 * 5e-3 / (2 * np.pi * 0.01) / FS) ** 2) < 0.02


def test_synthetic_aperture_data_is_ordered_by_sender_and_decimated():
    send, listen = array(4), array(3)
    everything = from_zero(*f2.calc_scat_all(send, listen, POINTS, AMPLITUDES, 4), step=4)
    f2.xdc_apodization(send, 0, [0, 0, 1, 0])
    third = from_zero(*f2.calc_scat_multi(send, listen, POINTS, AMPLITUDES))[::4]
    assert everything.shape[1] == 12
    assert relative_error(everything[:, 6:9], third) < 0.01
    assert not f2.calc_scat_all(send, listen, POINTS, AMPLITUDES, 4)[0][:, :6].any()


def test_apodization_follows_its_timeline_and_dynamic_focus_its_scatterer():
    send, listen = array(), array()
    f2.xdc_apodization(listen, [0, 25e-6], [np.arange(16) < 4, np.ones(16)])
    assert np.abs(f2.calc_scat_multi(send, listen, [0, 0, 0.02], 1)[0]).any(axis=0).sum() == 4
    assert np.abs(f2.calc_scat_multi(send, listen, [0, 0, 0.05], 1)[0]).any(axis=0).sum() == 16
    target = 0.02 * np.array([np.sin(0.3), 0, np.cos(0.3)])
    f2.xdc_dynamic_focus(listen, 0, 0.3, 0)
    dynamic = from_zero(*f2.calc_scat(send, listen, target, 1))
    f2.xdc_focus(listen, 0, target)
    assert relative_error(dynamic, from_zero(*f2.calc_scat(send, listen, target, 1))) < 0.005


def test_many_points_come_back_in_their_own_order():
    aperture, rng = array(), np.random.default_rng(0)
    points = rng.uniform([-5e-3, 0, 5e-3], [5e-3, 0, 0.06], (3000, 3))
    field = from_zero(*f2.calc_hp(aperture, points))
    assert relative_error(field[:, ::500], from_zero(*f2.calc_hp(aperture, points[::500]))) < 0.03


def test_xdc_get_describes_the_aperture():
    aperture = array(4, f2.xdc_focused_array, (0.02,))
    rect = f2.xdc_get(aperture, "rect")
    assert rect.shape == (26, 4 * 16)
    y, z = rect[11:22:3], rect[12:22:3]
    assert np.hypot(y, z - np.sqrt(0.02**2 - 2.5e-3**2)) == pytest.approx(0.02, abs=1e-8)
    assert (np.ptp(y), np.ptp(rect[10:22:3])) == pytest.approx((5e-3, 4 * 0.35e-3 - 0.05e-3), rel=1e-5)
    x = (np.arange(4) - 1.5) * 0.35e-3
    delays = (np.hypot(1e-3, 0.03) - np.hypot(x - 1e-3, 0.03)) / C
    assert f2.xdc_get(aperture, "focus")[:, 0] == pytest.approx([0, *delays], abs=1e-13)
    assert f2.xdc_get(aperture, "apo")[:, 0] == pytest.approx([0, 1, 1, 1, 1])


def freed():
    f2.xdc_free(aperture := array())
    return aperture


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: f2.xdc_concave, "xdc_concave is not supported"),
        (lambda: f2.set_field("use_triangles", 1), "use_triangles = 1 is not supported"),
        (lambda: f2.set_field("tau_m", 20), "tau_m"),
        (lambda: f2.xdc_get(array(), "tri"), "'tri'"),
        (lambda: f2.set_sampling(100), "Did you mean '100 MHz'"),
        (lambda: f2.calc_h(freed(), POINTS), "has been freed"),
        (lambda: (f2.field_end(), array()), "field_init"),
        (lambda: array(2.5), "whole number"),
        (lambda: f2.xdc_apodization(array(), 0, np.ones(15)), r"shape \(1, 16\)"),
        (lambda: f2.xdc_focus(array(), [1e-6, 0], [FOCUS, FOCUS]), "rising order"),
        (lambda: f2.xdc_focus_times(array(), 0, np.arange(16)), "largest delay"),
        (
            lambda: (f2.set_field("use_att", 1), f2.set_field("freq_att", 5e-5), f2.calc_hp(array(), POINTS)),
            "att_f0",
        ),
        (
            lambda: f2.calc_scat_all(array(500), array(500), [[0, 0, 0.01], [0, 0, 0.1]], [1, 1], 1),
            "the limit",
        ),
    ],
)
def test_what_cannot_be_done_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("page", ["fieldii.md", "simulator.md"])
def test_the_docs_examples_run_without_ray(page, tmp_path):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert "import" in code
    check = "import sys; assert not {'ray', 'zarr'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{code}\n{check}"], cwd=tmp_path, check=True)
