"""Waves and probes are recovered from firing times and element positions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.readers.geometry import fit_probe, fit_transmit
from scan_files import FC, C, Rig

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@quick
@given(
    radius=st.sampled_from([None, 50e-3]),
    first=st.integers(0, 64),
    count=st.integers(24, 64),
    steering=st.floats(-0.75, 0.75),
    focus=st.one_of(st.floats(8e-3, 0.15), st.floats(-0.15, -3e-3), st.just(np.inf)),
    offset=st.floats(-5e-6, 5e-6),
)
def test_any_wave_is_recovered_from_a_scanners_rounded_delays(radius, first, count, steering, focus, offset):
    rig, probe = Rig(128, radius=radius), Probe(elements=128, pitch=0.3e-3, radius=radius)
    x, z, tilt = probe.surface(first + (count - 1) / 2)
    angle = tilt + steering
    if np.isinf(focus):
        delays = rig.plane(angle)
    else:
        delays = -np.sign(focus) * rig.distances(x + focus * np.sin(angle), z + focus * np.cos(angle)) / C
    delays = np.round((delays + offset) / 4e-9) * 4e-9
    delays[:first] = delays[first + count :] = np.nan

    transmit, first_firing = fit_transmit(probe, delays, C, FC)
    np.testing.assert_allclose(transmit.delays(probe, C) + first_firing, delays, atol=0.08 / FC)
    assert transmit.angle == pytest.approx(angle, abs=0.01)
    if np.isinf(focus):
        assert transmit.kind == "plane"
    elif abs(focus) < 0.04:
        assert transmit.focus == pytest.approx(focus, rel=0.05)


def test_a_stored_origin_keeps_an_edge_line_straight():
    probe = Probe(elements=48, pitch=0.3e-3)
    delays = np.where(np.arange(48) < 20, Rig().spherical(probe.x[2], 20e-3), np.nan)
    transmit, _ = fit_transmit(probe, delays, C, FC, origin_x=probe.x[2])
    assert (transmit.angle, transmit.focus) == pytest.approx((0, 20e-3), abs=1e-6)


@pytest.mark.parametrize(
    ("delays", "weights", "message"),
    [
        (np.full(48, np.nan), None, "No element fires"),
        (np.zeros(47), None, "47 delays"),
        (np.zeros(48), (-1.0) ** np.arange(48), "both signs"),
    ],
)
def test_unusable_transmits(delays, weights, message):
    with pytest.raises(InputError, match=message):
        fit_transmit(Probe(elements=48, pitch=0.3e-3), delays, C, FC, weights)


@pytest.mark.parametrize("radius", [None, 20e-3, 0.2])
def test_a_probe_is_recovered_from_single_precision_about_any_origin(radius):
    positions = Rig(128, radius=radius).positions + np.array([[0.019], [0.001], [0.02]])
    probe = fit_probe(positions.astype(np.float32).astype(float))
    assert (probe.pitch, probe.radius or 0) == pytest.approx((0.3e-3, radius or 0), rel=1e-4)


def test_the_catalogue_completes_only_a_probe_of_the_same_shape():
    assert fit_probe(Rig(128, 0.298e-3).positions, "l7-4").elevation_focus == 25e-3
    assert fit_probe(Rig(64, 0.298e-3).positions, "l7-4").elevation_focus is None


def test_other_arrays_are_refused():
    line = Rig().positions
    with pytest.raises(InputError, match="several rows"):
        fit_probe(np.hstack([line, line + np.array([[0], [1e-3], [0]])]))
    for positions in (line[:, ::-1], np.delete(line, 20, axis=1)):
        with pytest.raises(InputError, match="not evenly spaced"):
            fit_probe(positions)
