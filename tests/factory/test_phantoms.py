import numpy as np
import pytest
from PIL import Image

import beamzoo
from beamfactory import phantoms
from beamfactory.simulation import simulate_scan
from beamzoo import Transmit
from beamzoo.errors import InputError
from beamzoo.metrics import Box, Disc, point_spread, speckle_snr
from simulated_scanners import L74, line, point, scanner

PLANE = scanner(t0=25e-6)
CELL = phantoms.resolution_cell(PLANE, 0.03, f_number=1.5)
REGION = Box(-0.013, 0.013, 0.024, 0.036)
X, Z = np.linspace(-0.011, 0.011, 221), np.linspace(0.026, 0.034, 161)


def image_of(phantom, density=15, thickness=0.0, seed=0):
    scatterers = phantom.scatterers(REGION, density, CELL, np.random.default_rng(seed), thickness)
    return beamzoo.load("das", f_number=1.5)(simulate_scan(PLANE, scatterers, 700), x=X, z=Z)


def decibels(values, reference):
    return 10 * np.log10(np.mean(values**2) / np.mean(reference**2))


@pytest.mark.parametrize(
    ("transmits", "f_number"),
    [
        ([Transmit()], 1.5),
        ([Transmit(a) for a in np.linspace(-0.2, 0.2, 9)], 2),
        ([line(L74, n, 0.04) for n in range(22, 42)], 2.07),
    ],
)
def test_the_resolution_cell_is_the_size_of_a_points_image(transmits, f_number):
    model, span = scanner(L74, transmits, t0=40e-6), np.linspace(-1.5e-3, 1.5e-3, 101)
    das = beamzoo.load("das", f_number=f_number)
    found = point_spread(das(simulate_scan(model, point(0, 0.04), 600), x=span, z=0.04 + span))
    cell = phantoms.resolution_cell(model, 0.04, f_number)
    assert (cell.lateral, cell.axial) == pytest.approx((found.lateral, found.axial), rel=0.2)


def test_the_slice_is_as_thin_as_diffraction_allows_at_the_lens_focus():
    expected = 0.886 * 1540 / L74.fc * L74.elevation_focus / L74.height
    assert phantoms.resolution_cell(PLANE, L74.elevation_focus).elevation == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("thickness", [0.0, None])
def test_dense_speckle_is_rayleigh(thickness):
    strips = [Box(-0.011, 0.011, z, z + 2e-3) for z in (0.026, 0.028, 0.030, 0.032)]
    images = [image_of(phantoms.speckle(), 40, thickness, seed) for seed in range(2)]
    assert np.mean([speckle_snr(image, s) for image in images for s in strips]) == pytest.approx(
        1.91, abs=0.06
    )


def test_lesions_are_imaged_at_their_contrast():
    discs = [(-7e-3, 0.03, 3.5e-3, -6.0), (7e-3, 0.03, 3.5e-3, 12.0)]
    even, image = image_of(phantoms.speckle()), image_of(phantoms.lesions(discs))
    for x, z, _, contrast in discs:
        inside = Disc(x, z, 2.5e-3)
        assert decibels(inside.values(image), inside.values(even)) == pytest.approx(contrast, abs=0.7)


@pytest.mark.parametrize(
    ("wire", "thickness", "density"), [(False, 0.0, 5), (False, None, 30), (True, None, 10)]
)
def test_targets_stand_at_their_level_above_speckle_of_any_density(wire, thickness, density):
    target = image_of(phantoms.points([(0, 0.03)], 30, wire), density, thickness).envelope.max()
    around = Box(-0.01, 0.01, 0.028, 0.032).values(image_of(phantoms.speckle(), density, thickness))
    assert decibels(target, around) == pytest.approx(30, abs=2)


def test_cysts_are_empty_and_density_counts_cells():
    phantom, cell = phantoms.cysts([(0, 0.03, 2e-3)]), phantoms.ResolutionCell(1e-3, 2e-3, 0.5e-3)
    x, y, z = phantom.scatterers(REGION, 25, cell, np.random.default_rng(0)).positions.T
    assert np.hypot(x, z - 0.03).min() >= 2e-3
    assert np.ptp(y) == pytest.approx(4e-3, rel=0.01)
    assert len(x) == pytest.approx(25 * (26 * 12 - np.pi * 4) * 4, rel=0.005)


def test_a_gradient_is_even_in_decibels():
    phantom = phantoms.gradient((-0.01, 0), (0.01, 0), (0, -60))
    assert 20 * np.log10(phantom([-0.02, -0.005, 0.01], 0.03)) == pytest.approx([0, -15, -60])


def test_tissue_is_seeded_and_spans_sixty_decibels():
    maps = np.array(
        [phantoms.tissue(REGION, np.random.default_rng(seed))(X, Z[:, None]) for seed in [0, *range(40)]]
    )
    assert np.array_equal(maps[0], maps[1])
    assert not np.array_equal(maps[1], maps[2])
    levels = 20 * np.log10(maps[maps > 0])
    assert -40.01 <= levels.min() < -30
    assert 15 < levels.max() <= 20.01
    assert (maps == 0).any()
    assert len(phantoms.tissue(REGION, np.random.default_rng(0), wires=3).targets) == 3


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "I;16"])
def test_pictures_read_the_same_in_any_mode(tmp_path, mode):
    grey = np.array([[255, 0], [204, 102]], np.uint8)
    image = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode)
    )
    image.save(tmp_path / "scène 1.png")
    phantom = phantoms.picture(tmp_path / "scène 1.png", REGION, dynamic_range=50)
    levels = 20 * np.log10(phantom([-0.005, 0.005], np.array([[0.025], [0.035]])))
    assert levels == pytest.approx(np.array([[0, -50], [-10, -30]]), abs=1e-6)
    assert phantom(0.02, 0.03) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: phantoms.cysts([(0, 70, 2.5)]), "Did you mean '70 mm'"),
        (lambda: phantoms.gradient((0, 0), (0, 0), (0, 1)), "must differ"),
        (lambda: phantoms.picture(__file__, REGION), "as a picture"),
        (lambda: phantoms.picture(np.full((2, 2), 200.0), REGION), "from 0 to 1"),
        (lambda: phantoms.speckle().scatterers(REGION, 1e9, CELL, np.random.default_rng()), "the limit"),
        (lambda: phantoms.speckle().scatterers(REGION, -1, CELL, np.random.default_rng()), "positive"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
