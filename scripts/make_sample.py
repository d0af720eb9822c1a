"""Simulate the scan behind `beamzoo.sample()`: python scripts/make_sample.py"""

import numpy as np

from beamfactory import phantoms
from beamfactory.simulation import Pulse, Scanner, simulate_scan
from beamzoo import Acquisition, Probe, Transmit
from beamzoo.metrics import Box
from beamzoo.readers.reading import SAMPLE

ANGLES = np.radians([-8, -4, 0, 4, 8])
CYSTS = [(-6e-3, 16e-3, 3e-3), (5e-3, 29e-3, 4e-3)]
POINTS = [(4e-3, 15e-3), (10e-3, 19e-3), (-11e-3, 27e-3), (-6e-3, 34e-3)]
TISSUE = Box(-22e-3, 22e-3, 3e-3, 42e-3)
FC, C, BANDWIDTH, T0, SAMPLES = 5.208e6, 1540.0, 0.55, 6e-6, 1020
DENSITY = 12


def main() -> None:
    probe = Probe.named("L7-4")
    acquisition = Acquisition(probe, tuple(map(Transmit, ANGLES)), 4 * FC, FC, C, np.array([T0]))
    scanner = Scanner(acquisition, Pulse.with_echo_bandwidth(FC, BANDWIDTH))
    phantom = phantoms.cysts(CYSTS).with_targets(phantoms.Target(x, z, level_db=32) for x, z in POINTS)
    cell = phantoms.resolution_cell(scanner, 25e-3, f_number=1.5)
    scatterers = phantom.scatterers(TISSUE, DENSITY, cell, np.random.default_rng(0), thickness=3e-3)
    rf = simulate_scan(scanner, scatterers, SAMPLES).rf
    np.savez_compressed(
        SAMPLE,
        rf=np.round(rf * (127 / np.abs(rf).max())).astype(np.int8),
        axes="transmit, element, sample",
        probe=probe.name,
        angles=ANGLES,
        fs=acquisition.fs,
        fc=FC,
        c=C,
        t0=T0,
        bandwidth=BANDWIDTH,
    )
    print(f"{SAMPLE}: {len(scatterers):,} scatterers, {SAMPLE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
