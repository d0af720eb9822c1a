"""Time and peak memory of the simulator, each job in a new process: python benchmarks/simulator_scale.py

Names on the command line choose among `JOBS`.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from beamfactory.simulation import Scatterers, point_responses, simulate_scan
from beamzoo import Probe, Transmit
from simulator_scenes import C52, CYST_BOX, FIELD_BOX, L74, box, gate, line, plane_waves, scanner, sector

GE, PHASED = Probe.named("GE 9L-D"), Probe.named("P4-2")


def scan(model, corners, count, samples=2048):
    scatterers = box(count, corners)
    return lambda n: simulate_scan(
        model, Scatterers(scatterers.positions[:n], scatterers.amplitudes[:n]), samples
    )


def gates(count):
    model, positions = scanner(L74, [line(L74, 31)]), sector(count)
    return lambda n: point_responses(model, positions[:n], gate(model.acquisition))


JOBS = {
    "plane-1e5": lambda: scan(scanner(L74, plane_waves(1)), FIELD_BOX, 100_000),
    "plane-3e5": lambda: scan(scanner(L74, plane_waves(1)), FIELD_BOX, 300_000),
    "plane-1e6": lambda: scan(scanner(L74, plane_waves(1)), FIELD_BOX, 1_000_000),
    "lines-1e5": lambda: scan(scanner(L74, [line(L74, n) for n in range(64)], 80e-6), CYST_BOX, 100_000, 600),
    "lines-1e6": lambda: scan(
        scanner(L74, [line(L74, n) for n in range(64)], 80e-6), CYST_BOX, 1_000_000, 600
    ),
    "seven": lambda: scan(scanner(GE, plane_waves(7)), ((-22, -2.5, 5), (22, 2.5, 70)), 100_000),
    "cheap": lambda: scan(scanner(L74, plane_waves(1), tolerance=0.1), ((-19, 0, 5), (19, 0, 60)), 100_000),
    "from-face": lambda: scan(scanner(L74, plane_waves(1)), ((-19, -2.5, 0), (19, 2.5, 60)), 100_000),
    "convex": lambda: scan(
        scanner(C52, [Transmit(focus=-C52.radius)]), ((-70, -5, 5), (70, 5, 150)), 100_000, 3000
    ),
    "phased": lambda: scan(
        scanner(PHASED, [Transmit(angle, 0.08) for angle in np.linspace(-0.7, 0.7, 96)]),
        ((-70, -5, 5), (70, 5, 140)),
        100_000,
    ),
    "gates": lambda: gates(100_000),
}


def measure(name):
    job = JOBS[name]()
    job(64)
    wall, cpu = time.perf_counter(), time.process_time()
    job(None)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    return (
        f"| {name} | {time.perf_counter() - wall:.2f} | {time.process_time() - cpu:.2f} | {megabytes:.0f} |"
    )


if __name__ == "__main__":
    print("| job | wall (s) | CPU (s) | peak MB |")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(measure, sys.argv[1:] or JOBS):
            print(row, flush=True)
