"""Quantities, settings, probes, transmits, acquisitions and channel data."""

import math

import numpy as np
import pytest
import torch

from beamzoo import Acquisition, ChannelData, Probe, Transmit, quantities, read
from beamzoo.errors import InputError
from beamzoo.probes import CATALOGUE
from beamzoo.settings import MAX_YAML_BYTES, read_yaml
from scan_files import C, Rig, from_first_firing

PROBE = Probe(elements=4, pitch=0.3e-3)
PLANE_WAVES = {"angles": [-0.1, 0.0, 0.1], "pitch": 0.3e-3, "fs": 20e6, "fc": 5e6}
RF = np.arange(2 * 3 * 4 * 5, dtype=np.float32).reshape(2, 3, 4, 5)


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        (quantities.frequency, "5.208 MHz", 5.208e6),
        (quantities.frequency, " 5.208e6 ", 5.208e6),
        (quantities.frequency, np.float32(2e6), 2e6),
        (quantities.element_size, "0.298mm", 0.298e-3),
        (quantities.position, "\N{MINUS SIGN}1.5 cm", -0.015),
        (quantities.sound_speed, "1.54 mm/\N{GREEK SMALL LETTER MU}s", 1540),
        (quantities.bandwidth, "75%", 0.75),
        (quantities.angle, "30\N{DEGREE SIGN}", pytest.approx(math.pi / 6)),
    ],
)
def test_quantities_as_typed(kind, typed, value):
    assert kind(typed) == value


@pytest.mark.parametrize(
    ("typed", "message"),
    [(5.2, "Did you mean '5.2 MHz'"), (math.nan, "outside"), (10**400, "outside|not a number")]
    + [(typed, "not a number") for typed in ("5,2 MHz", "5 mm", True, None, [5e6])],
)
def test_implausible_quantities_are_named(typed, message):
    with pytest.raises(InputError, match=f"^fc = .*({message})"):
        quantities.frequency(typed, "fc")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_from_any_editor(tmp_path, encoding):
    (tmp_path / "a.yaml").write_bytes("fs: 2e7\r\nname: été\r\nflag: no\r\n".encode(encoding))
    assert read_yaml(tmp_path / "a.yaml") == {"fs": 2e7, "name": "été", "flag": "no"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a: 1\na: 2", "duplicate key"),
        (b"a: [1", "not valid YAML"),
        (b"a: 2026-13-45", "not valid YAML"),
        (b"a: " + b"[" * 5000, "not valid YAML"),
        (b"a: caf\xe9", "UTF-8"),
        (b"a: !!python/name:os.system", "not valid YAML"),
        (
            b"a0: &a0 [1]\n"
            + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40)),
            "expand",
        ),
        (b"- 1", "key: value"),
        (b"#" * (MAX_YAML_BYTES + 1), "larger than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faulty_yaml(tmp_path, content, message):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "a.yaml")


def test_catalogue_names_in_any_spelling_and_with_overrides():
    assert [Probe.named(name.lower().replace("-", "")).name for name in CATALOGUE] == list(CATALOGUE)
    assert [Probe.named(name).kind for name in ("L7-4", "C5-2", "P4-2")] == ["linear", "convex", "phased"]
    probe = Probe.parse({"name": "l7-4", "pitch": "0.3 mm"}, "probe")
    assert (probe.elements, probe.pitch) == (128, 0.3e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("L7-5", "Did you mean 'L7-4'"),
        ({"elements": 64}, "pitch"),
        ({"elements": 64, "pitch": 0.3}, "pitch: .*Did you mean '0.3 mm'"),
        ({"elements": 64, "pitch": 3e-4, "widht": 2e-4}, "Did you mean 'width'"),
        ({"elements": 64, "pitch": 3e-4, "width": 4e-4}, "exceeds the pitch"),
        ({"elements": 64, "pitch": 3e-4, "radius": 5e-3}, "half circle"),
    ],
)
def test_impossible_probes(values, message):
    with pytest.raises(InputError, match=f"^my.yaml: .*{message}"):
        Probe.parse(values, "my.yaml")


@pytest.mark.parametrize("radius", [None, 30e-3])
@pytest.mark.parametrize("focus", [math.inf, 25e-3, -12e-3])
def test_firing_times_follow_the_geometry(radius, focus):
    rig, probe = Rig(radius=radius), Probe(elements=48, pitch=0.3e-3, radius=radius)
    firing = np.arange(48) > 9
    transmit = Transmit(0.2, focus, apodization=firing * 0.5)
    times = rig.plane(0.2) if math.isinf(focus) else rig.spherical(*transmit.focal_point) + focus / C
    times[~firing] = np.nan
    np.testing.assert_allclose(transmit.delays(probe, C), from_first_firing(times), atol=1e-15)
    assert transmit.origin_time(probe, C) == pytest.approx(-np.nanmin(times))


@pytest.mark.parametrize(
    ("transmits", "t0", "message"),
    [
        ((), 0, "at least one transmit"),
        ((Transmit(),), [0, 0], "2 values for 1"),
        ((Transmit(),) * 2, [0, math.nan], "t0"),
        ((Transmit(12.0),), 0, "Did you mean '12 deg'"),
        ((Transmit(focus=30.0),), 0, "focus"),
        ((Transmit(focus=math.nan),), 0, "focus"),
        ((Transmit(origin=(5.0, 0.0)),), 0, "origin"),
        ((Transmit(apodization=np.ones(3)),), 0, "3 weights"),
        ((Transmit(apodization=np.zeros(4)),), 0, "No element fires"),
        ((Transmit(receive=np.array([1, 4])),), 0, "elements below 4"),
        ((Transmit(), Transmit(receive=np.array([1, 2]))), 0, "must map 4 channels"),
    ],
)
def test_impossible_acquisitions(transmits, t0, message):
    with pytest.raises(InputError, match=message):
        Acquisition(PROBE, transmits, 20e6, 5e6, C, t0)


def test_selection_keeps_samples_angles_and_clocks_together():
    scan = ChannelData.plane_waves(RF, t0=[1e-6, 2e-6, 3e-6], **PLANE_WAVES)
    part = scan.select(transmits=[-1, 0]).select(frames=[1])
    np.testing.assert_array_equal(part.rf, RF[1, [2, 0]])
    assert [transmit.angle for transmit in part.acquisition.transmits] == [0.1, -0.1]
    assert part.acquisition.t0.tolist() == [3e-6, 1e-6]
    np.testing.assert_array_equal(scan.select(transmits=1, frames=0).rf, RF[0, [1]])
    for wrong in ([3], [0.5]):
        with pytest.raises(InputError, match="There is no transmit"):
            scan.select(transmits=wrong)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_torch_tensors_go_in(dtype):
    tensor = torch.tensor(RF[0], dtype=dtype, requires_grad=True)
    np.testing.assert_array_equal(ChannelData.plane_waves(tensor, **PLANE_WAVES).rf, RF[0])


@pytest.mark.parametrize(
    ("rf", "message"),
    [
        (RF[0, :2], r"should start with \(3, 4\)"),
        (np.zeros(9), "must be numbers with axes"),
        (np.full((3, 4, 5), "a"), "must be numbers"),
        (RF[..., :1], "empty"),
        (np.broadcast_to(0, (3, 4, 2**25)), "the limit is"),
    ],
)
def test_unusable_arrays(rf, message):
    with pytest.raises(InputError, match=message):
        ChannelData.plane_waves(rf, **PLANE_WAVES)


def test_an_array_of_samples_by_elements_is_not_taken_for_a_huge_probe(tmp_path):
    rf, given = np.ones((334, 128)), {"angles": [0], "pitch": 3e-4, "fs": 20e6, "fc": 5e6, "c": 1540, "t0": 0}
    with pytest.raises(InputError, match="334 elements of 128 samples each look like swapped axes"):
        ChannelData.plane_waves(rf, **given)
    np.save(tmp_path / "rf.npy", rf)
    with pytest.raises(InputError, match="swapped axes"):
        read(tmp_path / "rf.npy", axes="element, sample", **given)
    assert ChannelData.plane_waves(rf[:192], **given).samples == 128
