"""The delayed channels against closed forms, for every kind of sample and wave."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import beamzoo
from beamzoo import ChannelData, Transmit
from beamzoo.errors import InputError
from beamzoo.focusing import Aperture, Echoes, Lines, Points, beamspace, focus_lines, travel_times
from point_echoes import acquire, noise_scan, pulse, walking

FC = 5.208e6
POINT = (2e-3, 20e-3)
X, Z = POINT[0] + np.linspace(-0.3e-3, 0.3e-3, 3), POINT[1] + np.linspace(-0.6e-3, 0.6e-3, 21)


def sampled(acquisition, cycles=3.0, duration=30e-6):
    """POINT's analytic echo [transmit, element, sample] and the samples' times."""
    time = acquisition.t0[:, None, None] + np.arange(int(duration * acquisition.fs)) / acquisition.fs
    return pulse(time - travel_times(acquisition, *POINT), acquisition.fc, cycles), time


def expected_channels(acquisition, cycles=3.0):
    lag = travel_times(acquisition, *np.meshgrid(X, Z)) - travel_times(acquisition, *POINT)
    return pulse(lag, acquisition.fc, cycles).sum(axis=0).T.reshape(len(Z), len(X), -1)


def focused(rf, acquisition):
    return beamzoo.focus(ChannelData.from_array(rf, acquisition), x=X, z=Z, f_number=0)


@pytest.mark.parametrize(
    ("probe", "transmit"),
    [
        ("L7-4", Transmit(angle=-0.2)),
        ("L7-4", Transmit(angle=0.1, apodization=1.0 * (np.arange(128) > 40))),
        ("P4-2", Transmit(angle=0.3, focus=-15e-3)),
        ("C5-2", Transmit(focus=-49.57e-3)),
        ("C5-2", Transmit(angle=0.1)),
    ],
)
def test_travel_times_are_the_earliest_wavelet_plus_the_way_back(probe, transmit):
    acquisition = acquire(probe, [transmit])
    probe, c = acquisition.probe, acquisition.c
    ways = np.hypot(probe.x - 6e-3, probe.z - 30e-3) / c
    expected = np.nanmin(transmit.delays(probe, c) + ways) + ways[[3, 50]]
    assert travel_times(acquisition, 6e-3, 30e-3, [3, 50])[0, :, 0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("fs", "cycles"), [(4 * FC, 2), (20e6, 2), (15e6, 3), (100e6, 2), (4 * FC / 3, 6), (4 * FC / 5, 10)]
)
def test_rf_at_any_rate_gives_the_analytic_signal(fs, cycles):
    acquisition = acquire(transmits=[Transmit(angle=-0.1), Transmit(angle=0.2)], fs=fs, t0=[17.03e-6, 15e-6])
    channels = focused(sampled(acquisition, cycles)[0].real, acquisition)
    assert np.abs(channels - expected_channels(acquisition, cycles)).max() < 0.025


@pytest.mark.parametrize(
    ("fs", "mixer", "cycles"), [(FC, None, 4), (FC / 2, None, 8), (2 * FC, 5e6, 3), (4 * FC, 0.0, 3)]
)
def test_iq_gives_the_same_signal_and_compounds_in_phase(fs, mixer, cycles):
    transmits = [Transmit(angle=-0.1), Transmit(angle=0.2)]
    acquisition = acquire(transmits=transmits, fs=fs, t0=[17.03e-6, 15e-6], demodulation_frequency=mixer)
    signal, time = sampled(acquisition, cycles)
    iq = signal * np.exp(-2j * np.pi * (FC if mixer is None else mixer) * time)
    assert np.abs(focused(iq, acquisition) - expected_channels(acquisition, cycles)).max() < 0.025


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.uint8, 100, 128),
        (np.int16, 32000, 0),
        (np.float16, 1, 0),
        (np.float32, 1e-25, 0),
        (">f8", 1e20, 0),
    ],
)
def test_any_type_scale_and_offset_with_leading_zeros(dtype, scale, offset):
    acquisition = acquire(t0=15e-6)
    rf = sampled(acquisition)[0].real * scale + offset
    rf = (rf.round() if scale in (100, 32000) else rf).astype(dtype)
    rf[..., :60] = 0
    scan = ChannelData.from_array(rf, acquisition)
    assert np.abs(focused(rf, acquisition) / scale - expected_channels(acquisition)).max() < 0.025
    where_the_zeros_end = beamzoo.focus(scan, x=[0.0], z=np.linspace(12e-3, 14e-3, 50))
    assert np.abs(where_the_zeros_end).max() < 0.01 * scale


def test_times_outside_the_record_are_zero():
    scan = noise_scan(acquire(t0=20e-6), samples=400)
    channels = beamzoo.focus(scan, x=[0.0], z=[-1e-3, 5e-3, 20e-3, 35e-3, 0.4])
    assert list(channels.any(axis=(1, 2))) == [False, False, True, False, False]


@pytest.mark.parametrize("probe", ["L7-4", "C5-2"])
def test_the_f_number_is_an_acceptance_angle(probe):
    acquisition = acquire(probe)
    elements, x, z = acquisition.probe, 9.1e-3, 21.3e-3
    off_normal = np.arctan2(x - elements.x, z - elements.z) - elements.tilt
    channels = beamzoo.focus(noise_scan(acquisition, 1000), x=x, z=z, f_number=1.2)[0, 0]
    assert np.array_equal(channels != 0, np.abs(off_normal) <= np.arctan(1 / 2.4))


def test_focus_lines_samples_travel_times_and_zeroes_missing_elements():
    acquisition = acquire(transmits=walking("L7-4", [3, 70, 71], 20e-3, receive=48), t0=15e-6)
    lines, ranges = Lines.of(acquisition), 20e-3 + np.arange(-9, 10) * acquisition.wavelength / 8
    time = 15e-6 + np.arange(700) / acquisition.fs
    receivers = [transmit.receive for transmit in acquisition.transmits]
    rf = [
        pulse(time - travel_times(acquisition, lines.x[k], 20e-3, receivers[k])[k], FC, 3).real
        for k in range(3)
    ]
    channels = focus_lines(Echoes(ChannelData.from_array(rf, acquisition)), lines, ranges, 65)
    for k, centre in enumerate([3, 70, 71]):
        elements = centre + np.arange(-32, 33)
        times = travel_times(acquisition, lines.x[k], ranges, elements)[k].T
        expected = pulse(times - times[9], FC, 3) * np.isin(elements, receivers[k])
        assert np.abs(channels[k] - expected).max() < 0.01
        assert not channels[k][:, ~np.isin(elements, receivers[k])].any()


@pytest.mark.parametrize("ranges", [[], [0.01, np.nan], [[0.01]]])
def test_bad_ranges_are_refused(ranges):
    with pytest.raises(InputError, match="ranges must be"):
        focus_lines(Echoes(noise_scan(acquire())), Lines.of(acquire()), ranges)


def test_echoes_are_demodulated_once_for_many_calls():
    scan, reads = noise_scan(acquire(transmits=[Transmit(angle=0.1), Transmit()])), []
    counted = replace(scan, read_record=lambda *key: reads.append(key) or scan.read_record(*key))
    echoes, lines, ranges = Echoes(counted), Lines.of(scan.acquisition), np.linspace(5e-3, 9e-3, 20)
    focus_lines(echoes, lines[:1], ranges, 33)
    reads.clear()
    parts = [focus_lines(echoes, lines[k : k + 100], ranges, 33) for k in range(0, len(lines), 100)]
    assert not reads
    assert np.array_equal(np.concatenate(parts), focus_lines(echoes, lines, ranges, 33))


def test_more_transmits_than_are_kept_give_the_sum_of_each(monkeypatch):
    scan = noise_scan(acquire(transmits=[Transmit(angle=angle) for angle in (-0.1, 0, 0.2)]))
    grid = {"x": np.linspace(-5e-3, 5e-3, 21), "z": np.linspace(5e-3, 15e-3, 20)}
    expected = sum(beamzoo.focus(scan.select([k]), **grid) for k in range(3))
    monkeypatch.setattr("beamzoo.focusing.echoes.KEPT_BYTES", 1)
    monkeypatch.setattr("beamzoo.focusing.sweep.UNFINISHED_BYTES", 1)
    assert np.allclose(beamzoo.focus(scan, **grid), expected, atol=1e-5)


def test_beamspace_is_the_dft_of_each_aperture():
    scan = noise_scan(acquire())
    x, z = np.array([-18e-3, 1e-3]), np.linspace(2e-3, 20e-3, 23)
    beams, norm = beamspace(Echoes(scan), Points.on_grid(scan.acquisition, x, z, Aperture()), 3)
    channels = beamzoo.focus(scan, x, z)
    for row, column in np.ndindex(len(z), len(x)):
        active = np.trim_zeros(channels[row, column])
        offset = (np.arange(len(active)) - (len(active) - 1) / 2) / len(active)
        expected = np.exp(-2j * np.pi * np.outer(np.arange(-3, 4), offset)) @ active
        assert beams[:, column, row] == pytest.approx(expected, abs=2e-3)
        assert norm[column, row] == pytest.approx(np.linalg.norm(active), rel=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, complex(0, np.nan)])
def test_samples_that_are_not_finite_are_located(bad):
    rf = np.ones((2, 2, 128, 300), type(bad))
    rf[1, 1, 7, 250] = bad
    scan = ChannelData.from_array(rf, acquire(transmits=[Transmit(), Transmit(angle=0.1)]))
    with pytest.raises(InputError, match=r"Frame 1, transmit 1 holds NaN or infinite.*channel 7, sample 250"):
        beamzoo.focus(scan, x=X, z=Z)


@pytest.mark.parametrize(
    ("value", "fs", "message"),
    [
        (1e-50, 4 * FC, "multiply the samples"),
        (1e40, 4 * FC, "multiply the samples"),
        (1, 2 * FC, "does not hold the band"),
        (1, 1.1e5, "cycles of fc"),
    ],
)
def test_samples_that_cannot_be_demodulated_are_refused(value, fs, message):
    with pytest.raises(InputError, match=message):
        focused(np.full((128, 1000), value), acquire(fs=fs))


def test_imaging_needs_no_torch_and_leaves_its_threads_alone():
    script = """
import sys, numpy, beamzoo
from beamzoo.classical import DAS
from beamzoo.focusing.threads import thread_count
scan = beamzoo.ChannelData.plane_waves(numpy.eye(32, 99), angles=[0], pitch=3e-4, fs=2e7, fc=5e6)
image = DAS()(scan)
assert not {"torch", "scipy.signal"} & set(sys.modules)
import torch
torch.set_num_threads(1)
assert (DAS()(scan).iq == image.iq).all() and thread_count() == torch.get_num_threads() == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)
