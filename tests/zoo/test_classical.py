"""The classical beamformers against their definitions, and what every beamformer promises."""

import tracemalloc

import numpy as np
import pytest
from scipy.signal import get_window

import beamzoo
from beamzoo import ChannelData, Transmit
from beamzoo.classical import CLASSICAL, DAS, FDMAS, GCF, MVDR
from beamzoo.errors import InputError
from beamzoo.focusing import Echoes, Lines, focus_lines
from point_echoes import acquire, around, noise_scan, point_scan, walking

# Apertures from 1 to 46 elements, whole and cut by the array's end, in an order that mixes them in a block.
X, Z = np.array([-18.5e-3, 0.2e-3]), np.random.default_rng(0).permutation(np.linspace(0.3e-3, 20e-3, 37))


@pytest.fixture(scope="module")
def noise():
    return noise_scan(acquire(transmits=[Transmit(angle=-0.1), Transmit(angle=0.05)]), 800)


def by_definition(scan, reduce):
    channels = beamzoo.focus(scan, X, Z).astype(complex)
    return np.array([[reduce(np.trim_zeros(pixel)) for pixel in row] for row in channels])


@pytest.mark.parametrize("window", ["boxcar", "hann", "hamming", ("tukey", 0.25)])
def test_das_weights_the_active_aperture(noise, window):
    expected = by_definition(noise, lambda s: get_window(window, 2 * len(s) + 1, fftbins=False)[1::2] @ s)
    name = window if isinstance(window, str) else window[0]
    assert DAS(apodization=name)(noise, X, Z).iq == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("options", [{"bandwidth": 0.4}, {"band": ("4.1664 MHz", 6.2496e6)}])
@pytest.mark.parametrize(("tone", "gain"), [(0.7, 0), (0.8, 0.5), (1, 1), (1.1, 1), (1.2, 0.5), (1.3, 0)])
def test_the_band_limit_is_flat_and_halves_at_its_edges(options, tone, gain):
    rf = np.tile(np.cos(np.pi / 2 * tone * np.arange(800)), (128, 1))
    image = DAS(channels=1, **options)(ChannelData.from_array(rf, acquire()), [0.0], [15e-3])
    assert image.envelope[0, 0] == pytest.approx(gain, abs=0.01)


@pytest.mark.parametrize("m0", [0, 3])
def test_gcf_is_the_low_frequency_share(noise, m0):
    def gcf(s):
        power = np.abs(np.fft.fft(s)) ** 2
        return s.sum() * power[np.abs(np.fft.fftfreq(len(s)) * len(s)) < m0 + 0.5].sum() / power.sum()

    assert GCF(m0=m0)(noise, X, Z).iq == pytest.approx(by_definition(noise, gcf), abs=2e-3)


@pytest.mark.parametrize(
    "options", [{}, {"subarray": 7, "averaging": 0}, {"loading": 0.01, "averaging": 0.5}, {"channels": 65}]
)
def test_mvdr_solves_the_smoothed_covariance(noise, options):
    mvdr, probe = MVDR(**options), noise.acquisition.probe
    settings, image = mvdr.options, mvdr(noise, X, Z)
    shifts = np.arange(-settings.averaging, settings.averaging + 0.1, 0.5) * noise.acquisition.wavelength
    for row, column in np.ndindex(8, len(X)):
        x, z = X[column], Z[row]
        half = 32.5 * probe.pitch if settings.channels else max(z / 3, probe.pitch / 2)
        active = np.abs(probe.x - x) <= half
        heading = np.array([x - probe.x[active].mean(), z]) / np.hypot(x - probe.x[active].mean(), z)
        grid = beamzoo.focus(noise, x + shifts * heading[0], z + shifts * heading[1], f_number=0)
        length = int(np.clip(active.sum() // 2, 1, settings.subarray))
        snapshots = np.einsum("kke->ke", grid)[:, active].astype(complex)
        subarrays = np.lib.stride_tricks.sliding_window_view(snapshots, length, axis=1)
        covariance = np.einsum("kli,klj->ij", subarrays, subarrays.conj())
        covariance += settings.loading * np.trace(covariance) / length * np.eye(length)
        weights = np.linalg.solve(covariance, np.ones(length))
        expected = np.vdot(weights / weights.sum(), subarrays[len(shifts) // 2].mean(axis=0)) * active.sum()
        assert image.iq[row, column] == pytest.approx(expected, abs=0.01)


def test_fdmas_matches_pairwise_products_filtered_along_depth():
    acquisition = acquire()
    scan = point_scan(acquisition, [(0, 20e-3), (0.9e-3, 20.4e-3)], 800, cycles=4)
    x, z = np.linspace(-1e-3, 2e-3, 7), 18e-3 + np.arange(1024) * acquisition.wavelength / 64
    rf = beamzoo.focus(scan, x, z).real
    roots, count = np.sign(rf) * np.sqrt(np.abs(rf)), (rf != 0).sum(axis=-1)
    pairs = np.einsum("zxi,ij,zxj->zx", roots, np.triu(np.ones((128, 128)), 1), roots, optimize=True)
    around_2fc = np.abs(np.fft.fftfreq(1024, 1 / 32) - 2)[:, None] < 1
    filtered = 2 * np.fft.ifft(np.fft.fft(pairs * 1.5 * np.pi / (count - 1), axis=0) * around_2fc, axis=0)
    assert np.abs(FDMAS()(scan, x, z).iq - filtered).max() < 0.05 * np.abs(filtered).max()


def test_the_papers_baseline_is_65_unweighted_channels_a_line():
    scan = noise_scan(acquire(transmits=walking("L7-4", range(20, 40), 20e-3)))
    lines, z = Lines.of(scan.acquisition), np.arange(200, 240) * scan.acquisition.wavelength / 8
    expected = focus_lines(Echoes(scan), lines, z, 65).sum(axis=-1).T
    assert DAS(channels=65)(scan, lines.x, z).iq == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("name", CLASSICAL)
@pytest.mark.parametrize("focused", [False, True])
def test_a_point_does_not_depend_on_the_grid(name, focused):
    scan = noise_scan(acquire(transmits=walking("L7-4", range(50, 80), 10e-3) if focused else None))
    x, z = np.linspace(-3e-3, 3e-3, 41), np.linspace(6e-3, 15e-3, 70)
    beamformer = CLASSICAL[name]()
    whole = beamformer(scan, x, z).envelope
    for rows, columns in [(slice(60, 5, -7), slice(30, 3, -4)), (slice(33, 34), slice(9, 10))]:
        part = beamformer(scan, x[columns], z[rows]).envelope
        assert part == pytest.approx(whole[rows, columns], abs=1e-3 * float(whole.max()))


@pytest.mark.parametrize("name", CLASSICAL)
@pytest.mark.parametrize("scale", [1e-27, 0, 1e25])
def test_the_image_scales_with_the_samples(name, scale):
    scan, beamformer = point_scan(acquire(), (0, 10e-3), 500), CLASSICAL[name]()
    expected = beamformer(scan).envelope
    scaled = beamformer(ChannelData.from_array(scan.rf * scale, scan.acquisition)).envelope
    assert np.abs(scaled - expected.astype(float) * scale).max() <= 1e-3 * scale * expected.max()


@pytest.mark.parametrize("name", CLASSICAL)
@pytest.mark.parametrize("focused", [False, True])
def test_pixels_that_nothing_reaches_are_zero(name, focused):
    scan = noise_scan(acquire(transmits=walking("L7-4", range(50, 60), 10e-3) if focused else None))
    assert not CLASSICAL[name]()(scan, [-0.3, 0.2], [-0.01, 0.0, 0.01]).envelope.any()


@pytest.mark.parametrize("name", CLASSICAL)
def test_a_nearly_silent_first_transmit_changes_nothing(name):
    scan, grid = (
        point_scan(acquire(transmits=[Transmit(0.1), Transmit()]), (0, 10e-3), 500),
        around((0, 0.01)),
    )
    faint = ChannelData.from_array(scan.rf * np.array([1e-60, 1])[:, None, None], scan.acquisition)
    expected = CLASSICAL[name]()(scan.select([1]), **grid).iq
    assert np.allclose(CLASSICAL[name]()(faint, **grid).iq, expected, atol=1e-3)


def test_frames_are_imaged_one_by_one():
    acquisition, grid = acquire(), around((0, 10e-3))
    rf = [point_scan(acquisition, (x, 10e-3), 500).rf for x in (-1e-3, 1e-3)]
    scan = ChannelData.from_array(rf, acquisition)
    image = DAS()(scan, **grid)
    assert np.array_equal(image.iq[1], DAS()(scan.select(frames=[1]), **grid).iq)
    assert image.iq == pytest.approx(beamzoo.focus(scan, **grid).sum(axis=-1), abs=1e-4)


def peak_bytes(beamformer, transmits, frames):
    acquisition = acquire(transmits=[Transmit(angle) for angle in np.linspace(-0.2, 0.2, transmits)])
    scan, grid = noise_scan(acquisition, 1000, frames), around((0, 20e-3), step=0.1e-3)
    beamformer(scan.select([0], [0]), **grid)
    tracemalloc.start()
    image = beamformer(scan, **grid)
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size - image.iq.nbytes - image.envelope.nbytes


@pytest.mark.parametrize(("beamformer", "transmits"), [(DAS(), 3), (GCF(), 32)])
def test_memory_grows_with_neither_frames_nor_transmits(beamformer, transmits, monkeypatch):
    # With several threads, the peak depends on which of their tiles happen to overlap in time.
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    assert peak_bytes(beamformer, 2, 30) < 1.2 * peak_bytes(beamformer, 2, 3) + 1e6
    assert peak_bytes(beamformer, 10 * transmits, 1) < 1.2 * peak_bytes(beamformer, transmits, 1) + 1e6


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"x": np.zeros(5000), "z": np.zeros(5000)}, "the limit is 16,777,216"),
        ({"x": np.broadcast_to(0.0, 10**10)}, "x has 10,000,000,000 points"),
        ({"z": np.linspace(5, 50, 10)}, "Did you mean '50 mm'"),
        ({"x": [0, np.nan]}, "x = nan"),
        ({"x": np.zeros((3, 3))}, "x must be a 1-D array"),
        ({"z": []}, "z must be a 1-D array"),
    ],
)
def test_a_bad_grid_is_refused(noise, grid, message):
    with pytest.raises(InputError, match=message):
        DAS()(noise, **grid)


def test_too_much_output_is_refused_before_any_work():
    scan, axis = noise_scan(acquire(), frames=10**6), np.zeros(100)
    with pytest.raises(InputError, match="Select fewer frames"):
        DAS()(scan, axis, axis)
    with pytest.raises(InputError, match="Focus fewer frames"):
        beamzoo.focus(scan, axis, axis)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fnumber": 2}, "Did you mean 'f_number'"),
        ({"f_number": -1}, "f_number"),
        ({"f_number": 2, "channels": 65}, "not both"),
        ({"band": (4, 6)}, "Did you mean '4 MHz'"),
        ({"band": (6e6, 4e6)}, "lower edge first"),
        ({"band": (30e6, 40e6)}, "misses the scan's"),
        ({"apodization": "han"}, "'hann'"),
    ],
)
def test_bad_options_name_the_cause(noise, options, message):
    with pytest.raises(InputError, match=message):
        DAS(**options)(noise, X, Z)


@pytest.mark.parametrize("held", [0, 8])
def test_a_grid_of_many_slabs_gives_the_same_image_whether_or_not_the_records_are_held(monkeypatch, held):
    scan, grid = noise_scan(acquire(transmits=[Transmit(-0.1), Transmit(0.1)]), 1000), around((0, 20e-3))
    whole = GCF()(scan, **grid).iq
    for name, value in (("TILE_BYTES", 1), ("UNFINISHED_BYTES", 1), ("MOST_BATCHES_HELD", held)):
        monkeypatch.setattr(f"beamzoo.focusing.sweep.{name}", value)
    assert np.array_equal(GCF()(scan, **grid).iq, whole)
