"""The patch U-Net's pipeline, and the shipped model on closed-form echoes and measured wires."""

import numpy as np
import pytest
import torch

import beamzoo
from beamzoo import ChannelData, Transmit
from beamzoo.errors import InputError, MismatchError
from beamzoo.families.patch_unet import Architecture, PatchUnet, network
from beamzoo.families.patch_unet.patches import cut, scale, stitch
from beamzoo.focusing import Echoes, focus_lines
from beamzoo.metrics import point_spread
from point_echoes import acquire, around, noise_scan, point_scan

POINT = (3.33e-3, 24.1e-3)
SMALL = {"f_number": 1.5, "orders": 3, "patch_size": 32, "widths": (4, 4), "stretch": False}


@pytest.fixture(scope="module")
def model():
    return beamzoo.load("patch-unet.l7-4")


@pytest.fixture(scope="module")
def scan():
    return point_scan(acquire(), [POINT, (2e-3, 25e-3), (-18.5e-3, 12e-3), (18.7e-3, 30e-3)])


@pytest.mark.parametrize("size", [16, 32, 64])
def test_an_untrained_network_gives_das_to_the_arrays_ends(scan, size):
    architecture = Architecture(**SMALL | {"patch_size": size})
    untrained = PatchUnet(architecture, PatchUnet.build_network(architecture))
    x, z = np.linspace(-18.9e-3, 18.9e-3, 201), np.linspace(10e-3, 32e-3, 150)
    ours, das = untrained(scan, x, z).iq, beamzoo.load("das")(scan, x, z).iq
    assert np.linalg.norm(ours - das) < 0.08 * np.linalg.norm(das)


@pytest.mark.parametrize(("size", "shape"), [(16, (16, 44)), (32, (88, 60))])
def test_stitching_undoes_cutting(size, shape):
    planes = torch.rand(2, *shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(stitch(cut(planes, size)), planes)


def test_scale_dims_a_patch_into_the_range_of_das_and_brightens_it_only_on_request():
    das = torch.zeros(2, 2, 4, 4)
    das[:, :, 1, 2] = torch.tensor([3.0, 4.0])
    patches = torch.zeros(2, 2, 4, 4)
    patches[:, 1, 3, 3] = torch.tensor([10.0, 2.0])
    assert scale(patches, das, stretch=False).flatten().tolist() == pytest.approx([0.5, 1])
    assert scale(patches, das, stretch=True).flatten().tolist() == pytest.approx([0.5, 2.5])


def test_the_image_is_the_sum_of_the_networks_channel_data(model, scan):
    grid = around(POINT, 0.5e-3)
    lines, ranges, channels = model.channels(scan, **grid)
    image = model(scan, **grid).iq
    summed = lines.scan_convert(channels.sum(-1), ranges, **grid)
    np.testing.assert_allclose(summed, image, atol=1e-3 * np.abs(image).max())
    delayed = focus_lines(Echoes(scan), lines, ranges)
    assert np.linalg.norm(channels - delayed) > 0.3 * np.linalg.norm(delayed)


def test_a_pixel_does_not_depend_on_the_grid(model):
    scan, rng = noise_scan(acquire(), samples=1000), np.random.default_rng(0)
    x, z = np.linspace(-19e-3, 19e-3, 97), np.linspace(5e-3, 25e-3, 61)
    whole = model(scan, x, z).envelope
    corners = [(0, 0, 1), (96, 60, 1), (95, 3, 2), *rng.integers((0, 0, 1), (97, 61, 20), (8, 3)).tolist()]
    for column, row, count in corners:
        columns, rows = slice(column, column + count), slice(row, row + count)
        part = model(scan, x[columns], z[rows]).envelope
        np.testing.assert_allclose(part, whole[rows, columns], atol=0.01 * whole.mean())


@pytest.mark.parametrize("gain", [1e-25, -3e20, 0])
def test_the_image_scales_with_the_samples(model, scan, gain):
    grid = around(POINT, 1e-3)
    expected = abs(gain) * model(scan, **grid).envelope.astype(float)
    scaled = model(ChannelData.from_array(gain * scan.rf, scan.acquisition), **grid).envelope
    np.testing.assert_allclose(scaled, expected, rtol=0, atol=0.02 * expected.max())


def test_bfloat16_agrees_with_float32(model, scan, monkeypatch):
    fast = model(scan, **around(POINT)).envelope
    monkeypatch.setattr(network, "fast_dtype", lambda _: torch.float32)
    np.testing.assert_allclose(fast, model(scan, **around(POINT)).envelope, atol=0.02 * fast.max())


def test_a_point_is_nearly_as_narrow_as_mvdrs(model, scan):
    grid = around(POINT, 0.6e-3, 0.02e-3)
    ours, mvdr, das = (
        point_spread(each(scan, **grid)) for each in (model, beamzoo.load("mvdr"), beamzoo.load("das"))
    )
    assert ours.lateral <= 1.25 * mvdr.lateral < 0.6 * das.lateral
    assert np.hypot(ours.x - POINT[0], ours.z - POINT[1]) < 0.04e-3


def test_the_measured_wire_narrows_in_place(model, test_data):
    scan = beamzoo.read(test_data / "scans/garcia_l74/RFdata1.mat", fc=5e6).select(transmits=[3])
    grid = around((1.93e-3, 42.24e-3), 1.5e-3, 0.02e-3)
    ours, das = (point_spread(each(scan, **grid)) for each in (model, beamzoo.load("das")))
    assert ours.lateral <= 0.8 * das.lateral
    assert np.hypot(ours.x - das.x, ours.z - das.z) < 0.1e-3


def test_the_shipped_model_states_its_range_and_refuses_a_steered_wave(model):
    assert (model.valid_for.depths, model.valid_for.fc) == ((5e-3, 70e-3), (5e6, 5.3e6))
    with pytest.raises(MismatchError, match="steering"):
        model(noise_scan(acquire(transmits=[Transmit(0.2)])))


def test_a_patch_must_halve_at_every_level():
    with pytest.raises(InputError, match="cannot be halved"):
        Architecture.parse(SMALL | {"patch_size": 24, "widths": (4,) * 5}, "config.json")
