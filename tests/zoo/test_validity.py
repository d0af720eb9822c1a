"""A model refuses the acquisitions and depths that it was not validated on."""

from dataclasses import replace

import numpy as np
import pytest

import beamzoo
from beamzoo import Probe, Transmit
from beamzoo.errors import MismatchError
from beamzoo.models import AcquisitionRange, models_for
from point_echoes import acquire, around, point_scan
from tiny_family import tiny_family, tiny_model, write_tiny  # noqa: F401

pytestmark = pytest.mark.usefixtures("tiny_family")
POINT = (0.0, 20e-3)


def plane_waves(*degrees, probe="L7-4"):
    return acquire(probe, [Transmit(angle=angle) for angle in np.radians(degrees)])


def walking(probe, centres, focus=70e-3):
    x, z, tilt = Probe.named(probe).surface(centres)
    apertures = abs(np.arange(128) - np.array(centres)[:, None]) <= 32
    lines = zip(tilt, zip(x, z, strict=True), apertures, strict=True)
    return acquire(probe, [Transmit(angle, focus, origin, active * 1.0) for angle, origin, active in lines])


@pytest.mark.parametrize(
    ("trained", "given", "words"),
    [
        (walking("L7-4", [64]), plane_waves(0), "the waves are plane, but the model needs focused"),
        (
            walking("L7-4", [64]),
            walking("L7-4", [64], 30e-3),
            "focal distance is 30 mm, but the model needs 63 to 77",
        ),
        (walking("L7-4", [64]), walking("L7-4", [0]), "transmit aperture is 33 elements"),
        (plane_waves(-12, 0, 12), plane_waves(0), "number of transmits is 1, but the model needs 3"),
        (plane_waves(-12, 0, 12), plane_waves(-1, 0, 1), "steering span is 2 degrees"),
        (plane_waves(0), plane_waves(-12), "steering angle is 12 degrees"),
        (plane_waves(0), plane_waves(0, probe="L11-4v"), "centre frequency is 6.25 MHz"),
        (plane_waves(0), plane_waves(0, probe="GE 9L-D"), "pitch is 0.23 mm"),
        (plane_waves(0), plane_waves(0, probe="C5-2"), "the array is convex"),
        (plane_waves(0), acquire(transmits=[Transmit(receive=np.arange(64))]), "receive aperture is 64"),
    ],
)
def test_each_mismatch_is_named(trained, given, words):
    valid_for = AcquisitionRange.around(trained)
    assert not valid_for.mismatches(trained)
    assert words in "\n".join(valid_for.mismatches(given))
    assert not AcquisitionRange().mismatches(given)


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (plane_waves(0), plane_waves(0, probe={"elements": 128, "pitch": 0.3e-3, "fc": 5e6})),
        (walking("L7-4", [64]), walking("L7-4", range(128))),
        (walking("C5-2", [64]), walking("C5-2", range(128))),
    ],
)
def test_the_same_set_up_in_another_lab_fits(trained, given):
    assert not AcquisitionRange.around(trained).mismatches(given)


def test_ranges_take_units():
    valid_for = AcquisitionRange.parse({"fc": ["5 MHz", "5.3 MHz"], "depths": ["5 mm", "7 cm"]}, "test")
    assert valid_for.describe() == {"centre frequency": "5 to 5.3 MHz", "depth": "5 to 70 mm"}


def test_the_refusal_says_what_to_do_and_force_marks_the_image(tmp_path):
    steered = plane_waves(-5, 5)
    write_tiny(tmp_path / "cards" / "tiny.l7-4")
    write_tiny(tmp_path / "cards" / "tiny.two", name="tiny.two", acquisition=steered)
    scan = replace(point_scan(steered, POINT), source="my scan.mat")
    assert models_for(steered) == ["tiny.two"]
    advice = r"(?s)transmits is 2.*fit: tiny\.two.*beamfactory init --like 'my scan\.mat'"
    with pytest.raises(MismatchError, match=advice):
        beamzoo.load("tiny.l7-4")(scan)
    assert not beamzoo.load("tiny.l7-4", check=False)(scan, **around(POINT)).validated
    assert not beamzoo.load("tiny.l7-4")(scan, **around(POINT), check=False).validated
    chosen = beamzoo.load("tiny")(scan, **around(POINT))
    assert (chosen.beamformer, chosen.validated) == ("tiny.two", True)


def test_only_the_valid_depths_are_imaged():
    model, scan, x = tiny_model(), point_scan(acquire(), POINT), np.zeros(1)
    image = model(scan, x)
    assert 10e-3 <= image.z[0] < 10.1e-3
    assert 29.9e-3 < image.z[-1] <= 30e-3
    np.testing.assert_allclose(image.envelope, 2 * beamzoo.load("das")(scan, x, image.z).envelope)
    deep = np.linspace(15e-3, 40e-3, 50)
    with pytest.raises(MismatchError, match=r"10 to 30 mm deep, but z runs from 15 to 40 mm"):
        model(scan, x, deep)
    assert not model(scan, x, deep, check=False).validated
    with pytest.raises(MismatchError, match="the scan runs from"):
        tiny_model(depths=(0.1, 0.2))(scan)


def test_a_sector_ends_in_an_arc_at_the_valid_depth():
    acquisition = acquire("P4-2", [Transmit(focus=-5e-3)])
    x, z = np.array([0, 15e-3]), np.array([29e-3])
    scan = point_scan(acquisition, [(position, z[0]) for position in x])
    centre, corner = tiny_model(acquisition=acquisition)(scan, x, z).envelope[0]
    assert centre > 0 == corner
    assert beamzoo.load("das")(scan, x, z).envelope.all()
