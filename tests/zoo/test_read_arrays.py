"""Plain arrays, scan descriptions, damaged files and limits."""

import io
import tracemalloc
import zipfile
from itertools import permutations

import h5py
import numpy as np
import pytest

import beamzoo
from beamzoo.errors import InputError
from beamzoo.readers.stored import Records, Stored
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

FS, T0 = 4 * FC, 2.1e-6
TIMES = T0 + np.arange(700) / FS
ANALYTIC = np.array([Rig().echo(from_first_firing(Rig().plane(angle)), TIMES) for angle in ANGLES])
RF = ANALYTIC.real
NUMBERS = {"pitch": 0.3e-3, "fs": FS, "fc": FC, "c": C, "t0": T0, "angles": ANGLES}
GIVEN = NUMBERS | {"axes": "transmit element sample"}
CLEAN = """\
file: rf.npy
axes: [transmit, element, sample]
pitch: 0.0003
fs: 20000000.0
fc: 5000000.0
c: 1540
t0: 0.0000021
angles: [-7 deg, 1 deg, 10 deg]
"""
SUFFIXES = ["npy", "npz", "hdf5", "5.mat", "7.3.mat"]


def save(folder, suffix, array, **others):
    path = folder / f"rf.{suffix}"
    if suffix == "npy":
        np.save(path, array)
    elif suffix == "npz":
        np.savez_compressed(path, rf=array, **others)
    elif suffix == "hdf5":
        write_hdf5(path, {"rf": array} | others, compression="gzip")
    else:
        write_mat(path, {"rf": array} | others, suffix.removesuffix(".mat"))
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_axis_order_in_every_container(tmp_path, suffix):
    data = np.random.default_rng(0).integers(-99, 99, (2, 3, 6, 20), np.int16)
    names = np.array(["frames", "Angle", "channel", "time"])
    for number, order in enumerate(permutations(range(4))):
        (folder := tmp_path / str(number)).mkdir()
        path = save(folder, suffix, data.transpose(order))
        np.testing.assert_array_equal(beamzoo.read(path, **NUMBERS, axes=names[list(order)]).rf, data)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_iq_on_the_centre_clock_with_its_pulse_delay_left_in(tmp_path, suffix):
    iq = np.array([Rig().echo(Rig().plane(angle) + 0.5e-6, TIMES) for angle in ANGLES])
    path = save(tmp_path, suffix, iq * np.exp(-2j * np.pi * 4.6e6 * TIMES))
    given = GIVEN | {"clock": "centre", "pulse_delay": "0.5 us"}
    assert asked_for(path, **given) == {"demodulation_frequency"}
    assert_sharp_point(beamzoo.read(path, demodulation_frequency=4.6e6, **given))


def test_i_and_q_along_an_axis(tmp_path):
    path = save(tmp_path, "npy", np.stack([RF, ANALYTIC.imag]))
    assert_sharp_point(
        beamzoo.read(path, **NUMBERS, axes="iq transmit element sample", demodulation_frequency=0)
    )


def test_delays_that_do_not_start_at_zero_set_the_clock(tmp_path):
    delays = np.array([Rig().plane(angle) for angle in ANGLES])
    delays[:, :5] = np.nan
    path = save(tmp_path, "npz", np.array([Rig().echo(row, TIMES).real for row in delays]), table=delays)
    assert_sharp_point(beamzoo.read(path, **GIVEN | {"angles": None, "delays": "table"}))


@pytest.mark.parametrize("clock", ["firing", "Center"])
@pytest.mark.parametrize("radius", [None, 40e-3])
def test_focused_lines_from_a_walking_aperture(tmp_path, radius, clock):
    rig, middles, records = Rig(96, radius=radius), range(44, 60), []
    x, _, z = rig.positions[:, middles]
    for middle, tilt, *origin in zip(middles, np.arcsin(x / (radius or np.inf)), x, z, strict=True):
        delays = rig.spherical(*(origin + 16e-3 * np.array([np.sin(tilt), np.cos(tilt)])))
        delays[abs(np.arange(96) - middle) > 16] = np.nan
        zero = np.nanmin(delays) if clock == "firing" else delays[middle]
        records.append(rig.echo(delays - zero, TIMES).real[middle - 20 : middle + 21])
    path = save(tmp_path, "npy", np.array(records))
    given = GIVEN | {"angles": None, "origins": x, "receive": "centred", "clock": clock, "delayed": False}
    given["probe"] = {"elements": 96, "pitch": rig.pitch, "radius": radius}
    assert asked_for(path, **given) == {"aperture", "focus"}
    assert_sharp_point(beamzoo.read(path, aperture=33, focus="16 mm", **given), coherent=False)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_a_cell_of_transmits_and_parameters_in_a_struct(tmp_path, version):
    variables = {"shots": tuple(RF), "setup": {"rate": FS / 1e6, "steer": np.degrees(ANGLES)}}
    path = write_mat(tmp_path / "lab.mat", variables, version)
    given = GIVEN | {"fs": "setup/rate MHz", "angles": "setup/steer deg"}
    assert asked_for(path, **given) == {"variable"}
    assert_sharp_point(beamzoo.read(path, variable="shots/*", **given))


def test_starred_names_run_in_numerical_order(tmp_path):
    path = write_hdf5(tmp_path / "lab.h5", {f"frame{k}": k * RF[:, :4, :8] + k for k in range(1, 12)})
    scan = beamzoo.read(path, **NUMBERS, variable="frame*", axes="frame transmit element sample")
    assert scan.rf[:, 0, 0, 0].round().tolist() == list(range(1, 12))


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_a_file_that_names_its_parameters_needs_nothing_more(tmp_path, suffix):
    path = save(tmp_path, suffix, RF, **GIVEN)
    assert_sharp_point(beamzoo.read(path))
    assert beamzoo.read(path, c="1.48 mm/us").acquisition.c == 1480


def test_nothing_is_guessed(tmp_path):
    assert asked_for(save(tmp_path, "npy", RF)) == set(GIVEN)
    assert asked_for(save(tmp_path, "npz", RF, **GIVEN | {"angles": [-0.5, 0, 0.5]})) == {"angles"}
    assert asked_for(save(tmp_path, "hdf5", RF, TxFocus=0.03, **GIVEN)) == {"focus"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fc": 5.2}, "fc: 5.2 is outside .* Did you mean '5.2 MHz'"),
        ({"angles": [-1, 0, 1]}, "'1 deg' or '1 rad'"),
        ({"angles": [0.1, 0.2]}, "angles has 2 entries, but the scan has 3"),
        ({"angles": 0.0}, "angles has 1 entries"),
        ({"axes": "element sample"}, r"shape \(3, 48, 700\)"),
        ({"axes": "transmit elemnt sample"}, "Did you mean 'element'"),
        ({"probe": "l7-4"}, "128 elements, but .* has 48"),
        ({"pich": 1e-3}, "Did you mean 'pitch'"),
        ({"variable": "rff"}, "Did you mean 'rf'"),
        ({"buffer": 2}, "buffer does not apply"),
        ({"receive": np.arange(48) - 0.5}, "receive"),
        ({"delays": np.random.default_rng(0).uniform(0, 3e-6, (3, 48))}, "neither a plane nor a spherical"),
    ],
)
def test_wrong_parameters_are_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        beamzoo.read(save(tmp_path, "npy", RF), **GIVEN | change)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("20000000.0", "2e7"),
        ("20000000.0", "20 MHz"),
        ("20000000.0", "20_000_000"),
        ("5000000.0", "5.0E+6  # the probe's"),
        ("5000000.0", "5mhz"),
        ("0.0003", "300 \N{GREEK SMALL LETTER MU}m"),
        ("0.0000021", "2.1\N{NO-BREAK SPACE}\N{MICRO SIGN}s"),
        ("[-7 deg, 1 deg, 10 deg]", "[-7, 1, 10 deg]"),
        ("[-7 deg, 1 deg, 10 deg]", "[-7 1 10 degrees]"),
        ("[-7 deg, 1 deg, 10 deg]", "\N{MINUS SIGN}7\N{DEGREE SIGN}, 1\N{DEGREE SIGN}, 10\N{DEGREE SIGN}"),
        ("[transmit, element, sample]", "Transmits, Elements, Samples"),
        ("\n", "\r\n"),
        ("file:", "\ufeffradius:\nfile:"),
    ],
)
def test_descriptions_as_people_type_them(tmp_path, old, new):
    (folder := tmp_path / "mes données").mkdir()
    save(folder, "npy", RF)
    (folder / "scan.yaml").write_bytes(CLEAN.replace(old, new).encode())
    found = beamzoo.read(folder / "scan.yaml").acquisition
    assert (found.probe.pitch, found.fs, found.fc, found.c) == (0.3e-3, FS, FC, C)
    assert found.t0 == pytest.approx(T0)
    assert [transmit.angle for transmit in found.transmits] == pytest.approx(ANGLES)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c: 1540", "c: 1540\nc: 1480", 'duplicate key "c"'),
        ("5000000.0", "5,0 MHz", "fc: 5,0 MHz is not a number with a decimal point"),
        ("0.0000021", "2,1 us", "t0: 2,1 us could be one number or two; write '2.1 us'"),
        ("c: 1540", "C: 1540", "scan.yaml: Unknown key 'C'"),
        ("c: 1540", "c: 1540\naperture: true", "aperture must be a number, not true"),
        ("c: 1540", "c:\t1540", r"(?s)c:\t1540.*It holds tabs"),
        ("file: rf.npy", "", "no `file` key"),
        ("rf.npy", "absent.npy", "absent.npy: No such file"),
    ],
)
def test_faulty_descriptions_are_explained(tmp_path, old, new, message):
    save(tmp_path, "npy", RF)
    (tmp_path / "scan.yaml").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        beamzoo.read(tmp_path / "scan.yaml")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_truncation_is_noticed_on_opening(tmp_path, suffix):
    path = save(tmp_path, suffix, RF)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match="truncated"):
        beamzoo.read(path, **GIVEN)


@pytest.mark.parametrize("suffix", ["npz", "hdf5", "5.mat"])
def test_damage_within_compressed_samples_is_never_read_as_data(tmp_path, suffix):
    path = save(tmp_path, suffix, RF + np.random.default_rng(0).normal(size=RF.shape))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 64] = bytes(64)
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        _ = beamzoo.read(path, **GIVEN).rf


@pytest.mark.parametrize(("content", "message"), [(b"", "empty"), (b"1,2,3\n" * 99, "not a MAT")])
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "scan.mat").write_bytes(content)
    with pytest.raises(InputError, match=message):
        beamzoo.read(tmp_path / "scan.mat")


class _Trap:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


def test_pickles_are_never_opened(tmp_path):
    trap = np.array([_Trap()])
    assert beamzoo.read(save(tmp_path, "npz", RF, notes=trap), **GIVEN).samples == 700
    with pytest.raises(InputError, match="Python objects"):
        beamzoo.read(save(tmp_path, "npy", trap), **GIVEN)


@pytest.mark.parametrize("shape", [(3, 48, 10**9), (10**6, 48, 700), (10**8, 3, 48, 700), (3, 10**4, 10**4)])
def test_a_declared_array_past_the_limits_is_refused_unread(tmp_path, shape):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("rf", shape, "i2", chunks=True)
    with pytest.raises(InputError, match=r"limit|2048"):
        beamzoo.read(tmp_path / "huge.h5", **NUMBERS, axes="frame transmit element sample")


def test_an_npz_header_cannot_claim_all_memory(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 2}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("rf.npy", header.getvalue())
    with pytest.raises(InputError, match="limit"):
        beamzoo.read(tmp_path / "huge.npz", **GIVEN)


@pytest.mark.parametrize("suffix", ["npy", "hdf5", "7.3.mat"])
def test_memory_follows_a_frame_and_not_the_file(tmp_path, suffix):
    data = np.zeros((60, *RF.shape), np.float32)
    path = save(tmp_path, suffix, data)
    beamzoo.read(path, **NUMBERS, axes="frame transmit element sample")
    tracemalloc.start()
    scan = beamzoo.read(path, **NUMBERS, axes="frame transmit element sample")
    assert not any(scan.read_record(frame, 1).any() for frame in range(60))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 4


def test_a_chunk_of_many_records_is_unpacked_once():
    data, regions = np.arange(4 * 6 * 2 * 5).reshape(4, 6, 2, 5), []
    stored = Stored(data.shape, lambda region: regions.append(region) or data[region], chunks=(1, 6, 2, 5))
    records = Records(stored, ["frame", "transmit", "element", "sample"])
    assert all(np.array_equal(records.read(*index), data[index]) for index in np.ndindex(4, 6))
    assert len(regions) == 4
