"""Small scanners for the tests of the simulator and the phantoms."""

import numpy as np

from beamfactory.simulation import Medium, PhaseScreen, Pulse, Scanner, Scatterers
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


CONVEX, PHASED = Probe.named("C5-2"), Probe.named("P4-2")
FINE = Probe(elements=96, pitch=0.09e-3, width=0.07e-3, height=1.5e-3, fc=18e6)
TISSUE = Medium(c=1480, attenuation=0.7, phase_screen=PhaseScreen(rms=40e-9, correlation_length=4e-3))
CHIRP = np.sin(2 * np.pi * np.cumsum(np.linspace(3.5e6, 6.5e6, 120)) / 60e6) * np.hanning(120)
RINGING = np.sin(2 * np.pi * 5e6 * np.arange(60) / 60e6) * np.exp(-np.arange(60) / 12)

# A scanner, the corners in mm of a dense tile, and how long in microseconds its echoes last.
CASES = {
    "focused, beyond the lens": (scanner(L74, [line(L74, 31)]), (-5, -8, 68), (5, 8, 72), 18),
    "walking off the end": (
        scanner(L74, [line(L74, n, 0.03, 33) for n in (90, 105)]),
        (10, -1, 28),
        (18, 1, 32),
        16,
    ),
    "plane wave, close by": (scanner(L74, [Transmit(0.1)]), (-4, -2.5, 6), (4, 2.5, 9), 32),
    "tissue": (scanner(L74, [Transmit(-0.2)], medium=TISSUE, baffle="soft"), (-12, -2, 50), (-4, 2, 54), 26),
    "convex, diverging": (scanner(CONVEX, [Transmit(focus=-CONVEX.radius)]), (5, -4, 50), (20, 4, 56), 52),
    "phased, steered": (
        scanner(PHASED, [Transmit(0.5, 0.06)], pulse=Pulse.gaussian(PHASED.fc, cycles=1)),
        (22, -4, 46),
        (32, 4, 52),
        40,
    ),
    "no lens, high frequency": (scanner(FINE, [Transmit(focus=-3e-3)]), (-1, -0.5, 9), (2, 0.5, 10), 9),
    "Field II's patches": (scanner(L74, [line(L74, 31)], patches=(2, 3)), (-5, -2, 40), (5, 2, 44), 20),
    "band-pass sampling": (
        scanner(L74, [line(L74, 0)], samples_per_cycle=4 / 3),
        (-12, 0, 40),
        (-5, 0, 44),
        18,
    ),
    "own waveforms": (
        scanner(L74, [line(L74, 31)], pulse=Pulse(CHIRP, RINGING, 60e6, RINGING[:30])),
        (-3, -1, 40),
        (3, 1, 43),
        20,
    ),
}
