"""Time the classical beamformers beside their peers, and check that the images agree.

PYTHONPATH=zoo .venv-peers/bin/python benchmarks/imaging.py [das mvdr gcf fdmas sequences]
"""

import sys
import time

import numpy as np
from scipy.signal import fftconvolve, gausspulse

import beamzoo
import imaging_peers as peers
from beamzoo import Acquisition, ChannelData, Probe, Transmit
from beamzoo.classical import CLASSICAL, DAS, FDMAS, GCF, MVDR

PROBE = Probe.named("L7-4")
WAVELENGTH = 1540 / PROBE.fc
X, Z = np.linspace(-19e-3, 19e-3, 256), np.linspace(5e-3, 70e-3, 512)


def noise_scan(transmits):
    """Noise in the probe's band. Unlike a few bright points, it lets no wrong pixel hide."""
    pulse = gausspulse(np.arange(-16, 17) / 4, fc=1, bw=0.5)
    rf = fftconvolve(np.random.default_rng(0).standard_normal((128, 2048)), pulse[None], "same")
    rf = np.broadcast_to(rf.astype(np.float32), (len(transmits), 128, 2048))
    return ChannelData.from_array(rf, Acquisition(PROBE, transmits, 4 * PROBE.fc, PROBE.fc, 1540, 0.0))


PLANE_WAVE = noise_scan([Transmit()])


def measure(run):
    """The result, and the median wall and CPU seconds of five calls after a first."""
    result, seconds = run(), []
    for _ in range(5):
        start = np.array([time.perf_counter(), time.process_time()])
        run()
        seconds.append([time.perf_counter(), time.process_time()] - start)
    return result, np.median(seconds, axis=0)


def compare(title, ours, rivals, rows=slice(None)):
    image, seconds = measure(lambda: ours().iq)
    print(f"{title}\n  {'beamzoo':32} wall {seconds[0] * 1e3:7.1f} ms  CPU {seconds[1] * 1e3:7.1f} ms")
    for name, rival in rivals.items():
        other, theirs = measure(rival)
        a, b = image[rows].astype(complex), other[rows].astype(complex)
        correlation = abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)
        wall, cpu = theirs / seconds
        print(
            f"  {name:32} wall {theirs[0] * 1e3:7.1f} ms  CPU {theirs[1] * 1e3:7.1f} ms  "
            f"ratio {wall:.1f} wall, {cpu:.1f} CPU  correlation {correlation:.5f}"
        )


def das():
    rivals = {
        "PyMUST, matrix built": peers.pymust_das(PLANE_WAVE, X, Z),
        "PyMUST, matrix as complex64 CSR": peers.pymust_das(PLANE_WAVE, X, Z, tuned=True),
        "ultraspy": peers.ultraspy_das(PLANE_WAVE, X, Z),
    }
    compare("DAS, 128 x 2048 samples onto 256 x 512, F/1.5", lambda: DAS()(PLANE_WAVE, X, Z), rivals)


def mvdr():
    x, z = np.linspace(-2e-3, 2e-3, 64), 40e-3 + np.arange(64) * WAVELENGTH / 2
    ours = MVDR(f_number=0, subarray=32)
    zea = peers.zea_mvdr(beamzoo.focus(PLANE_WAVE, x, z, f_number=0), 32, ours.options.loading)
    title = "MVDR, 64 x 64 pixels, 128 channels, subarray 32"
    compare(title, lambda: ours(PLANE_WAVE, x, z), {"zea, without focusing": zea}, rows=slice(2, -2))


def gcf():
    ustb = peers.ustb_gcf(beamzoo.focus(PLANE_WAVE, X, Z, f_number=0), X, Z)
    title = "GCF, 256 x 512 pixels, 128 channels"
    compare(title, lambda: GCF(f_number=0)(PLANE_WAVE, X, Z), {"ustb, without focusing": ustb})


def fdmas():
    x, z = np.linspace(-5e-3, 5e-3, 64), 40e-3 + np.arange(2048) * WAVELENGTH / 32
    ustb = peers.ustb_fdmas(beamzoo.focus(PLANE_WAVE, x, z, f_number=0), x, z, PLANE_WAVE.acquisition)
    title, ours = "F-DMAS, 64 x 2048 pixels, 128 channels", FDMAS(f_number=0)
    compare(title, lambda: ours(PLANE_WAVE, x, z), {"ustb, without focusing": ustb}, rows=slice(200, -200))


def sequences():
    near = np.abs(np.arange(128) - np.arange(128)[:, None]) <= 32
    scans = {
        "1 plane wave": PLANE_WAVE,
        "7 plane waves": noise_scan([Transmit(angle) for angle in np.linspace(-0.2, 0.2, 7)]),
        "75 plane waves": noise_scan([Transmit(angle) for angle in np.linspace(-0.28, 0.28, 75)]),
        "128 focused lines": noise_scan(
            [Transmit(0, 0.04, (PROBE.x[k], 0), near[k] * 1.0) for k in range(128)]
        ),
    }
    print("Wall seconds for 256 x 512 pixels with default options")
    for title, scan in scans.items():
        cells = []
        for name, kind in CLASSICAL.items():
            kind()(scan.select([0]), X[:1], Z[:1])
            start = time.perf_counter()
            kind()(scan, X, Z)
            cells.append(f"{name} {time.perf_counter() - start:.3f}")
        print(f"  {title:20}", "  ".join(cells))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (das, mvdr, gcf, fdmas, sequences)}
    for name in sys.argv[1:] or parts:
        parts[name]()
