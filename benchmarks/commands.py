"""Whole-process time and peak memory of the `beamzoo` command: python benchmarks/commands.py [SCAN...]

Each command runs once to fill the caches, and then `REPEATS` times.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 3
BEAMZOO = str(Path(sys.executable).with_name("beamzoo"))
# In another process, because a child's peak memory starts from its parent's.
MAKE_FRAMES = """
import dataclasses, beamzoo
scan = beamzoo.sample()
for frames in (10, 100):
    many = dataclasses.replace(scan, frames=frames, read_record=lambda _, index: scan.read_record(0, index))
    beamzoo.write_uff(many, f"{frames}-frames.uff")
"""


def measure(arguments: list[str], folder: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [BEAMZOO, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(process.communicate()[1].decode())
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    scans = ["sample", *(str(Path(path).resolve()) for path in sys.argv[1:])]
    commands = [["--help"], ["list"], ["info", "sample"]]
    commands += [["image", scan, "-m", "das", "-o", "out.png"] for scan in scans]
    commands += [
        ["image", f"{frames}-frames.uff", "-x", "0:5", "-z", "15:20", "-o", "out.npz"] for frames in (10, 100)
    ]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", MAKE_FRAMES], cwd=folder, check=True)
        for arguments in commands:
            seconds, megabytes = zip(
                *[measure(arguments, folder) for _ in range(REPEATS + 1)][1:], strict=True
            )
            shown = " ".join(Path(word).name for word in arguments)
            print(
                f"{statistics.median(seconds):6.2f} s {max(megabytes):6.0f} MB  beamzoo {shown}", flush=True
            )


if __name__ == "__main__":
    main()
