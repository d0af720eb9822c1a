from dataclasses import astuple

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

import beamzoo
from beamzoo import Image, metrics
from beamzoo.errors import InputError
from beamzoo.metrics import Box, Disc, Ring, parse_region
from beamzoo.metrics.similarity import image_ssim, ssim

X, Z = np.linspace(-10e-3, 10e-3, 500), np.linspace(20e-3, 40e-3, 600)
LESION, BACKGROUND = Disc(0, 30e-3, 5e-3), Ring(0, 30e-3, 6e-3, 9e-3)


def speckle(lesion=0.25, scale=1.0):
    amplitude = np.where(LESION.mask(X, Z), lesion, 1) * np.random.default_rng(0).rayleigh(
        size=(Z.size, X.size)
    )
    return Image((scale * amplitude).astype(np.float32), X, Z)


@pytest.mark.parametrize("scale", [1.0, 1e-25, 1e25])
@pytest.mark.parametrize("level", [0.25, 2.0])
def test_rayleigh_speckle_gives_the_closed_forms(scale, level):
    image, snr, power = speckle(level, scale), np.sqrt(np.pi / (4 - np.pi)), level**2
    separation = snr * abs(1 - level) / np.hypot(1, level)
    found = metrics.contrast(image, LESION, BACKGROUND)
    assert found.cr == pytest.approx(-20 * np.log10(level), abs=0.06)
    assert found.cnr == pytest.approx(20 * np.log10(separation), abs=0.1)
    assert found.speckle_snr == pytest.approx(snr, abs=0.02)
    assert found.gcnr == pytest.approx(abs(power ** (power / (1 - power)) * (1 - power)), abs=0.006)
    assert metrics.cnr(image, LESION, BACKGROUND, "cubdl") == pytest.approx(separation, rel=0.012)
    # Log-compressed speckle has a standard deviation of 5.57 dB at any level.
    picmus = 20 * np.log10(abs(20 * np.log10(level)) / 5.57)
    assert metrics.cnr(image, LESION, BACKGROUND, "picmus") == pytest.approx(picmus, abs=0.1)


@pytest.mark.parametrize("definition", metrics.CNR_DEFINITIONS)
@pytest.mark.filterwarnings("error")
def test_each_cnr_names_its_definition_and_survives_a_black_lesion(definition):
    found = metrics.contrast(speckle(0), LESION, BACKGROUND, definition)
    assert any(definition in label.casefold() for label in found.labelled())
    assert (found.cr, found.gcnr, np.isfinite(found.cnr)) == (np.inf, 1, True)


def test_gcnr_ignores_grey_maps_and_outliers():
    image = speckle()
    bent = image.envelope**2
    bent.flat[BACKGROUND.mask(X, Z).argmax()] = 1e9
    expected = metrics.gcnr(image, LESION, BACKGROUND)
    assert metrics.gcnr(Image(bent, X, Z), LESION, BACKGROUND) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("snr", [-10, 0, 20])
@pytest.mark.parametrize("convert", [lambda v: (1e-25 * v).astype(np.complex64), lambda v: v.real + 128])
def test_interframe_snr_recovers_the_added_noise(snr, convert):
    signal, *noises = np.random.default_rng(1).normal(size=(3, 200_000, 2)) @ [1, 1j]
    frames = [convert(signal + noise * 10 ** (-snr / 20)) for noise in noises]
    assert metrics.interframe_snr(*frames) == pytest.approx(snr, abs=0.25)


@pytest.mark.parametrize("step", [1, 3, -3])
def test_a_gaussian_spot_has_its_true_position_and_widths(step):
    x, z = X[::step], Z[::step]
    spot = np.exp(-4 * np.log(2) * (((x - 1.23e-3) / 0.8e-3) ** 2 + ((z[:, None] - 31.11e-3) / 0.5e-3) ** 2))
    spot[0, 0] = 9
    image = Image((1e-25 * spot).astype(np.float32), x, z)
    found = metrics.point_spread(image, LESION)
    assert astuple(found) == pytest.approx((1.23e-3, 31.11e-3, 0.8e-3, 0.5e-3), abs=5e-6)
    assert np.isnan(metrics.point_spread(image).lateral)


def test_a_measured_phantom_gives_its_reference_figures(test_data):
    scan = beamzoo.read(test_data / "scans/verasonics_ge9ld/ContrastTarget_7A24R.mat")
    image = beamzoo.load("das")(scan, np.arange(-14e-3, 2e-3, 5e-5), np.arange(36e-3, 47e-3, 5e-5))
    cyst = metrics.contrast(image, parse_region("disc -2.7 42.7 1.3"), parse_region("ring -2.7 42.7 2.5 3.8"))
    assert (cyst.cr, cyst.cnr) == pytest.approx((21.9, 4.3), abs=0.4)
    assert cyst.gcnr == pytest.approx(0.95, abs=0.02)
    wire = metrics.point_spread(image, parse_region("disc -11.8 37.6 1"))
    assert astuple(wire) == pytest.approx((-11.8e-3, 37.62e-3, 0.62e-3, 0.5e-3), abs=0.06e-3)


@pytest.mark.parametrize(
    "text", ["disc -2.7,42.7,1.3", "Disk(\N{MINUS SIGN}2.7 mm, 42.7mm, 1.3)", " circle: -2.7; 42.7; 1.3 "]
)
def test_regions_are_typed_in_millimetres(text):
    assert parse_region(text) == Disc(-2.7e-3, 42.7e-3, 1.3e-3)


def test_a_difference_has_the_right_area_and_survives_as_text():
    region = Box(-8e-3, 8e-3, 24e-3, 36e-3) - LESION
    assert parse_region(str(region)) == region
    assert region.mask(X, Z).mean() * 400 == pytest.approx(16 * 12 - 25 * np.pi, rel=0.01)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: parse_region("disc 2,7 42,7 1,3"), "6 numbers.*decimal point"),
        (lambda: parse_region("rign 0,30,2,3"), "Did you mean 'ring'"),
        (lambda: Disc(0, 30, 2), "Did you mean '30 mm'"),
        (lambda: Disc(0, 0.07, 0.002).values(speckle()), "0 pixels.*box -10, 10, 20, 40"),
        (lambda: LESION.values(Image(np.ones((2, Z.size, X.size)), X, Z)), "one frame"),
        (lambda: metrics.cnr(speckle(), LESION, BACKGROUND, "mine"), "cubdl, luchies, picmus"),
        (lambda: image_ssim(speckle(), Image(speckle().envelope, X + 1e-3, Z)), "one grid"),
        (lambda: ssim(torch.ones(8, 8), torch.ones(8, 8)), "at least 11"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_ssim_follows_its_definition_and_has_gradients():
    def mean(values):
        return gaussian_filter(values, 1.5, radius=5, axes=(-2, -1))[..., 5:-5, 5:-5]

    a, noise = np.random.default_rng(2).random((2, 3, 30, 40))
    b = 0.6 * a + 0.2 * noise
    luminance = (2 * mean(a) * mean(b) + 1e-4) / (mean(a) ** 2 + mean(b) ** 2 + 1e-4)
    variances = mean(a * a) - mean(a) ** 2 + mean(b * b) - mean(b) ** 2
    expected = luminance * (2 * (mean(a * b) - mean(a) * mean(b)) + 9e-4) / (variances + 9e-4)
    first, second = (torch.tensor(1e-25 * each, dtype=torch.float32, requires_grad=True) for each in (a, b))
    with torch.autocast("cpu", torch.bfloat16):
        found = ssim(first, second, 1e-25)
    np.testing.assert_allclose(found.detach(), expected.mean((1, 2)), atol=1e-5)
    found.sum().backward()
    assert (second.grad * (first - second)).sum() > 0


def test_image_ssim_ignores_scale_but_not_content():
    assert image_ssim(speckle(scale=1e-25), speckle()) == pytest.approx(1, abs=1e-3)
    assert image_ssim(speckle(0.001), speckle()) < 0.85
