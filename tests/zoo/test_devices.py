"""Every beamformer gives on a GPU what it gives on the CPU, and a device that cannot be had is refused."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import beamzoo
import pretend_gpu
from beamzoo import ChannelData, Transmit, devices
from beamzoo.cli import main
from beamzoo.errors import InputError
from beamzoo.families.stft_dnn import BandLimitedDas
from beamzoo.focusing import Echoes, Lines, focus_lines, tensor_sweep
from point_echoes import acquire, noise_scan, walking
from tiny_family import tiny_model

X, Z = np.linspace(-3e-3, 2e-3, 9), np.linspace(1e-3, 12e-3, 19)
LINEAR = {"name": "L7-4", "elements": 32}
CONVEX, PHASED = LINEAR | {"name": "C5-2"}, LINEAR | {"name": "P4-2"}
STEERED = acquire(LINEAR, [Transmit(-0.1), Transmit(0.05)], t0=[3e-6, 1e-6])
SWEEP = walking(LINEAR, range(8, 24), 8e-3, 17, 20)
DEAD = np.where(np.arange(32) % 7 == 2, -1, np.arange(32))[::-1]


def noise(acquisition, frames=1, iq=False):
    """Unlike a few bright points it lets no wrong pixel hide. The records end above the grid's last rows."""
    shape = (frames, len(acquisition.transmits), acquisition.channels, round(13e-6 * acquisition.fs))
    real, imag = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    return ChannelData.from_array(real + 1j * imag if iq else real, acquisition)


def changed(scan, change):
    return ChannelData.from_array(change(scan.rf), scan.acquisition)


SCANS = {
    "plane, two frames": noise(STEERED, frames=2),
    "plane and diverging, convex": noise(acquire(CONVEX, [Transmit(0.1), Transmit(focus=-49e-3)], fs=14e6)),
    "diverging, phased, IQ": noise(acquire(PHASED, [Transmit(focus=-5e-3)] * 2, 4e6, [0, 1e-6]), iq=True),
    "focused": noise(acquire(LINEAR, SWEEP)),
    "focused, sparse, uneven zones": noise(acquire(CONVEX, walking(CONVEX, [9, 14, 14, 19], 8e-3, 17))),
    "focused, phased": noise(acquire(PHASED, [Transmit(turn, 9e-3) for turn in np.linspace(-0.2, 0.2, 9)])),
    "delayed lines": noise(acquire(LINEAR, SWEEP, delayed=True)),
    "dead elements, band-pass sampled": noise(acquire(LINEAR, [Transmit(receive=DEAD)], fs=6.944e6)),
}
BEAMFORMERS = ["das", "gcf", "mvdr", "fdmas", "band-limited", "stft-dnn", "patch-unet", "declutter"]


@pytest.fixture(autouse=True)
def _in_float32(monkeypatch):
    """bfloat16 would hide small mistakes."""
    monkeypatch.setattr("beamzoo.families.patch_unet.network.fast_dtype", lambda _: torch.float32)


def load(name, device, **options):
    if name == "band-limited":
        return BandLimitedDas(17, device=device)
    name, more = {
        "stft-dnn": ("stft-dnn.l7-4", {"float32": True, "hop": 8}),
        "patch-unet": ("patch-unet.l7-4", {}),
    }.get(name, (name, {}))
    return beamzoo.load(name, check=False, device=device, **more | options)


loaded_once = cache(load)


def assert_same(result, expected, tolerance=1e-3):
    assert (type(result), result.dtype, result.shape) == (np.ndarray, expected.dtype, expected.shape)
    assert np.abs(result - expected).max() < tolerance * np.abs(expected).max()


def assert_same_image(name, gpu, scan, **options):
    there, here = (loaded_once(name, device, **options)(scan, X, Z) for device in (gpu, "cpu"))
    # The roots in F-DMAS magnify rounding near zero.
    assert_same(there.iq, here.iq, 5e-3 if name == "fdmas" else 1e-3)


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("name", BEAMFORMERS)
def test_a_gpu_gives_the_cpus_image(gpu, name, scan):
    assert_same_image(name, gpu, SCANS[scan])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("das", {"apodization": "hamming", "bandwidth": 0.5}),
        ("das", {"apodization": "tukey", "f_number": 0}),
        ("gcf", {"m0": 0, "channels": 9}),
        ("mvdr", {"subarray": 5, "averaging": 0, "loading": 0.1}),
        ("mvdr", {"loading": 1e-3, "f_number": 0.5}),
    ],
)
def test_options_hold_on_a_gpu(gpu, name, options):
    assert_same_image(name, gpu, noise(STEERED), **options)


@pytest.mark.parametrize("name", BEAMFORMERS)
def test_extreme_scales_and_silence(gpu, name):
    scan, scales = noise(STEERED), np.array([1, 1e-27, 1e25, 0])
    scaled = changed(scan, lambda rf: rf * scales[:, None, None, None])
    plain, faint, loud, silent = loaded_once(name, gpu)(scaled, X, Z).iq.astype(complex)
    assert_same(faint / scales[1], plain, 5e-3)
    assert_same(loud / scales[2], plain, 5e-3)
    assert np.abs(silent).max() < 1e-35


@pytest.mark.parametrize("name", ["mvdr", "band-limited", "declutter"])
def test_pixels_that_nothing_reaches_are_zero(gpu, name):
    assert not loaded_once(name, gpu)(SCANS["focused"], [-0.3, 0.2], [-0.01, 0.01]).envelope.any()


@pytest.mark.parametrize("dtype", ["i2", "u2", ">i4", "f2", "f8", "longdouble", "clongdouble"])
def test_any_numeric_type_and_zero_padding(gpu, dtype):
    def recorded(rf):
        rf = (100 * rf + 1000).astype(dtype)
        rf[0, :, 200:] = rf[1, :, :30] = 0
        rf.flags.writeable = False
        return rf[:, ::-1]

    assert_same_image("das", gpu, changed(noise(STEERED), recorded))


@pytest.mark.parametrize(
    ("scan", "stacked", "kept"),
    [
        ("plane, two frames", 1, 0),
        ("plane, two frames", 2**20, 60_000),
        ("focused, sparse, uneven zones", 15_000, 2**30),
    ],
)
def test_working_in_small_pieces_changes_nothing(gpu, monkeypatch, scan, stacked, kept):
    monkeypatch.setattr("beamzoo.focusing.echoes.STACKED_VALUES", stacked)
    monkeypatch.setattr("beamzoo.focusing.channels.FETCHED_VALUES", 3000)
    monkeypatch.setattr("beamzoo.classical.tensor_capon.VALUES_AT_ONCE", 15_000)
    monkeypatch.setattr(tensor_sweep, "TILE_VALUES", 4000)
    monkeypatch.setattr(tensor_sweep, "KEPT_BYTES", kept)
    scan, held = noise(SCANS[scan].acquisition, frames=2), len(tensor_sweep._tiles)
    assert_same_image("mvdr", gpu, scan)
    assert_same(beamzoo.focus(scan, X, Z, device=gpu), beamzoo.focus(scan, X, Z, device="cpu"))
    assert len(tensor_sweep._tiles) <= held


def test_channels_before_their_sum(gpu):
    scan, lines = noise(STEERED), Lines.of(STEERED)[:9]
    there, here = (focus_lines(Echoes(scan, device=device), lines, Z, 17) for device in (gpu, "cpu"))
    assert_same(there.cpu().numpy(), here)
    assert_same(*(load("stft-dnn", device).filtered_channels(scan, X[:1], Z) for device in (gpu, "cpu")))
    assert_same(*(load("patch-unet", device).channels(scan, X[:1], Z[:1])[2] for device in (gpu, "cpu")))


@pytest.mark.parametrize("name", ["stft-dnn.l7-4", "patch-unet.l7-4"])
def test_bfloat16_stays_near_float32(gpu, monkeypatch, name):
    scan, family = noise(STEERED), name.partition(".")[0]
    exact = load(family, "cpu")(scan, X, Z).iq
    for module in ("patch_unet.network", "stft_dnn"):
        monkeypatch.setattr(f"beamzoo.families.{module}.fast_dtype", lambda _: torch.bfloat16)
    assert_same(load(name, gpu, **{"hop": 8} if family == "stft-dnn" else {})(scan, X, Z).iq, exact, 0.05)


def test_one_more_frame_costs_its_samples_up_its_image_down_and_few_operations(gpu):
    if gpu != pretend_gpu.NAME:
        pytest.skip("only the stand-in counts")
    model, costs = load("declutter", gpu), []
    scan = changed(noise_scan(acquire(LINEAR), 2000), lambda rf: (100 * rf).astype(np.int16))
    for frames in (2, 3):
        pretend_gpu.traffic.clear()
        image = model(replace(scan, frames=frames, read_record=lambda *_: scan.read_record(0, 0)), X, Z)
        costs.append(pretend_gpu.traffic.copy())
    extra = costs[1] - costs[0]
    assert scan.rf.nbytes <= extra["up"] < 1.2 * scan.rf.nbytes
    assert (extra["down"], extra["syncs"]) == (image.iq[0].nbytes, 1)
    assert extra["ops"] < 200


def test_tf32_is_off_while_a_gpu_images_and_then_as_it_was(gpu):
    def precisions():
        return [torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.conv.fp32_precision]

    model, seen, before = load("declutter", gpu), [], precisions()
    model.network.register_forward_hook(lambda *_: seen.extend(precisions()))
    model(noise(STEERED), X, Z)
    assert seen == ["ieee", "ieee"] != before == precisions()


def test_a_full_gpu_is_named(gpu, monkeypatch):
    def overflow(*arguments, **options):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(tensor_sweep, "sweep", overflow)
    result = CliRunner().invoke(main, ["image", "sample", "--point", "10,19"])
    assert (result.exit_code, "use device=cpu" in result.output) == (1, True)


def test_a_gpu_is_chosen_where_there_is_one(gpu):
    assert {beamzoo.load(name).device for name in ("das", "stft-dnn", "declutter")} == {gpu}
    assert {weight.device.type for weight in beamzoo.load("declutter").network.parameters()} == {gpu}
    assert beamzoo.load("stft-dnn", device="cpu").choose(SCANS["focused"]).device == "cpu"
    assert Echoes(SCANS["focused"]).device == "cpu"


def test_a_family_written_for_the_cpu_stays_there(gpu):
    model = tiny_model()
    assert model.device == model.network.bias.device.type == "cpu"
    with pytest.raises(InputError, match="runs only on the CPU"):
        type(model)(model.architecture, model.network, device=gpu)


def test_the_command_takes_a_device(gpu, tmp_path):
    envelopes = []
    for device, model in ((gpu, "das"), ("cpu", "das"), (gpu, "das device=cpu")):
        line = ["image", "sample", "-x", "9:11", "-z", "18:20", "-m", model, "--device", device]
        assert CliRunner().invoke(main, [*line, "-o", str(tmp_path / "out.npz")]).exit_code == 0
        envelopes.append(np.load(tmp_path / "out.npz")["envelope"])
    there, here, overridden = envelopes
    assert_same(there, here)
    assert np.array_equal(overridden, here)
    assert not np.array_equal(there, here)


@pytest.mark.parametrize(
    ("device", "count", "message"),
    [("gpu", 1, "must be auto, cpu, cuda or cuda:N"), ("cuda", 0, "no GPU"), ("cuda:2", 2, "only 2")],
)
def test_a_device_that_cannot_be_had_is_refused(monkeypatch, device, count, message):
    monkeypatch.setattr(devices, "gpu_count", lambda: count)
    for name in ("mvdr", "declutter", "stft-dnn"):
        with pytest.raises(InputError, match=message):
            beamzoo.load(name, device=device)
    with pytest.raises(InputError, match=message):
        beamzoo.focus(SCANS["focused"], X, Z, device=device)
    for command in ("image", "compare"):
        result = CliRunner().invoke(
            main, [command, "sample", "-m", "das", "--point", "1,9", "--device", device]
        )
        assert (result.exit_code, message in result.output) == (1, True)
