import numpy as np
import pytest
import torch

import beamzoo
from beamzoo.families.stft_dnn import Architecture, BandLimitedDas, StftDnn
from beamzoo.families.stft_dnn.eight_bit import EightBitNetworks
from beamzoo.families.stft_dnn.network import BinNetworks, summing_channels
from beamzoo.families.stft_dnn.stft import analyse, synthesise
from beamzoo.metrics import point_spread


@pytest.fixture(scope="module")
def scan():
    return beamzoo.sample().select(transmits=[2])


def untrained(**options):
    torch.manual_seed(0)
    architecture = Architecture(channels=33, hidden_layers=2, width=40)
    return StftDnn(architecture, StftDnn.build_network(architecture), **options)


def test_analysis_is_bins_3_to_5_of_a_16_point_dft_with_real_parts_first():
    rf = np.random.default_rng(0).standard_normal((2, 40, 5)).astype(np.float32)
    spectra = analyse(torch.from_numpy(rf), hop=2).numpy()
    assert spectra.shape == (2, 13, 3, 10)
    expected = np.fft.fft(rf[1, 6:22], axis=0)[3:6]
    np.testing.assert_allclose(spectra[1, 3], np.hstack([expected.real, expected.imag]), atol=1e-4)


@pytest.mark.parametrize("hop", [1, 2, 4, 8])
@pytest.mark.parametrize("frequency_bin", [3, 4, 5])
def test_a_tone_in_the_band_comes_back_as_its_analytic_signal(hop, frequency_bin):
    tone = torch.exp(1j * (2 * torch.pi * frequency_bin / 16 * torch.arange(64) + 0.3))[None, :, None]
    torch.testing.assert_close(synthesise(analyse(tone.real, hop), hop), tone, atol=1e-4, rtol=0)


def test_a_tone_outside_the_band_is_removed():
    tone = torch.cos(2 * torch.pi / 16 * torch.arange(64))[None, :, None]
    assert synthesise(analyse(tone, 2), 2).abs().max() < 1e-5


def test_initialisation_is_the_papers():
    network = BinNetworks(65, 2, 520)
    assert [tuple(weight.shape) for weight in network.weights] == [
        (3, 130, 520),
        (3, 520, 520),
        (3, 520, 130),
    ]
    for weight, bias in network.layers():
        assert weight.std().item() == pytest.approx((2 / weight.shape[1]) ** 0.5, rel=0.01)
        assert (bias == 0.01).all()


def test_band_limited_das_puts_a_point_where_das_does(scan):
    grid = np.linspace(2.5e-3, 5.5e-3, 61), np.linspace(14e-3, 16e-3, 61)
    images = BandLimitedDas(33)(scan, *grid), beamzoo.load("das", channels=33)(scan, *grid)
    limited, plain = map(point_spread, images)
    assert (limited.x, limited.z) == pytest.approx((plain.x, plain.z), abs=3e-5)
    assert images[0].envelope.max() / images[1].envelope.max() == pytest.approx(0.9, abs=0.15)


def test_the_folded_last_layer_sums_the_channels():
    model, spectra = untrained(float32=True), torch.randn(50, 3, 66)
    with torch.no_grad():
        summed = model.filter(spectra, summed=False).unflatten(-1, (2, 33)).sum(-1)
        torch.testing.assert_close(model.filter(spectra, summed=True), summed, atol=1e-3, rtol=1e-4)


def test_a_network_that_erases_everything_leaves_the_floor_of_the_linear_image(scan):
    architecture = Architecture(channels=33, hidden_layers=1, width=4, floor=0.35)
    network = StftDnn.build_network(architecture).requires_grad_(False)
    for parameter in network.parameters():
        parameter.zero_()
    grid = np.linspace(-3e-3, 3e-3, 21), np.linspace(18e-3, 22e-3, 41)
    linear = BandLimitedDas(33)(scan, *grid).envelope
    darkest = StftDnn(architecture, network)(scan, *grid).envelope
    np.testing.assert_allclose(darkest, 0.35 * linear, atol=1e-4 * linear.max())


def test_silence_gives_a_black_image(scan):
    silent = beamzoo.ChannelData.from_array(np.zeros_like(scan.rf), scan.acquisition)
    assert untrained()(silent, [0.0, 1e-3], [0.02, 0.021]).envelope.max() < 1e-30


def test_the_image_follows_the_input_scale_and_ignores_the_grid(scan):
    model = untrained(float32=True)
    x, z = np.linspace(-3e-3, 3e-3, 21), np.linspace(18e-3, 22e-3, 41)
    whole = model(scan, x, z).envelope
    faint = beamzoo.ChannelData.from_array(scan.rf * 1e-25, scan.acquisition)
    np.testing.assert_allclose(model(faint, x, z).envelope * 1e25, whole, atol=1e-3 * whole.max())
    np.testing.assert_allclose(
        model(scan, x[5:9], z[7::9]).envelope, whole[7::9, 5:9], atol=1e-3 * whole.max()
    )


def test_the_fast_precision_matches_float32(scan):
    grid = np.linspace(-3e-3, 3e-3, 21), np.linspace(18e-3, 22e-3, 41)
    fast, exact = (untrained(float32=flag)(scan, *grid).envelope for flag in (False, True))
    assert np.linalg.norm(fast - exact) < 0.02 * np.linalg.norm(exact)


x86 = pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs x86")


@x86
@pytest.mark.parametrize("name", ["stft-dnn.l7-4", "stft-dnn.c5-2", "stft-dnn.ge9l-d"])
def test_eight_bits_match_float32_on_the_apertures_of_a_scan(scan, name):
    fast, exact = (beamzoo.load(name, check=False, float32=flag) for flag in (False, True))
    assert EightBitNetworks.of(summing_channels(fast.network.layers()))
    grid = np.linspace(2e-3, 8e-3, 31), np.linspace(13e-3, 31e-3, 181)
    own, true = (model(scan, *grid).envelope for model in (fast, exact))
    assert 0 < np.linalg.norm(own - true) < 0.015 * np.linalg.norm(true)
    dark = true < np.median(true) / 3
    assert own[dark].mean() == pytest.approx(true[dark].mean(), rel=0.1)


@x86
def test_a_network_that_rounding_would_spoil_stays_in_floating_point():
    torch.manual_seed(0)
    layers = summing_channels(BinNetworks(33, 2, 200).requires_grad_(False).layers())
    # The output becomes the small difference between two large units.
    layers[1].weight[..., 1] = layers[1].weight[..., 0] + 0.01 * layers[1].weight[..., 1]
    layers[2].weight[:, 0], layers[2].weight[:, 1] = 1e4, -1e4
    assert EightBitNetworks.of(layers) is None
