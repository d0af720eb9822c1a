"""Closed forms and properties."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import hilbert

import beamzoo
from beamfactory.simulation import (
    Medium,
    PhaseScreen,
    Pulse,
    Scatterers,
    add_noise,
    add_reverberation,
    beam_pattern,
    point_responses,
    simulate_scan,
    tiles,
)
from beamzoo import Probe, Transmit
from beamzoo.errors import InputError
from beamzoo.metrics import point_spread
from reference_simulator import correlation, relative_error
from simulated_scanners import L74, box, line, point, scanner

DOT = Probe(elements=1, pitch=20e-6, width=20e-6, height=20e-6, fc=5e6)


def only(element):
    return Transmit(apodization=np.eye(L74.elements)[element])


def test_the_default_pulse_has_the_stated_band():
    pulse = Pulse.gaussian(5e6)
    frequencies, power = pulse.echo.power
    assert pulse.echo_bandwidth == pytest.approx(0.75 / np.sqrt(3) * 5e6, rel=0.05)
    assert np.ptp(frequencies[power > power.max() / 100]) == pytest.approx(0.79 * 5e6, rel=0.05)
    assert Pulse.with_echo_bandwidth(5e6, 0.6).echo_bandwidth == pytest.approx(3e6, rel=0.05)
    assert pulse.echo_duration == pytest.approx(4 * np.log(2) / np.pi / (0.433 * 5e6), rel=0.01)


@pytest.mark.parametrize("depth", [0.01, 0.04])
def test_a_point_element_spreads_spherically_and_peaks_on_time(depth):
    model = scanner(
        DOT, samples_per_cycle=40, pulse=Pulse.gaussian(DOT.fc, cycles=3), t0=2 * depth / 1540 - 2e-6
    )
    envelope = np.abs(hilbert(simulate_scan(model, point(0, depth), 800).rf[0, 0]))
    assert envelope.max() == pytest.approx((0.01 / depth) ** 2, rel=0.01)
    assert envelope.argmax() == pytest.approx(400, abs=1)


def test_the_beam_has_its_first_null_where_a_uniform_aperture_does():
    model, offsets = scanner(L74, [line(L74, 31)]), np.linspace(0, 1.6e-3, 161)
    field = beam_pattern(model, np.stack([L74.x[63] + offsets, 0 * offsets, 0 * offsets + 0.07], axis=1))
    assert offsets[np.abs(field).argmin()] == pytest.approx(1540 / L74.fc * 0.07 / (65 * L74.pitch), rel=0.02)


def test_plane_waves_add_in_phase_at_the_point_they_are_compounded_for():
    model, target = scanner(L74, [Transmit(angle) for angle in (-0.1, 0, 0.1)]), [[0, 0, 0.03]]
    waves = model.acquisition.transmits
    times = [wave.origin_time(L74, 1540) + 0.03 * np.cos(wave.angle) / 1540 for wave in waves]
    each = sum(abs(beam_pattern(scanner(L74, [wave]), target)[0]) for wave in waves)
    assert abs(beam_pattern(model, target, times)[0]) == pytest.approx(each, rel=0.01)


def test_attenuation_costs_its_decibels_at_each_frequency():
    scans = (
        simulate_scan(scanner(DOT, medium=Medium(attenuation=a)), point(0, 0.03), 1000) for a in (0, 0.5)
    )
    clear, lossy = (np.abs(np.fft.rfft(scan.rf[0, 0]))[[200, 250, 300]] for scan in scans)
    assert 20 * np.log10(clear / lossy) == pytest.approx(0.5 * 6 * np.array([4, 5, 6]), abs=0.1)


@pytest.mark.parametrize(
    ("probe", "transmits", "c"),
    [
        (L74, [Transmit(-0.15)], 1540),
        (L74, [line(L74, first, 0.04) for first in range(32, 52)], 1540),
        (Probe.named("C5-2"), [Transmit(focus=-0.04957)], 1540),
        (Probe.named("P4-2"), [Transmit(focus=-0.01)], 1540),
        (L74, [Transmit()], 1500),
    ],
)
def test_delay_and_sum_finds_a_point(probe, transmits, c):
    model = scanner(probe, transmits, t0=30e-6, medium=Medium(c=c))
    depth, span = 0.04 * 1540 / c, np.linspace(-1.9e-3, 1.9e-3, 96)
    scan = simulate_scan(model, point(3e-3, 0.04), 900)
    found = point_spread(beamzoo.load("das")(scan, x=3e-3 + span, z=depth + span))
    assert (found.x, found.z) == pytest.approx((3e-3, depth), abs=1540 / probe.fc / 4)


@pytest.mark.parametrize("seed", range(3))
def test_reciprocity_linearity_and_shifts(seed):
    rng = np.random.default_rng(seed)
    a, b = (box(1200, (-8, -2, 15), (8, 2, 25), seed + offset) for offset in (10, 20))
    i, j = rng.choice(L74.elements, 2, replace=False)
    pair = simulate_scan(scanner(L74, [only(i), only(j)]), a, 1100).rf
    assert relative_error(pair[0, j], pair[1, i]) < 0.01

    model = scanner(L74, [line(L74, 20, 0.02)])
    rf, gain = simulate_scan(model, a, 1100).rf, rng.uniform(-3, 3)
    both = simulate_scan(model, a + Scatterers(b.positions, gain * b.amplitudes), 1100).rf
    assert relative_error(both, rf + gain * simulate_scan(model, b, 1100).rf) < 0.02

    elements, samples = rng.integers(1, 40), rng.integers(1, 500)
    moved = Scatterers(a.positions + np.array([elements * L74.pitch, 0, 0]), a.amplitudes)
    later = scanner(L74, [line(L74, 20 + elements, 0.02)], t0=samples / model.acquisition.fs)
    assert relative_error(simulate_scan(later, moved, 1100 - samples).rf, rf[..., samples:]) < 0.005


def test_the_result_is_the_same_for_any_threads_and_after_pickling(monkeypatch):
    model, scatterers, results = scanner(), box(9000, (-8, -2, 0), (8, 2, 30)), []
    for threads in (1, 3):
        monkeypatch.setattr(tiles, "thread_count", lambda threads=threads: threads)
        results.append(simulate_scan(model, scatterers, 900).rf)
        model = pickle.loads(pickle.dumps(model))
    assert np.isfinite(results[0]).all()
    assert np.array_equal(*results)


def test_a_bright_point_leaves_the_rest_of_the_record_dark():
    scatterers = point(0, 0.03) + Scatterers([[0, 0, 0.02], [0, 0, 0.05]], [1e-9, 1e-9])
    rf = np.abs(simulate_scan(scanner(L74, [line(L74, 31, 0.03)]), scatterers, 1500).rf)
    assert max(rf[..., :750].max(), rf[..., 950:].max()) < 3e-4 * rf.max()


def test_no_scatterers_give_silence():
    for nothing in (Scatterers(np.zeros((0, 3)), []), Scatterers([0, 0, 0.01], [0])):
        assert not simulate_scan(scanner(), nothing, 500).rf.any()


def test_a_phase_screen_has_the_stated_statistics():
    delays = PhaseScreen(rms=50e-9, correlation_length=3e-3).delays(20_000, 0.3e-3)
    assert delays.std() == pytest.approx(50e-9)
    assert correlation(delays[5:], delays[:-5]) == pytest.approx(0.5, abs=0.05)


def test_dead_elements_neither_send_nor_receive():
    weights = np.ones(L74.elements)
    weights[[3, 64]] = 0
    expected = simulate_scan(scanner(L74, [Transmit(apodization=weights)]), point(0, 0.02), 800).rf
    rf = simulate_scan(scanner(dead_elements=(3, 64)), point(0, 0.02), 800).rf
    assert not rf[0, [3, 64]].any()
    assert relative_error(rf, expected * weights[:, None]) < 0.005


def test_noise_is_set_against_the_listening_channels():
    scan = simulate_scan(scanner(L74, [line(L74, 80, 0.03)]), box(2000, (5, 0, 20), (19, 0, 40)), 1200)
    noise = add_noise(scan, -10, np.random.default_rng(0), slice(650, 1000)).rf - scan.rf
    assert not noise[0, 48:].any()
    assert noise[0, :48].std() / scan.rf[0, :48, 650:1000].std() == pytest.approx(10**0.5, rel=0.02)


def test_reverberation_has_its_level_at_every_depth_and_does_not_focus():
    model = scanner(L74, [line(L74, 31, 0.04)], t0=30e-6)
    scan = simulate_scan(model, box(8000, (-6, 0, 15), (6, 0, 60)), 900)
    clutter = add_reverberation(scan, model, 6, np.random.default_rng(0)).rf - scan.rf
    for part in (slice(0, 450), slice(450, 900)):
        assert 20 * np.log10(scan.rf[..., part].std() / clutter[..., part].std()) == pytest.approx(6, abs=1)
    das, grid = beamzoo.load("das"), {"x": np.array([-0.2e-3, -0.1e-3]), "z": np.linspace(0.036, 0.044, 100)}
    levels = [
        das(beamzoo.ChannelData.from_array(rf, scan.acquisition), **grid).envelope.mean()
        for rf in (scan.rf, clutter)
    ]
    assert 20 * np.log10(levels[0] / levels[1]) > 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scanner(L74.model_copy(update={"height": None})), "`width` and `height`"),
        (lambda: scanner(L74.model_copy(update={"elevation_focus": 1e-3})), "cannot focus"),
        (lambda: scanner(patches=(0, 3)), "patches"),
        (lambda: scanner(baffle="sofft"), "Did you mean 'soft'"),
        (lambda: scanner(tolerance=2), "tolerance"),
        (lambda: scanner(dead_elements=(128,)), "0 to 127"),
        (lambda: replace(scanner(), acquisition=replace(scanner().acquisition, delayed=True)), "delayed"),
        (lambda: Pulse.gaussian(5.2), "Did you mean '5.2 MHz'"),
        (lambda: Pulse(np.zeros(9), np.ones(3), 1e8), "not all zero"),
        (lambda: Scatterers([[0, 0, 30]], [1]), "in metres"),
        (lambda: Scatterers([[0, np.nan, 0.01]], [1]), "finite"),
        (lambda: Scatterers(np.zeros((3, 5)), np.ones(5)), r"\[n, 3\]"),
        (lambda: Scatterers(np.zeros((2, 3)), [1]), "1 amplitudes for 2"),
        (lambda: simulate_scan(scanner(), point(0, -0.01), 100), "behind the face"),
        (lambda: simulate_scan(scanner(), point(0, 0.01), 10**9), "values"),
        (lambda: point_responses(scanner(), [0, 0, 0.01], np.zeros((1, 5, 16))), "times has shape"),
        (lambda: point_responses(scanner(), [0, 0, 0.01], np.ones((1, 128, 16))), "in seconds"),
        (
            lambda: point_responses(
                scanner(L74, [line(L74, 0), line(L74, 1)]), [0, 0, 0.01], np.zeros((2, 65, 4))
            ),
            "same `receive`",
        ),
        (
            lambda: add_noise(simulate_scan(scanner(), point(0, 0.2), 99), 0, np.random.default_rng()),
            "no echoes",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
