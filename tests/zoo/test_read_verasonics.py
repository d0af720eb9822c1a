"""Workspaces laid out as the format's description says, around echoes whose true place is known."""

import struct
from itertools import count

import numpy as np
import pytest

import beamzoo
from beamzoo.errors import InputError
from scan_files import ANGLES, FC, C, Rig, asked_for, assert_sharp_point, from_first_firing, write_mat

WAVELENGTH = C / FC
PEAK, LENS, START_DEPTH, COLUMNS, STREAM = 2.3, 1.7, 5.1, 64, 720
KEPT = {"NS200BW": (1, [0]), "BS100BW": (4, [0, 1]), "BS50BW": (8, [0, 1]), "BS67BW": (3, [0])}
PERMUTATION = np.random.default_rng(0).permutation(COLUMNS) + 1


def workspace(rig=None, delays=None, mode="NS200BW", frames=1, repeats=1):
    """Stored frame k, repeat r has the gain 1 + k * repeats + r."""
    rig = rig or Rig()
    delays = [from_first_firing(row) for row in delays or map(rig.plane, ANGLES)]
    period, slots = KEPT[mode]
    kept = np.flatnonzero(np.isin(np.arange(STREAM) % period, slots))
    times = (kept / 4 + 2 * START_DEPTH - PEAK - 2 * LENS) / FC
    records = np.concatenate([rig.echo(row, times).real.T for row in delays])
    connector = PERMUTATION[: rig.elements]
    data = np.zeros((len(records) * repeats, COLUMNS, frames), np.int16)
    for frame in range(frames):
        gains = 1 + frame * repeats + np.arange(repeats)
        data[:, connector - 1, frame] = np.concatenate([gain * np.round(200 * records) for gain in gains])
    acquisitions = len(delays) * repeats
    receive = [
        {
            "Apod": np.ones(rig.elements),
            "startDepth": START_DEPTH,
            "bufnum": 1,
            "framenum": frame + 1,
            "acqNum": k + 1,
            "mode": 0,
            "sampleMode": mode,
            "demodFrequency": FC / 1e6,
            "decimSampleRate": 4 * FC / 1e6,
            "startSample": k * len(kept) + 1,
            "endSample": (k + 1) * len(kept),
        }
        for frame in range(frames)
        for k in range(acquisitions)
    ]
    return {
        "RcvData": (data if frames > 1 else data[..., 0],),
        "Trans": {
            "name": "custom",
            "units": "wavelengths",
            "frequency": FC / 1e6,
            "lensCorrection": LENS,
            "type": int(bool(rig.radius)),
            "ElementPos": np.pad(rig.positions.T / WAVELENGTH, ((0, 0), (0, 2))),
            "Connector": connector,
        },
        "TW": {"peak": PEAK, "Parameters": np.array([FC / 1e6, 0.67, 2, 1])},
        "TX": [
            {"Delay": np.nan_to_num(row) * FC, "Apod": np.isfinite(row) * 1.0, "waveform": 1}
            for row in delays
        ],
        "Receive": receive,
        "Event": [{"tx": k % len(delays) + 1, "rcv": k + 1} for k in range(len(receive))]
        + [{"tx": 0, "rcv": 0}],
        "Resource": {
            "Parameters": {"speedOfSound": C},
            "RcvBuffer": {"numFrames": frames, "lastFrame": frames},
        },
    }


@pytest.fixture(params=["5", "7.3"])
def save(request, tmp_path):
    numbers = count()
    return lambda variables: write_mat(tmp_path / f"scan{next(numbers)}.mat", variables, request.param)


def gains(scan):
    peaks = [np.abs(scan.read_record(frame, 0)).max() for frame in range(scan.frames)]
    return np.round(np.array(peaks) / min(peaks)).tolist()


@pytest.mark.parametrize("mode", KEPT)
def test_sample_modes_with_start_depth_lens_and_pulse_peak(save, mode):
    scan = beamzoo.read(save(workspace(mode=mode)))
    assert [transmit.angle for transmit in scan.acquisition.transmits] == pytest.approx(ANGLES, abs=1e-6)
    assert_sharp_point(scan)


def test_paired_samples_are_true_iq(save):
    scan = beamzoo.read(save(workspace(mode="BS100BW")))
    times = scan.acquisition.t0[1] + np.arange(scan.samples) / FC
    expected = (
        200 * Rig().echo(from_first_firing(Rig().plane(ANGLES[1])), times) * np.exp(-2j * np.pi * FC * times)
    )
    assert np.linalg.norm(scan.read_record(0, 1) - expected) < 0.02 * np.linalg.norm(expected)


def test_millimetre_units_and_a_convex_array(save):
    rig = Rig(radius=40e-3)
    variables = workspace(rig, [rig.spherical(0, -40e-3), rig.spherical(-3e-3, -25e-3)])
    trans = variables["Trans"]
    trans |= {
        "units": "mm",
        **{key: trans[key] * WAVELENGTH * 1e3 for key in ("ElementPos", "lensCorrection")},
    }
    scan = beamzoo.read(save(variables))
    assert (scan.acquisition.probe.radius, scan.acquisition.probe.pitch) == pytest.approx((40e-3, 0.3e-3))
    assert scan.acquisition.transmits[1].focal_point == pytest.approx((-3e-3, -25e-3), abs=1e-6)
    assert_sharp_point(scan)


def test_the_ring_starts_at_its_oldest_frame_and_packed_images_are_frames(save):
    variables = workspace(frames=3, repeats=2)
    variables["Resource"]["RcvBuffer"]["lastFrame"] = 1
    scan = beamzoo.read(save(variables))
    assert len(scan.acquisition.transmits) == 3
    assert gains(scan) == [3, 4, 5, 6, 1, 2]
    variables["RcvData"][0][..., 1:] = 0
    assert gains(beamzoo.read(save(variables))) == [1, 2]


def test_events_pair_transmits_with_acquisitions(save):
    variables = workspace()
    variables["TX"].reverse()
    for event in variables["Event"][:3]:
        event["tx"] = 4 - event["tx"]
    assert_sharp_point(beamzoo.read(save(variables)))


def test_without_events_an_ambiguous_sequence_is_asked_for(save):
    variables = workspace()
    del variables["Event"]
    variables["TX"].insert(0, variables["TX"][1])
    assert asked_for(save(variables)) == {"sequence"}
    assert_sharp_point(beamzoo.read(save(variables), sequence="2, 3, 4"))


def test_one_of_several_buffers_is_asked_for(save):
    variables = workspace()
    variables["RcvData"] = (np.ones((10, COLUMNS)), np.zeros(0), *variables["RcvData"])
    variables["Receive"] = [receive | {"bufnum": 3} for receive in variables["Receive"]]
    assert asked_for(save(variables)) == asked_for(save(variables), buffer=2) == {"buffer"}
    assert_sharp_point(beamzoo.read(save(variables), buffer=3))


@pytest.mark.parametrize(("right", "wrong"), [("Connector", "ConnectorES"), ("ConnectorES", "Connector")])
def test_of_two_maps_onto_the_same_columns_the_coherent_one_is_chosen(save, right, wrong):
    variables = workspace()
    true_map = variables["Trans"]["Connector"]
    variables["Trans"] |= {right: true_map, wrong: np.sort(true_map)}
    scan = beamzoo.read(save(variables))
    assert scan.format.endswith(f"channel map {right}")
    assert_sharp_point(scan)


@pytest.mark.parametrize("older_software", [False, True])
def test_a_multiplexed_probe(save, older_software):
    """32 channels serve 48 elements, through another window for each transmit."""
    rig, element = Rig(), np.arange(48)
    windows = [(element >= first) & (element < first + 32) for first in (6, 11, 16)]
    delays = [
        np.where(window, rig.plane(angle), np.nan) for window, angle in zip(windows, ANGLES, strict=True)
    ]
    variables = workspace(rig, delays)
    by_element = variables["RcvData"][0][:, variables["Trans"].pop("Connector") - 1].reshape(3, STREAM, 48)
    data = np.zeros((3, STREAM, 32), np.int16)
    for k, window in enumerate(windows):
        data[k][:, element[window] % 32] = by_element[k][:, window]
        tx, receive = variables["TX"][k], variables["Receive"][k]
        tx["aperture"] = receive["aperture"] = k + 1
        if older_software:
            tx["Delay"], tx["Apod"], receive["Apod"] = tx["Delay"][window], np.ones(32), np.ones(32)
    table = np.transpose([(element % 32 + 1) * window for window in windows])
    variables["Trans"]["HVMux"] = {"Aperture" if older_software else "ApertureES": table}
    scan = beamzoo.read(save(variables | {"RcvData": (data.reshape(-1, 32),)}))
    assert np.array_equal(scan.acquisition.transmits[2].receive >= 0, windows[2])
    assert_sharp_point(scan, coherent=False)  # Each window's edge waves turn the phase differently.


def test_what_a_partial_workspace_lacks_is_asked_for(save):
    variables = workspace()
    variables["RData"] = variables.pop("RcvData")[0]
    del variables["TW"], variables["Resource"]
    path = save(variables)
    given = {}
    for name, value in {"c": C, "variable": "RData", "pulse_delay": PEAK / FC}.items():
        assert asked_for(path, **given) == {name}
        given[name] = value
    assert_sharp_point(beamzoo.read(path, **given))


def test_another_sound_speed_bends_the_waves_but_leaves_the_probe(save):
    delays = [Rig().plane(angle) for angle in ANGLES] + [Rig().spherical(2e-3, -20e-3)]
    scan = beamzoo.read(save(workspace(Rig(c=1450.0), delays)), c=1450)
    assert scan.acquisition.probe.pitch == pytest.approx(0.3e-3)
    assert_sharp_point(scan)


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        ("Trans", {"type": 2}, "matrix"),
        ("Receive", {"sampleMode": "NS200BWI"}, "NS200BWI"),
        ("Receive", {"endSample": 10**6}, "rows up to 1,000,000"),
    ],
)
def test_refusals_name_the_cause(save, where, change, message):
    variables = workspace()
    for entry in variables[where] if where == "Receive" else [variables[where]]:
        entry.update(change)
    with pytest.raises(InputError, match=message):
        beamzoo.read(save(variables))


def test_objects_in_a_saved_workspace_are_passed_over(tmp_path):
    path = write_mat(tmp_path / "scan.mat", workspace(), "5")
    text = b"".join(
        struct.pack("<II", 1, len(word)) + word.ljust(8, b"\0") for word in (b"fig", b"MCOS", b"Figure")
    )
    opaque = struct.pack("<IIII", 6, 8, 17, 0) + text + struct.pack("<II", 14, 0)
    path.write_bytes(path.read_bytes() + struct.pack("<II", 14, len(opaque)) + opaque)
    assert_sharp_point(beamzoo.read(path))
