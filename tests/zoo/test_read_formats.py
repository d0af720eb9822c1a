"""UFF, PICMUS, CUBDL, zea and MUST files, written from each format's description."""

import numpy as np
import pytest
import pyuff_ustb

import beamzoo
from beamzoo.errors import InputError
from scan_files import (
    ANGLES,
    FC,
    C,
    Rig,
    asked_for,
    assert_sharp_point,
    from_first_firing,
    write_hdf5,
    write_mat,
)

FS, START = 4 * FC, 3.33e-6
RIG = Rig()
CLOCK = np.arange(700) / FS
both_signals = pytest.mark.parametrize("iq", [False, True], ids=["rf", "iq"])


def signal(rig, delays, times, iq, mixing_times):
    analytic = np.array([rig.echo(row, at) for row, at in zip(delays, times, strict=True)])
    return analytic * np.exp(-2j * np.pi * FC * mixing_times) if iq else analytic.real


def plane_waves(rig, starts, iq):
    """Each record begins `starts` after its wave passes the centre."""
    times = np.broadcast_to(starts, 3)[:, np.newaxis] + CLOCK
    return signal(rig, map(rig.plane, ANGLES), times, iq, times[:, np.newaxis])


@both_signals
def test_picmus(tmp_path, iq):
    data = plane_waves(RIG, START, iq)
    group = {
        "data": {"real": data.real.astype("f4"), "imag": data.imag.astype("f4")},
        "angles": ANGLES.astype("f4"),
        "probe_geometry": RIG.positions.astype("f4"),
        "sampling_frequency": [FS],
        "modulation_frequency": [FC * iq],
        "sound_speed": [C],
        "initial_time": [START],
    }
    path = write_hdf5(tmp_path / "scan.hdf5", {"US": {"US_DATASET0000": group}})
    if not iq:
        assert asked_for(path) == {"fc"}
    assert_sharp_point(beamzoo.read(path, fc=None if iq else FC))


def point(x, z):
    return pyuff_ustb.Point(distance=float(np.hypot(x, z)), azimuth=float(np.arctan2(x, z)), elevation=0.0)


def write_with_pyuff(path, sources, delays, iq=False, location="channel_data"):
    """`delays` are on UFF's clock. Each wave starts its record at another time."""
    lags = -0.77e-6 * np.arange(len(sources))
    data = signal(RIG, delays, START + lags[:, np.newaxis] + CLOCK, iq, START + CLOCK)
    waves = [pyuff_ustb.Wave(source=s, delay=float(lag)) for s, lag in zip(sources, lags, strict=True)]
    pyuff_ustb.ChannelData(
        sampling_frequency=FS,
        initial_time=START,
        sound_speed=C,
        modulation_frequency=FC * iq,
        pulse=pyuff_ustb.Pulse(center_frequency=FC),
        probe=pyuff_ustb.LinearArray(N=RIG.elements, pitch=RIG.pitch, origin=point(0, 0)),
        sequence=waves if len(waves) > 1 else waves[0],
        data=data.T,
    ).write(str(path), location, ignore_missing_compulsory_fields=True)
    return path


def plane_sources(angles):
    sources = [pyuff_ustb.Point(distance=np.inf, azimuth=float(angle), elevation=0.0) for angle in angles]
    return sources, list(map(RIG.plane, angles))


@both_signals
@pytest.mark.parametrize("angles", [ANGLES, ANGLES[:1]], ids=["several", "one"])
def test_uff_plane_waves(tmp_path, iq, angles):
    assert_sharp_point(beamzoo.read(write_with_pyuff(tmp_path / "scan.uff", *plane_sources(angles), iq)))


@pytest.mark.parametrize(
    "places",
    [[(-4e-3, -15e-3), (3e-3, -12e-3)], [(x, 30e-3) for x in np.arange(-2, 12) * 0.3e-3]],
    ids=["diverging", "focused"],
)
def test_uff_spherical_waves(tmp_path, places):
    delays = [RIG.spherical(x, z) + np.sign(z) * np.hypot(x, z) / C for x, z in places]
    scan = beamzoo.read(write_with_pyuff(tmp_path / "scan.uff", [point(*place) for place in places], delays))
    assert np.allclose([transmit.focal_point for transmit in scan.acquisition.transmits], places, atol=1e-8)
    assert_sharp_point(scan, coherent=len(places) == 2)


def test_uff_synthetic_aperture(tmp_path):
    x = RIG.positions[0, [20, 27, 36]]
    delays = [np.where(RIG.positions[0] == one, abs(one) / C, np.nan) for one in x]
    assert_sharp_point(
        beamzoo.read(write_with_pyuff(tmp_path / "a.uff", [point(one, 0) for one in x], delays))
    )


def test_uff_with_several_scans_asks_which(tmp_path):
    for name, angles in {"first": ANGLES[:2], "second": ANGLES}.items():
        path = write_with_pyuff(tmp_path / "scan.uff", *plane_sources(angles), location=name)
    assert asked_for(path) == {"variable"}
    assert len(beamzoo.read(path, variable="second").acquisition.transmits) == 3


def test_uff_without_channel_data_says_what_it_holds(tmp_path):
    path = write_hdf5(tmp_path / "image.uff", {"b_data": {"@class": "uff.beamformed_data"}})
    with pytest.raises(InputError, match=r"no channel data, only uff\.beamformed_data"):
        beamzoo.read(path)


@both_signals
@pytest.mark.parametrize("radius", [None, 40e-3])
def test_written_uff_comes_back_the_same(tmp_path, iq, radius):
    rig = Rig(radius=radius)
    inner = np.where(np.arange(48) > 9, 0, np.nan)
    delays = np.array(
        [rig.plane(0.1) + inner, rig.spherical(-2e-3, -20e-3), rig.spherical(2e-3, 50e-3) + inner]
    )
    delays = np.array([from_first_firing(row) for row in delays])
    data = signal(rig, delays, [START + CLOCK] * 3, iq, START + CLOCK)[:, :3:-1]
    np.save(tmp_path / "rf.npy", np.stack([data, 2 * data]))
    scan = beamzoo.read(
        tmp_path / "rf.npy", axes="frame transmit channel sample", fs=FS, fc=FC, c=C, t0=START, delays=delays,
        probe={"name": "Sonde à 48", "elements": 48, "pitch": rig.pitch, "radius": radius}, delayed=False,
        receive=np.arange(47, 3, -1), demodulation_frequency=FC, bandwidth=0.4,
    )  # fmt: skip
    beamzoo.write_uff(scan, tmp_path / "scan.uff")
    again = beamzoo.read(tmp_path / "scan.uff")
    assert (again.acquisition.probe, again.acquisition.bandwidth) == (scan.acquisition.probe, 0.4)
    assert again.acquisition.t0 == pytest.approx(START, abs=1e-11)
    for transmit, row in zip(again.acquisition.transmits, delays, strict=True):
        np.testing.assert_allclose(transmit.delays(again.acquisition.probe, C), row, atol=1e-11)
    np.testing.assert_allclose(again.rf[:, :, :3:-1], scan.rf, atol=1e-2)
    assert not again.rf[:, :, :4].any()


def test_written_uff_opens_in_pyuff_ustb_with_the_same_clock(tmp_path):
    original = write_with_pyuff(tmp_path / "theirs.uff", *plane_sources(ANGLES))
    beamzoo.write_uff(beamzoo.read(original), tmp_path / "ours.uff")
    theirs, ours = (
        pyuff_ustb.Uff(str(tmp_path / name)).read("channel_data") for name in ("theirs.uff", "ours.uff")
    )
    np.testing.assert_allclose(np.squeeze(ours.data), theirs.data, atol=1e-5)
    np.testing.assert_allclose(ours.probe.x, theirs.probe.x, atol=1e-9)
    for new, old in zip(ours.sequence, theirs.sequence, strict=True):
        assert new.source.azimuth == pytest.approx(old.source.azimuth)
        assert ours.initial_time + new.delay == pytest.approx(theirs.initial_time + old.delay, abs=1e-12)


def zea_track(iq, lag, **scan):
    delays = np.array([from_first_firing(RIG.plane(angle)) for angle in ANGLES])
    starts = START + 0.13e-6 * np.arange(3)
    data = signal(RIG, delays, starts[:, np.newaxis] - lag + CLOCK, iq, CLOCK).transpose(0, 2, 1)[np.newaxis]
    scan |= {"sampling_frequency": FS, "center_frequency": FC, "t0_delays": delays, "initial_times": starts}
    return {"data": {"raw_data": np.stack([data.real, data.imag][: 1 + iq], axis=-1)}, "scan": scan}


@both_signals
def test_zea_with_tracks_a_lens_and_a_receive_aperture(tmp_path, iq):
    time = np.arange(400) / 250e6 - 0.7e-6
    pulse = np.exp(-((time * FC / 1.5) ** 2)) * np.sin(2 * np.pi * FC * time)
    listening = np.arange(47, 7, -1)
    track = zea_track(
        iq, 0.7e-6 + 2e-6, sound_speed=C, waveforms_two_way=[pulse] * 3, rx_aperture_indices=[listening] * 3
    )
    track["data"]["raw_data"] = track["data"]["raw_data"][:, :, :, listening]
    probe = {"probe_geometry": RIG.positions.T, "lens_thickness": 1e-3, "lens_sound_speed": 1000.0}
    tree = {"probe": probe, "tracks": {"track_0": zea_track(iq, 0), "track_1": track}}
    path = write_hdf5(tmp_path / "scan.hdf5", tree)
    assert asked_for(path) == {"track"}
    assert asked_for(path, track=0) == {"c"}
    scan = beamzoo.read(path, track=1)
    assert scan.acquisition.bandwidth == pytest.approx(2 * np.sqrt(np.log(2)) / (1.5 * np.pi), abs=0.005)
    assert_sharp_point(scan)


def test_zea_in_its_older_layout(tmp_path):
    tree = zea_track(False, 1 / FC, sound_speed=C, probe_geometry=RIG.positions.T)
    assert_sharp_point(beamzoo.read(write_hdf5(tmp_path / "scan.hdf5", tree)))


def cubdl_file(folder, name, data, **fields):
    common = {
        "channel_data": data,
        "modulation_frequency": FC,
        "sampling_frequency": FS,
        "sound_speed": 1400.0,
    }
    return write_hdf5(folder / f"{name}.hdf5", common | fields)


@pytest.mark.parametrize("name", ["TSH002", "MYO002", "UFL001", "EUT001", "INS003", "OSL003", "JHU024"])
def test_cubdl_plane_waves(tmp_path, name):
    site = name[:3]
    c = {"TSH": 1540, "MYO": 1583, "UFL": 1526, "EUT": 1603, "INS": 1506, "OSL": 1543, "JHU": 1400}[site]
    rig = Rig(128 if site == "TSH" else 64, 0.245e-3 if site == "UFL" else 0.3e-3, c=c)
    angles = np.radians([-16, 0, 16]) if site == "INS" else ANGLES
    first_firing = np.array([rig.plane(angle).min() for angle in angles])
    row, positions = np.full((1, 3), START), {"element_positions": rig.positions + 5e-3}
    start, fields = {
        "TSH": (first_firing, {"angles": angles}),
        "MYO": (first_firing, {"angles": angles}),
        "UFL": (row[0], {"angles": np.degrees(angles), "channel_data_t0": START, "sampling_frequency": 1e6,
                         "channel_data_sampling_frequency": FS}),
        "EUT": (first_firing - 10 / FC, positions | {"transmit_direction": np.c_[angles, 0 * angles]}),
        "INS": (first_firing + START, positions | {"start_time": row}),
        "OSL": (row[0], positions | {"start_time": row, "transmit_direction": [angles, 0 * angles]}),
        "JHU": (row[0], {"angles": angles, "element_positions": rig.positions[0], "time_zero": row[0]}),
    }[site]  # fmt: skip
    data = signal(rig, map(rig.plane, angles), start[:, np.newaxis] + CLOCK, False, None)
    if site == "TSH":
        data = data.swapaxes(0, 1).reshape(128, -1)
    path = cubdl_file(tmp_path, name, data, **fields)
    assert_sharp_point(beamzoo.read(path))
    renamed = path.rename(tmp_path / "phantom.hdf5")
    assert asked_for(renamed) == {"site"}
    assert beamzoo.read(renamed, site=name.lower()).acquisition.c == c


@pytest.mark.parametrize("name", ["OSL008", "OSL011", "JHU001", "JHU019"])
def test_cubdl_focused_lines(tmp_path, name):
    count, focus = 31, 25e-3
    steps = np.arange(count) - 15
    angles, origins = (0.012 * steps, 0 * steps) if name == "OSL011" else (0 * steps, 0.15e-3 * steps)
    delays = [
        RIG.spherical(x + focus * np.sin(a), focus * np.cos(a)) + focus / C
        for a, x in zip(angles, origins, strict=True)
    ]
    start = 0.0 if name == "JHU001" else START
    fields = {"pitch": RIG.pitch, "transmit_focus": focus}
    if name != "JHU001":
        fields |= {
            "element_positions": RIG.positions,
            "transmit_direction": [angles + (name == "OSL008"), 0 * angles],
            "transmit_origin": [origins * (2 if name == "JHU019" else 1) + (name == "OSL011"), steps, steps],
            "start_time": np.full((1, count), -start if name == "JHU019" else start),
        }
    path = cubdl_file(tmp_path, name, signal(RIG, delays, [start + CLOCK] * count, False, None), **fields)
    assert_sharp_point(beamzoo.read(path), coherent=False)


@pytest.mark.parametrize("version", ["5", "7.3"])
@both_signals
def test_must_with_silent_elements(tmp_path, version, iq):
    delays = from_first_firing(np.where(np.arange(48) >= 12, RIG.plane(-0.1), np.nan))
    data = signal(RIG, [delays] * 2, [START + CLOCK] * 2, iq, START + CLOCK).T
    param = {"fs": FS, "fc": FC, "pitch": RIG.pitch, "t0": START, "TXdelay": delays, "radius": np.inf}
    scan = beamzoo.read(
        write_mat(tmp_path / "scan.mat", {"IQ" if iq else "RF": data, "param": param}, version)
    )
    assert scan.frames == 2
    assert np.array_equal(scan.acquisition.transmits[0].apodization, np.arange(48) >= 12)
    assert_sharp_point(scan)
