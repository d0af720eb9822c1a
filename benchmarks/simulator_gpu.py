"""The simulator on a GPU beside this machine's processor. It needs neither Ray nor Zarr:

    NUMBA_NUM_THREADS=2 python benchmarks/simulator_gpu.py    # against two cores
    python benchmarks/simulator_gpu.py                        # all cores also plan the GPU's tiles

Times are the median of three calls after a first, and include every transfer. It fails if the results
differ by more than the scanner's tolerance.
"""

import sys
import timeit
from functools import partial

import numpy as np
import torch

from beamfactory.simulation import point_responses, simulate_scan
from beamzoo.devices import CPU, GPU, choose_device
from beamzoo.focusing.threads import thread_count
from simulator_scenes import CYST_BOX, FIELD_BOX, L74, box, gate, line, plane_waves, scanner, sector

ONE_LINE = scanner(L74, [line(L74, 31)])


def scan(transmits, corners, count):
    model, scatterers = scanner(L74, transmits), box(count, corners)
    return lambda device: simulate_scan(model, scatterers, 2400, device).rf


def jobs(count):
    yield "one plane wave", scan(plane_waves(1), FIELD_BOX, count)
    yield "7 plane waves", scan(plane_waves(7), FIELD_BOX, count)
    yield "64 focused lines", scan([line(L74, n) for n in range(64)], CYST_BOX, count)
    positions, times = sector(count // 10), gate(ONE_LINE.acquisition)
    yield "a tenth as many responses in one gate", partial(point_responses, ONE_LINE, positions, times)


def compare(device, count):
    """Print a row for each job, and yield its error."""
    for name, job in jobs(count):
        torch.cuda.reset_peak_memory_stats()
        expected, result = job(CPU), job(device)
        error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
        cpu, gpu = (
            np.median(timeit.repeat(partial(job, each), number=1, repeat=3)) for each in (CPU, device)
        )
        peak = torch.cuda.max_memory_allocated() / 1e6
        print(f"| {name} | {count:,} | {cpu:.3g} | {gpu:.3g} | {cpu / gpu:.3g} | {peak:.0f} | {error:.2%} |")
        yield error


if __name__ == "__main__":
    device = choose_device(GPU)
    print(f"{torch.cuda.get_device_name()}, {thread_count()} thread(s)")
    print("| job | scatterers | CPU (s) | GPU (s) | ratio | GPU's peak MB | difference |")
    errors = [error for count in (20_000, 100_000, 1_000_000) for error in compare(device, count)]
    if not np.max(errors) < ONE_LINE.tolerance:
        sys.exit("The GPU's results differ from the processor's.")
