"""Time and peak memory of each feature, from Python and as a command: python benchmarks/features.py [PART...]

The parts are imaging, commands, compiling and factory. Every measurement has a process of its own, and this
one imports nothing large, because a child's peak memory starts from its parent's.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAKE_SCANS = """
import numpy as np, beamzoo
from beamfactory import load_study
from beamfactory.scanner_settings import ScannerSettings as Scanner

for name, scanner, samples, frames in [
    ("phased", Scanner(probe="P4-2", wave="diverging", focus=0.02), 1500, 1),
    ("compounded", Scanner(probe="L11-4v", wave="plane", angles=np.linspace(-0.25, 0.25, 31)), 3000, 1),
    ("cine", Scanner(probe="L7-4", wave="plane"), 1200, 100),
    ("convex", load_study("c5-2").scanner, 1700, 1),
    ("focused", load_study("l7-4").scanner, 2800, 1),
    ("seven", load_study("ge9l-d").scanner, 1800, 1),
]:
    acquisition = scanner.acquisition()
    shape = (frames, len(acquisition.transmits), acquisition.channels, samples)
    rf = np.random.default_rng(0).standard_normal(shape, np.float32)
    beamzoo.write_uff(beamzoo.ChannelData.from_array(rf, acquisition), f"{name}.uff")
"""
IMAGE_TWICE = """
import sys, time, beamzoo
scan, model = beamzoo.read(sys.argv[1]), beamzoo.load(sys.argv[2])
for _ in range(2):
    start = time.perf_counter()
    shape = model(scan).envelope.shape
    print(f"{time.perf_counter() - start:.3f} |", end=" ")
print(*shape, sep=" x ", end="")
"""
EVERYWHERE = ("das", "gcf", "fdmas", "mvdr", "declutter.base")
IMAGING = {
    "phased": EVERYWHERE,
    "compounded": EVERYWHERE,
    "convex": (*EVERYWHERE, "stft-dnn.c5-2"),
    "focused": ("das", "stft-dnn.l7-4"),
    "seven": ("das", "stft-dnn.ge9l-d"),
    "cine": ("das", "declutter.base", "patch-unet.l7-4"),
}
COMMANDS = [
    "beamzoo --help",
    "beamzoo list",
    "beamzoo info cine.uff",
    "beamzoo info declutter.base",
    "beamzoo image sample -m das -o out.png",
    "beamzoo image sample -m declutter.base -o out.png",
    "beamzoo compare sample -m das -m gcf -m mvdr -m declutter.base --point 4,15 -o out.png",
    "beamzoo image cine.uff -o out.gif",
    "beamzoo convert cine.uff -o out.uff",
]
# In order: each needs the ones before it.
FACTORY = [
    "beamfactory --help",
    "beamfactory init --like seven.uff",
    "beamfactory simulate phantom-scans --out scans",
    "beamfactory run quickstart --out run",
    "beamfactory run quickstart --out run",
    "beamfactory status run",
    "beamfactory verify run",
    "beamfactory publish run/hub --to hub",
    "beamfactory score declutter.base",
    "beamfactory score mvdr",
]


def measure(words: list[str], **environment: str) -> tuple[str, str]:
    """Seconds and the largest process's megabytes, as table cells, and what was printed."""
    program = Path(sys.executable).with_name(words[0])
    with tempfile.TemporaryFile("w+") as printed:
        start = time.perf_counter()
        process = subprocess.Popen(
            [program, *words[1:]], stdout=printed, stderr=printed, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        printed.seek(0)
        if status:
            sys.exit(printed.read())
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return f"{seconds:.2f} | {megabytes:.0f}", printed.read()


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def imaging() -> None:
    row("scan", "beamformer", "first call (s)", "second (s)", "pixels", "command (s)", "peak MB")
    for scan, models in IMAGING.items():
        for model in models:
            _, calls = measure(["python", "-c", IMAGE_TWICE, f"{scan}.uff", model])
            command, _ = measure(["beamzoo", "image", f"{scan}.uff", "-m", model, "-o", "out.npz"])
            row(scan, f"`{model}`", calls, command)


def commands() -> None:
    for command in COMMANDS:
        measure(shlex.split(command))
        row(f"`{command}`", measure(shlex.split(command))[0])


def compiling() -> None:
    """The first use after an install."""
    for model in ("das", "mvdr", "declutter.base"):
        words = ["beamzoo", "image", "sample", "-m", model, "-o", "out.png"]
        with tempfile.TemporaryDirectory() as empty:
            row(f"`{shlex.join(words)}`", measure(words, NUMBA_CACHE_DIR=empty)[0])


def factory() -> None:
    for command in FACTORY:
        row(f"`{command}`", measure(shlex.split(command))[0])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (imaging, commands, compiling, factory)}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(["python", "-c", MAKE_SCANS])
        for name in sys.argv[1:] or parts:
            parts[name]()
