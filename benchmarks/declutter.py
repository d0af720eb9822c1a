"""Frames a second of declutter, from raw RF to the envelope, beside the classical beamformers.

python benchmarks/declutter.py [MODEL]
"""

import sys
import time
from dataclasses import replace

import numpy as np

import beamzoo
from beamfactory.scanner_settings import ScannerSettings

# Each scanner records 2048 samples a channel; the image's half width and depth are in metres.
CASES = {
    "L7-4, 1 plane wave": ({"probe": "L7-4", "wave": "plane"}, 19e-3, 70e-3),
    "GE 9L-D, 1 plane wave": ({"probe": "GE 9L-D", "wave": "plane"}, 22e-3, 70e-3),
    "L7-4, 7 plane waves": (
        {"probe": "L7-4", "wave": "plane", "angles": np.linspace(-0.2, 0.2, 7)},
        19e-3,
        70e-3,
    ),
    "P4-2, 1 diverging wave": ({"probe": "P4-2", "wave": "diverging", "focus": 10e-3}, 90e-3, 130e-3),
}
FRAMES = 20


def milliseconds(beamformer, scan, x, z, calls):
    """The median after a first call."""
    beamformer(scan, x, z)
    seconds = []
    for _ in range(calls):
        start = time.perf_counter()
        beamformer(scan, x, z)
        seconds.append(time.perf_counter() - start)
    return 1e3 * np.median(seconds)


def main(name="declutter.base"):
    model = beamzoo.load(name)
    print(f"{model.name}: {model.config.weights_bytes / 1e6:.2f} MB of weights; 256 x 512 pixels")
    for title, (settings, half_width, depth) in CASES.items():
        acquisition = ScannerSettings.model_validate(settings).acquisition()
        shape = (len(acquisition.transmits), acquisition.channels, 2048)
        rf = np.random.default_rng(0).standard_normal(shape, np.float32)
        job = (
            beamzoo.ChannelData.from_array(rf, acquisition),
            np.linspace(-half_width, half_width, 256),
            np.linspace(5e-3, depth, 512),
        )
        own, das, mvdr = (
            milliseconds(each, *job, calls)
            for each, calls in ((model, 15), (beamzoo.load("das"), 5), (beamzoo.load("mvdr"), 1))
        )
        cine = replace(job[0], frames=FRAMES, read_record=lambda _, transmit, rf=rf: rf[transmit])
        rate = 1e3 * FRAMES / milliseconds(model, cine, *job[1:], 1)
        print(
            f"{title:24} {own:6.1f} ms, {1e3 / own:5.1f} frames/s, {rate:5.1f} in one call   "
            f"das {das:5.1f} ms   mvdr {mvdr:4.0f} ms"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
