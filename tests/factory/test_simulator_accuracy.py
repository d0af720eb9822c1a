"""The tuned simulator against the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest

from beamfactory.simulation import (
    Pulse,
    Scatterers,
    point_responses,
    simulate_scan,
    view,
)
from beamzoo import Transmit
from reference_simulator import reference_rf, relative_error
from simulated_scanners import CASES, CONVEX, L74, PHASED, box, line, sample_times, scanner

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
