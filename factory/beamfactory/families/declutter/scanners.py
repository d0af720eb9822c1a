"""Random scanners, drawn in wavelengths."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from beamfactory.scanner_settings import Firing, ScannerSettings
from beamfactory.simulation import Medium, PhaseScreen, Pulse, Scanner
from beamzoo.acquisition import Acquisition
from beamzoo.probes import Probe

ELEMENTS = (48, 256)
FREQUENCIES = (1.5e6, 18e6)
PITCHES = {"linear": (0.55, 1.6), "convex": (0.6, 1.4), "phased": (0.4, 0.65)}  # wavelengths
SOUND_SPEED = 1540.0
_WAVES = {"linear": (0.76, 0.06, 0.18), "convex": (0.2, 0.45, 0.35), "phased": (0.1, 0.65, 0.25)}


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_settings(rng: np.random.Generator) -> ScannerSettings:
    probe = _probe(rng)
    wave = str(rng.choice(["plane", "diverging", "focused"], p=_WAVES[probe.kind]))
    sequence = _focused(rng, probe) if wave == "focused" else _unfocused(rng, probe, wave)
    edge = rng.uniform(0.05, 0.6) if rng.random() < 0.4 else 1.0
    taper = (edge, *[1.0] * int(rng.integers(2, 8)), edge)
    return ScannerSettings.model_validate({"probe": probe, "wave": wave, "apodization": taper, **sequence})


def with_faults(rng: np.random.Generator, acquisition: Acquisition) -> Scanner:
    """A pulse and a medium that are not quite what the acquisition assumes."""
    fc, elements = acquisition.fc, acquisition.probe.elements
    cycles = rng.choice([0, 0, 1, 2, 3], p=[0.3, 0.3, 0.2, 0.15, 0.05])
    pulse = Pulse.gaussian(fc * rng.uniform(0.88, 1.08), rng.uniform(0.6, 1.15), float(cycles) or None)
    screen = PhaseScreen(
        rms=log_uniform(rng, 0.015, 0.16) / fc,
        correlation_length=log_uniform(rng, 2, 30) * acquisition.wavelength,
        seed=int(rng.integers(2**31)),
    )
    medium = Medium(
        c=acquisition.c * (1 + np.clip(rng.normal(0, 0.012), -0.035, 0.035)),
        attenuation=rng.uniform(0.1, 0.7) * (rng.random() < 0.7),
        phase_screen=screen if rng.random() < 0.55 else None,
    )
    dead = rng.permutation(elements)[: round(elements * rng.uniform(0, 0.1)) * (rng.random() < 0.15)]
    scanner = Scanner(acquisition, pulse, medium, tolerance=0.1, dead_elements=tuple(dead.tolist()))
    return replace(scanner, baffle="soft") if rng.random() < 0.5 else scanner


def _probe(rng: np.random.Generator) -> Probe:
    kind = str(rng.choice(list(PITCHES), p=[0.6, 0.2, 0.2]))
    fc = log_uniform(rng, *FREQUENCIES)
    wavelength = SOUND_SPEED / fc
    elements = round(
        rng.uniform(ELEMENTS[0], 128) if kind == "phased" else rng.triangular(ELEMENTS[0], 128, ELEMENTS[1])
    )
    pitch, height = log_uniform(rng, *PITCHES[kind]) * wavelength, rng.uniform(14, 28) * wavelength
    return Probe(
        elements=elements,
        pitch=pitch,
        width=pitch * rng.uniform(0.8, 0.95),
        height=height,
        elevation_focus=height * rng.uniform(3.5, 7),
        radius=elements * pitch / rng.uniform(0.9, 2.2) if kind == "convex" else None,
        phased=kind == "phased",
        fc=fc,
    )


def _unfocused(rng: np.random.Generator, probe: Probe, wave: str) -> dict[str, Any]:
    count = 1 if rng.random() < 0.65 else round(log_uniform(rng, 2, 12))
    widest = math.radians(rng.uniform(3, 30 if probe.phased else 18))
    lone = rng.uniform(-widest, widest) * (rng.random() < 0.25)
    angles = np.linspace(-widest, widest, count).tolist() if count > 1 else [lone]
    setback = (probe.radius or probe.elements * probe.pitch) * log_uniform(rng, 0.4, 2)
    return {"angles": angles, "focus": setback if wave == "diverging" else None}


def _focused(rng: np.random.Generator, probe: Probe) -> dict[str, Any]:
    """Only a few neighbouring lines, since the work grows as the square of their number."""
    lines = int(rng.integers(32, 45))
    assert probe.fc is not None
    if probe.phased:
        aperture = probe.elements * probe.pitch
        step = rng.uniform(0.25, 0.8) * SOUND_SPEED / probe.fc / aperture
        angles = _run(rng, np.arange(-math.pi / 4, math.pi / 4, step), lines)
        return {"angles": angles, "focus": aperture * rng.uniform(1.5, 5)}
    active = int(rng.integers(24, min(probe.elements, 80) + 1))
    centres = np.arange(0, probe.elements - 1, rng.choice([0.5, 1, 2], p=[0.25, 0.65, 0.1]))
    return {
        "transmits": [Firing(origin=x) for x in _run(rng, probe.surface(centres)[0], lines)],
        "focus": active * probe.pitch * rng.uniform(1.5, 4.5),
        "active_elements": active,
        "receive_elements": min(probe.elements, max(active, int(rng.choice([32, 48, 64, 64, 64, 96])))),
    }


def _run(rng: np.random.Generator, values: np.ndarray[Any, Any], count: int) -> list[float]:
    first = rng.integers(max(len(values) - count, 0) + 1)
    return [float(value) for value in values[first : first + count]]
