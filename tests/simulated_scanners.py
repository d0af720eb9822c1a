"""Small scanners for the tests of the simulator and the phantoms."""

import numpy as np

from beamfactory.simulation import Pulse, Scanner, Scatterers
from beamzoo import Acquisition, Probe, Transmit

L74 = Probe.named("L7-4")
PLANE_WAVE = (Transmit(),)


def scanner(probe=L74, transmits=PLANE_WAVE, t0=0.0, samples_per_cycle=4.0, pulse=None, **settings):
    acquisition = Acquisition(probe, tuple(transmits), samples_per_cycle * probe.fc, probe.fc, 1540.0, t0)
    return Scanner(acquisition, pulse or Pulse.gaussian(probe.fc), **settings)


def line(probe, first, focus=0.07, elements=65):
    """A focused line on a run of elements. Channels past the end of the array record nothing."""
    used, middle = np.arange(first, first + elements), first + elements // 2
    weights = np.isin(np.arange(probe.elements), used).astype(float)
    origin = (probe.x[middle], probe.z[middle])
    return Transmit(probe.tilt[middle], focus, origin, weights, np.where(used < probe.elements, used, -1))


def box(count, low_mm, high_mm, seed=0):
    rng = np.random.default_rng(seed)
    return Scatterers(rng.uniform(low_mm, high_mm, (count, 3)) * 1e-3, rng.standard_normal(count))


def point(x, z, y=0.0):
    return Scatterers([x, y, z], [1.0])


def sample_times(acquisition, samples):
    """[transmit, channel, sample]"""
    times = acquisition.t0[:, None, None] + np.arange(samples) / acquisition.fs
    return np.repeat(times, acquisition.channels, axis=1)
