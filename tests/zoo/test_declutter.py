"""What holds for a declutter network whatever its weights."""

import numpy as np
import pytest
import torch

from beamzoo import ChannelData, Transmit
from beamzoo.classical import DAS
from beamzoo.families.declutter import Architecture, Declutter
from beamzoo.families.declutter.lattice import Lattice, all_lines, element_count
from beamzoo.families.declutter.network import REACH, STRIDE, GainNetwork, beam_powers
from beamzoo.focusing import focus
from point_echoes import acquire, noise_scan, walking

X, Z = np.linspace(-12e-3, 12e-3, 81), np.linspace(2e-3, 40e-3, 127)
SCANNERS = {
    "plane": acquire(),
    "compounded": acquire("GE 9L-D", [Transmit(-0.1), Transmit(0.1)]),
    "phased": acquire("P4-2", [Transmit(focus=-10e-3)]),
    "convex": acquire("C5-2", walking("C5-2", range(40, 88), 50e-3, 33, 32)),
}


def untrained(**options):
    torch.manual_seed(0)
    network = GainNetwork(4).eval().requires_grad_(False)
    network.head.weight *= 5
    return Declutter(Architecture(width=4), network, **options)


@pytest.mark.parametrize("scanner", SCANNERS)
def test_the_image_is_das_times_a_gain_that_no_grid_changes(scanner):
    scan = noise_scan(SCANNERS[scanner], 1400)
    image, gain = untrained()(scan, X, Z), untrained(output="gain")(scan, X, Z).envelope
    assert 0.0316 <= gain.min() < 0.8 * gain.max() <= 0.8
    np.testing.assert_allclose(image.iq, gain * DAS()(scan, X, Z).iq, rtol=1e-5)
    part = untrained(output="gain")(scan, X[47:60:3], Z[100:110])
    np.testing.assert_allclose(part.envelope, gain[100:110, 47:60:3], rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-25, 3e4])
def test_the_scale_of_the_input_does_not_matter(scale):
    scan, model = noise_scan(acquire(), 1400), untrained(output="gain")
    scaled = ChannelData.from_array(scan.rf * np.float32(scale), scan.acquisition)
    np.testing.assert_allclose(model(scaled, X, Z).envelope, model(scan, X, Z).envelope, rtol=1e-3)


def test_silence_stays_silent():
    scan = ChannelData.from_array(np.zeros((128, 500)), acquire())
    assert not untrained()(scan, X, Z).envelope.any()


@pytest.mark.parametrize("centres", [[64], range(24, 104, 16)])
def test_lines_too_sparse_to_judge_are_left_as_das(centres):
    scan = noise_scan(acquire("L7-4", walking("L7-4", centres, 30e-3)), 1400)
    assert (untrained(output="gain")(scan, X, Z).envelope == 1).all()


def test_no_output_depends_on_input_beyond_the_reach():
    network, size = untrained().network, 2 * REACH + 3 * STRIDE
    powers = (torch.rand(1, 6, size, size) + 0.1).requires_grad_()
    first = REACH + STRIDE
    removed = network(powers, torch.zeros(1, 5, size, size))
    for offset in (0, STRIDE - 1):
        (slope,) = torch.autograd.grad(removed[0, first + offset, first + offset], powers, retain_graph=True)
        assert REACH / 2 < (slope[0].nonzero()[:, 1:] - first - offset).abs().max() <= REACH


def test_the_beams_are_the_apodisations_that_they_are_named_for():
    acquisition = acquire()
    scan, ranges = noise_scan(acquisition, 1400), np.array([20e-3, 30e-3])
    lattice = Lattice.of(acquisition, all_lines(acquisition)[120:121], ranges)
    counts = element_count(torch.from_numpy(lattice.geometry())[None])
    np.testing.assert_allclose(counts[0], lattice.points.count, rtol=1e-5)

    channels = focus(scan, lattice.lines.x, ranges)[0, 0]
    channels = channels[channels != 0]
    turn = 2 * np.pi * (np.arange(len(channels)) - (len(channels) - 1) / 2) / len(channels)
    beams = np.array([(channels * np.exp(-1j * order * turn)).sum() for order in (-1, 0, 1)], np.complex64)
    parts = torch.from_numpy(beams.view(np.float32)).reshape(1, 6, 1, 1)
    windows = (1, 1 + np.cos(turn), 1 - np.sin(turn), 1 + np.sin(turn))
    expected = [abs((channels * window).sum()) ** 2 for window in windows]
    np.testing.assert_allclose(beam_powers(parts, torch.ones(1, 1, 1)).ravel()[:4], expected, rtol=1e-3)
