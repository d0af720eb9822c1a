"""The tuned simulator against the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest

from beamfactory.simulation import (
    Medium,
    PhaseScreen,
    Pulse,
    Scatterers,
    point_responses,
    simulate_scan,
    view,
)
from beamzoo import Probe, Transmit
from reference_simulator import reference_rf, relative_error
from simulated_scanners import L74, box, line, sample_times, scanner

CONVEX, PHASED = Probe.named("C5-2"), Probe.named("P4-2")
FINE = Probe(elements=96, pitch=0.09e-3, width=0.07e-3, height=1.5e-3, fc=18e6)
TISSUE = Medium(c=1480, attenuation=0.7, phase_screen=PhaseScreen(rms=40e-9, correlation_length=4e-3))
CHIRP = np.sin(2 * np.pi * np.cumsum(np.linspace(3.5e6, 6.5e6, 120)) / 60e6) * np.hanning(120)
RINGING = np.sin(2 * np.pi * 5e6 * np.arange(60) / 60e6) * np.exp(-np.arange(60) / 12)

# A scanner, the corners in mm of a dense tile, and how long in microseconds its echoes last.
CASES = {
    "focused, beyond the lens": (scanner(L74, [line(L74, 31)]), (-5, -8, 68), (5, 8, 72), 18),
    "walking off the end": (
        scanner(L74, [line(L74, n, 0.03, 33) for n in (90, 105)]),
        (10, -1, 28),
        (18, 1, 32),
        16,
    ),
    "plane wave, close by": (scanner(L74, [Transmit(0.1)]), (-4, -2.5, 6), (4, 2.5, 9), 32),
    "tissue": (scanner(L74, [Transmit(-0.2)], medium=TISSUE, baffle="soft"), (-12, -2, 50), (-4, 2, 54), 26),
    "convex, diverging": (scanner(CONVEX, [Transmit(focus=-CONVEX.radius)]), (5, -4, 50), (20, 4, 56), 52),
    "phased, steered": (
        scanner(PHASED, [Transmit(0.5, 0.06)], pulse=Pulse.gaussian(PHASED.fc, cycles=1)),
        (22, -4, 46),
        (32, 4, 52),
        40,
    ),
    "no lens, high frequency": (scanner(FINE, [Transmit(focus=-3e-3)]), (-1, -0.5, 9), (2, 0.5, 10), 9),
    "Field II's patches": (scanner(L74, [line(L74, 31)], patches=(2, 3)), (-5, -2, 40), (5, 2, 44), 20),
    "band-pass sampling": (
        scanner(L74, [line(L74, 0)], samples_per_cycle=4 / 3),
        (-12, 0, 40),
        (-5, 0, 44),
        18,
    ),
    "own waveforms": (
        scanner(L74, [line(L74, 31)], pulse=Pulse(CHIRP, RINGING, 60e6, RINGING[:30])),
        (-3, -1, 40),
        (3, 1, 43),
        20,
    ),
}
CHECKED = 3


@pytest.mark.parametrize("name", CASES)
def test_scans_and_point_responses_match_the_reference(name):
    model, low, high, microseconds = CASES[name]
    acquisition = replace(model.acquisition, t0=np.array([2 * low[2] * 1e-3 / 1540 - 2e-6]))
    model, samples = replace(model, acquisition=acquisition), int(microseconds * 1e-6 * acquisition.fs)
    crowd = box(1500, low, high)
    few = Scatterers(crowd.positions[:CHECKED], np.ones(CHECKED))
    # Faint neighbours make the simulator take the shortcuts of a dense scene.
    dense = Scatterers(crowd.positions, np.where(np.arange(len(crowd)) < CHECKED, 1, 1e-9))
    some = tuple(replace(t, receive=t.receivers(acquisition.probe)[::8]) for t in acquisition.transmits)
    sparse = replace(model, acquisition=replace(acquisition, transmits=some))
    times = sample_times(sparse.acquisition, samples)
    exact = reference_rf(sparse, few, times, (microseconds + 2) * 1e-6, nodes=(4, 44))

    for tolerance in (0.005, 0.02, 0.1):
        for scatterers in (few, dense):
            rf = simulate_scan(replace(model, tolerance=tolerance), scatterers, samples).rf
            assert relative_error(rf[:, ::8], exact) < 1.5 * tolerance
    first = replace(sparse, acquisition=sparse.acquisition.select([0]))
    separate = point_responses(first, crowd.positions[:300], times[:1])[:CHECKED]
    assert relative_error(separate.sum(axis=0), exact[0]) < 0.03


def test_gates_far_off_axis_are_summed_over_plane_waves():
    probe = L74.model_copy(update={"elements": 33})
    model = scanner(probe, [Transmit(angle) for angle in (-0.2, 0.0, 0.2)])
    angles = np.linspace(-0.7, 0.7, 500)
    positions = 0.04 * np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=1)
    out = [t.origin_time(probe, 1540) + 0.04 * np.cos(t.angle) / 1540 for t in model.acquisition.transmits]
    centres = np.add.outer(out, np.hypot(0.04, probe.x) / 1540)
    times = centres[..., None] + np.arange(-8, 8) / model.acquisition.fs

    responses = point_responses(model, positions, times)

    assert (responses.shape, responses.dtype) == ((500, 33, 16), np.float32)
    for n in (0, 130, 250, 420):
        exact = reference_rf(model, Scatterers(positions[n], 1), times, 14e-6, nodes=(4, 20)).sum(axis=0)
        assert relative_error(responses[n], exact) < 0.045


@pytest.mark.parametrize("seed", range(12))
def test_scenes_with_holes_and_clumps_match_a_run_without_proxies(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    probe = (L74, CONVEX, PHASED)[seed % 3]
    depth, half = rng.uniform(25, 80), rng.uniform(5, 14)
    transmit = (
        line(probe, (probe.elements - 63) // 2, depth * 1e-3, 63) if seed % 2 else Transmit(focus=-0.03)
    )
    pulse = Pulse.gaussian(probe.fc, cycles=(None, 1)[seed // 6])
    model = scanner(probe, [transmit], t0=2e-3 * (depth - 8) / 1540, pulse=pulse)
    thickness = rng.choice([0, 4])
    speckle = box(
        int(10 ** rng.uniform(3.3, 4.3)), (-half, -thickness, depth - 6), (half, thickness, depth + 6), seed
    )
    x, _, z = speckle.positions.T * 1e3
    outside = np.hypot(x, z - depth) > rng.uniform(2, 4.5)
    scene = Scatterers(speckle.positions, speckle.amplitudes * outside)
    scene += box(400, (half / 2, 0, depth - 1), (half / 2 + 0.3, 0, depth), seed)

    fast = {
        tolerance: simulate_scan(replace(model, tolerance=tolerance), scene, 700).rf
        for tolerance in (0.02, 0.1)
    }
    monkeypatch.setattr(view, "place_proxies", lambda *_: None)

    for tolerance, rf in fast.items():
        direct = simulate_scan(replace(model, tolerance=tolerance), scene, 700).rf
        assert relative_error(rf, direct) < tolerance / 4
