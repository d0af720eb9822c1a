"""Time patch-unet.l7-4 beside zea's MVDR and ours, on one frame of 256 x 512 pixels.

PYTHONPATH=zoo .venv-peers/bin/python benchmarks/patch_unet.py
"""

import time

import numpy as np

import beamzoo
import imaging_peers as peers
from imaging import PLANE_WAVE, X, Z, measure

# The whole frame at once would need several gigabytes in zea, so it takes strips of this many columns.
STRIP = 8


def zea_seconds():
    """Wall and CPU seconds for one strip, repeated to fill the frame. It is compiled and focused before."""
    strips = np.split(X, len(X) // STRIP)
    run = peers.zea_mvdr(beamzoo.focus(PLANE_WAVE, strips[0], Z, f_number=0), 32, 1.0)
    run()
    start = np.array([time.perf_counter(), time.process_time()])
    for _ in strips:
        run()
    return [time.perf_counter(), time.process_time()] - start


if __name__ == "__main__":
    model, mvdr = beamzoo.load("patch-unet.l7-4"), beamzoo.load("mvdr")
    ours = measure(lambda: model(PLANE_WAVE, X, Z))[1]
    times = {
        "patch-unet.l7-4": ours,
        "beamzoo's MVDR": measure(lambda: mvdr(PLANE_WAVE, X, Z))[1],
        "zea's MVDR, subarray 32": zea_seconds(),
    }
    for name, (wall, cpu) in times.items():
        print(
            f"{name:24} wall {wall * 1e3:7.0f} ms  CPU {cpu * 1e3:7.0f} ms  "
            f"ratio {wall / ours[0]:.1f} wall, {cpu / ours[1]:.1f} CPU"
        )
