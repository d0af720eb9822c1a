"""The scanners and scatterers that the simulator's benchmarks share."""

import numpy as np

from beamfactory.simulation import Pulse, Scanner, Scatterers
from beamzoo import Acquisition, Probe, Transmit

L74, C52 = Probe.named("L7-4"), Probe.named("C5-2")
CYST_BOX = (-10, -2.5, 63), (10, 2.5, 77)
FIELD_BOX = (-19, -2.5, 5), (19, 2.5, 60)


def scanner(probe, transmits, t0=0.0, **settings):
    acquisition = Acquisition(probe, tuple(transmits), 4 * probe.fc, probe.fc, 1540.0, t0)
    return Scanner(acquisition, Pulse.gaussian(probe.fc), **settings)


def line(probe, first, focus=0.07, elements=65):
    used, middle = np.arange(first, first + elements), first + elements // 2
    weights = np.isin(np.arange(probe.elements), used).astype(float)
    return Transmit(probe.tilt[middle], focus, (probe.x[middle], probe.z[middle]), weights, used)


def plane_waves(count):
    return [Transmit(angle) for angle in np.linspace(-0.2, 0.2, count)] if count > 1 else [Transmit()]


def box(count, corners_mm, seed=0):
    rng = np.random.default_rng(seed)
    return Scatterers(rng.uniform(*corners_mm, (count, 3)) * 1e-3, rng.standard_normal(count))


def sector(count, depth=0.07):
    """Points within 40 degrees of the axis and half a millimetre of one range, as in training examples."""
    rng = np.random.default_rng(0)
    angle, reach = rng.uniform(-0.7, 0.7, count), depth + rng.uniform(-5e-4, 5e-4, count)
    return np.stack([reach * np.sin(angle), 0 * angle, reach * np.cos(angle)], axis=1)


def gate(acquisition, depth=0.07):
    """[1, channel, 16]: the samples around the focus of the only transmit."""
    probe, (transmit,) = acquisition.probe, acquisition.transmits
    back = np.hypot(depth, probe.x[transmit.receive] - transmit.origin[0])
    centre = transmit.origin_time(probe, acquisition.c) + (depth + back) / acquisition.c
    return centre[None, :, None] + np.arange(-8, 8) / acquisition.fs
