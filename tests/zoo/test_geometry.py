"""Points land where they are, for every array and sequence. Several cases are faults that other tools had."""

import numpy as np
import pytest

import beamzoo
from beamzoo import ChannelData, Probe, Transmit
from beamzoo.classical import CLASSICAL, DAS
from beamzoo.errors import InputError
from beamzoo.focusing import Echoes, Lines, focus_lines
from beamzoo.metrics import point_spread
from point_echoes import acquire, around, noise_scan, peak, point_scan, pulse, walking

FORTY = np.radians(40)
AT_FORTY = (50e-3 * np.sin(FORTY), 50e-3 * np.cos(FORTY))
UNNAMED_PHASED = {"elements": 64, "pitch": 0.3e-3, "fc": 2.72e6}
FAN = [Transmit(angle, 50e-3) for angle in np.radians(np.arange(36.2, 45, 0.7))]


def assert_images(scan, point, beamformer=None, within=0.1e-3):
    image = (beamformer or DAS())(scan, **around(point))
    assert peak(image) == pytest.approx(point, abs=within)
    return image


@pytest.mark.parametrize("cycles", [2, 8])
def test_the_pulse_length_does_not_move_a_point(cycles):
    scan = point_scan(acquire(transmits=[Transmit(angle=0.15)]), (4e-3, 25e-3), cycles=cycles)
    assert_images(scan, (4e-3, 25e-3), within=0.03e-3)


@pytest.mark.parametrize("probe", ["P4-2", UNNAMED_PHASED])
@pytest.mark.parametrize("transmits", [FAN, [Transmit(angle=FORTY)], [Transmit(focus=-8e-3)]])
def test_a_phased_array_sees_a_point_at_40_degrees(probe, transmits):
    scan = point_scan(acquire(probe, transmits), AT_FORTY, 900)
    image = assert_images(scan, AT_FORTY, within=0.15e-3)
    whole_array = np.abs(scan.rf).max(axis=(0, 2)).sum()
    assert image.envelope.max() > 0.8 * whole_array
    assert peak(DAS()(scan)) == pytest.approx(AT_FORTY, abs=0.4e-3)


@pytest.mark.parametrize("focused", [True, False])
def test_a_convex_array_sees_a_point_at_its_sectors_edge(focused):
    x, z, angle = Probe.named("C5-2").surface(125)
    point = (x + 60e-3 * np.sin(angle), z + 60e-3 * np.cos(angle))
    transmits = walking("C5-2", range(118, 128), 60e-3) if focused else [Transmit(focus=-49.57e-3)]
    scan = point_scan(acquire("C5-2", transmits), point, 1200)
    assert_images(scan, point, within=0.15e-3)
    assert peak(DAS()(scan)) == pytest.approx(point, abs=0.4e-3)


@pytest.mark.parametrize("name", ["das", "mvdr"])
def test_a_focused_scan_has_no_seam_at_the_focal_depth(name):
    acquisition = acquire(transmits=walking("L7-4", range(56, 73), 20e-3))
    point = (0.05e-3, 20e-3)
    image = assert_images(point_scan(acquisition, point, 800), point, CLASSICAL[name]())
    # The point sits on the focal depth, so a seam would cut its image in two.
    steps = np.abs(np.diff(image.envelope, axis=0)).max(axis=1)
    above, below = image.envelope[49], image.envelope[51]
    assert np.abs(above - below).max() < 0.03 * image.envelope.max()
    assert steps[49:51].max() < steps.max() / 2


def test_silent_and_dead_elements_do_not_move_a_point():
    fires = 1.0 * (np.arange(128) >= 50)
    acquisition = acquire(transmits=[Transmit(angle=0.2, apodization=fires)])
    assert np.isnan(acquisition.transmits[0].delays(acquisition.probe, 1540)[:50]).all()
    rf = point_scan(acquisition, (9e-3, 25e-3)).rf
    rf[:, 3::10] = 0
    scan = ChannelData.from_array(rf, acquisition)
    das, mvdr = (assert_images(scan, (9e-3, 25e-3), CLASSICAL[name]()) for name in ("das", "mvdr"))
    assert mvdr.envelope.max() > 0.8 * das.envelope.max()


@pytest.mark.parametrize("name", CLASSICAL)
def test_64_moving_channels_of_128_give_the_whole_arrays_image(name):
    point, centres = (11.1e-3, 20e-3), range(93, 109)
    moving, whole = (
        point_scan(acquire(transmits=walking("L7-4", centres, 20e-3, receive=channels)), point, 800)
        for channels in (64, None)
    )
    image, expected = (assert_images(scan, point, CLASSICAL[name](), 0.15e-3) for scan in (moving, whole))
    assert np.abs(image.iq - expected.iq).max() < 1e-3 * expected.envelope.max()


def test_a_point_between_widely_spaced_beams_is_found():
    scan = point_scan(acquire(transmits=walking("L7-4", range(50, 80, 4), 100e-3)), (0.4e-3, 20e-3), 800)
    assert point_spread(assert_images(scan, (0.4e-3, 20e-3))).lateral < 0.65e-3


def test_one_focused_transmit_is_imaged_across_the_array():
    scan = point_scan(acquire(transmits=walking("L7-4", [70], 20e-3)), (2e-3, 20e-3), 800)
    image = DAS()(scan)
    assert image.x[0] < -18e-3
    assert peak(image) == pytest.approx((2e-3, 20e-3), abs=0.1e-3)


def test_transmits_may_come_in_any_order_and_share_a_line():
    sweep = walking("L7-4", range(60, 70), 20e-3)
    once, twice = (noise_scan(acquire(transmits=transmits)) for transmits in (sweep, sweep[::-1] + sweep))
    grid = around((0, 12e-3))
    assert np.allclose(DAS()(twice, **grid).iq, 2 * DAS()(once, **grid).iq, atol=1e-3)


def test_crossing_sweeps_are_refused():
    transmits = [Transmit(angle, 20e-3, (x, 0.0)) for angle in (-0.2, 0.2) for x in (-9e-3, 0, 9e-3)]
    with pytest.raises(InputError, match="axes cross"):
        DAS()(noise_scan(acquire(transmits=transmits)))


def test_delayed_lines_are_not_delayed_again():
    acquisition = acquire("P4-2", FAN, delayed=True)
    arrival = [transmit.origin_time(acquisition.probe, 1540) + 2 * 50e-3 / 1540 for transmit in FAN]
    time = np.arange(900) / acquisition.fs - np.array(arrival)[:, None, None]
    beam = np.exp(-((np.array([transmit.angle - FORTY for transmit in FAN]) / 0.025) ** 2))
    rf = np.repeat(pulse(time, acquisition.fc, 2).real * beam[:, None, None], 64, axis=1)
    scan = ChannelData.from_array(rf, acquisition)
    assert assert_images(scan, AT_FORTY).envelope.max() == pytest.approx(64, rel=0.02)
    assert np.abs(beamzoo.focus(scan, *AT_FORTY)) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("probe", "transmit", "point"),
    [
        ("L7-4", Transmit(angle=0.1), (-5e-3, 30e-3)),
        ("C5-2", Transmit(focus=-49.57e-3), (30e-3, 40e-3)),
        ("P4-2", Transmit(focus=-8e-3), AT_FORTY),
    ],
)
def test_scan_conversion_of_the_lattice_matches_focusing_each_pixel(probe, transmit, point):
    scan, grid = point_scan(acquire(probe, [transmit]), point), around(point)
    lines, ranges = Lines.of(scan.acquisition).covering(**grid, step=scan.acquisition.wavelength / 8)
    values = focus_lines(Echoes(scan), lines, ranges, f_number=1.5).sum(axis=-1)
    expected = DAS()(scan, **grid)
    top = expected.envelope.max()
    assert np.abs(lines.scan_convert(values, ranges, **grid) - expected.iq).max() < 0.04 * top
    # An envelope has cusps at its nulls, which no interpolation finds.
    assert np.abs(lines.scan_convert(np.abs(values), ranges, **grid) - expected.envelope).max() < 0.1 * top


def test_covering_keeps_a_margin_on_a_fixed_lattice():
    every, step = Lines.of(acquire()), 40e-6
    lines, ranges = every.covering([1e-3, 2e-3], [10.01e-3, 11e-3], step, margin=1e-3, spare=5, multiple=32)
    assert np.array_equal(lines.x, every.x[lines.start :][: len(lines)])
    assert (lines.x < 1e-3).sum() == (lines.x > 2e-3).sum() == 7
    assert ranges == pytest.approx(step * np.arange(224, 320))
