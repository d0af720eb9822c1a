"""On a machine with a GPU: check each beamformer against the CPU, and time both.

python benchmarks/gpu.py [--device cuda:1] [--frames 200] [das declutter ...]
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import torch

import beamzoo
from beamzoo.devices import CPU, GPU, choose_device
from beamzoo.families.stft_dnn import BandLimitedDas
from beamzoo.focusing.threads import thread_count

NAMES = ("das", "gcf", "mvdr", "fdmas", "band-limited", "stft-dnn.l7-4", "patch-unet.l7-4", "declutter")
X, Z = np.linspace(-19e-3, 19e-3, 256), np.linspace(5e-3, 70e-3, 512)
# The RMS difference allowed, as a share of the image's RMS. Two of the networks multiply in 8 or 16 bits.
TOLERANCE, ROUNDED = 2e-3, {"stft-dnn.l7-4": 0.1, "patch-unet.l7-4": 0.1}
SECONDS = 5  # The CPU gets no more frames than fit into about this long.


def noise_scan():
    """One plane wave of 128 x 2048 samples. Unlike a few bright points, noise lets no wrong pixel hide."""
    rf = np.random.default_rng(0).normal(0, 1000, (1, 128, 2048)).astype(np.int16)
    return beamzoo.ChannelData.plane_waves(rf, angles=[0.0], pitch=0.298e-3, fs=20.832e6, fc=5.208e6)


def timed(beamformer, scan, frames):
    """Seconds from samples in the host's memory to images there."""
    repeated = replace(scan, frames=frames, read_record=lambda _, transmit: scan.read_record(0, transmit))
    started = time.perf_counter()
    beamformer(repeated, X, Z)
    return time.perf_counter() - started


def measure(name, device, scan, most_frames):
    """The image, the seconds of a call with one frame, and the frames a second of a call with many."""
    if name == "band-limited":
        beamformer = BandLimitedDas(65, device=device)
    else:
        beamformer = beamzoo.load(name, check=False, device=device)
    image = beamformer(scan, X, Z).iq
    single = min(timed(beamformer, scan, 1) for _ in range(2))
    frames = int(np.clip(SECONDS / single, 1, most_frames)) if device == CPU else most_frames
    return image, single, frames / timed(beamformer, scan, frames)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--device", default=GPU)
    parser.add_argument("--frames", type=int, default=200)
    arguments = parser.parse_args()
    device, scan, wrong = choose_device(arguments.device), noise_scan(), []
    print(f"{torch.cuda.get_device_name(device)} beside {thread_count()} threads; torch {torch.__version__}")
    print(f"{'':16}{'difference':>11}{'CPU ms':>9}{'GPU ms':>9}{'CPU /s':>9}{'GPU /s':>9}{'GPU MiB':>9}")
    for name in arguments.names:
        torch.cuda.reset_peak_memory_stats(device)
        here, there = (measure(name, each, scan, arguments.frames) for each in (CPU, device))
        difference = np.linalg.norm(there[0] - here[0]) / np.linalg.norm(here[0])
        print(
            f"{name:16}{difference:11.1e}{1e3 * here[1]:9.1f}{1e3 * there[1]:9.1f}{here[2]:9.1f}"
            f"{there[2]:9.1f}{torch.cuda.max_memory_allocated(device) / 2**20:9.0f}"
        )
        if not difference < ROUNDED.get(name, TOLERANCE):
            wrong.append(name)
    if wrong:
        raise SystemExit(f"These differ from the CPU: {', '.join(wrong)}")


if __name__ == "__main__":
    try:
        main()
    except beamzoo.BeamzooError as error:
        raise SystemExit(error) from None
