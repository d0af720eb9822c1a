"""Random scenes as varied as tissue: layers, lesions, slow changes of brightness and bright targets."""

from collections.abc import Callable

import numpy as np

from beamfactory.phantoms.phantom import Phantom, Target, amplitude_of
from beamzoo.arrays import Array
from beamzoo.metrics import Box

LEVELS_DB = (-40.0, 20.0)
TARGET_LEVELS_DB = (15.0, 40.0)
ANECHOIC_SHARE = 0.25

Map = Callable[[Array, Array], Array]


def tissue(
    region: Box,
    rng: np.random.Generator,
    layers: int | None = None,
    lesions: int | None = None,
    wires: int | None = None,
) -> Phantom:
    """A scene scaled to `region`, with levels from -40 to +20 dB and some anechoic lesions.

    Counts that are not given are drawn: up to 4 layers, 2 to 12 lesions and up to 6 wires or points.
    """
    size = float(np.sqrt((region.x_max - region.x_min) * (region.z_max - region.z_min)))

    def draw(count: int | None, low: int, high: int) -> range:
        return range(rng.integers(low, high + 1) if count is None else count)

    def place() -> tuple[float, float]:
        return rng.uniform(region.x_min, region.x_max), rng.uniform(region.z_min, region.z_max)

    mottle = _ripple(rng, size / 2, rng.uniform(0, 2))
    parts = [(_layer(rng, place(), size), rng.uniform(-15, 12)) for _ in draw(layers, 0, 4)]
    parts += [(_blob(rng, place(), size), _lesion_level(rng)) for _ in draw(lesions, 2, 12)]
    targets = [
        Target(*place(), rng.uniform(*TARGET_LEVELS_DB), rng.random() < 0.7) for _ in draw(wires, 0, 6)
    ]

    def echogenicity(x: Array, z: Array) -> Array:
        # Single precision makes the sines many times faster.
        x, z = x.astype(np.float32), z.astype(np.float32)
        level = np.zeros_like(x)
        for inside, level_db in parts:
            level[inside(x, z)] = level_db
        return np.where(np.isfinite(level), amplitude_of(np.clip(level + mottle(x, z), *LEVELS_DB)), 0)

    return Phantom(echogenicity, tuple(targets))


def _lesion_level(rng: np.random.Generator) -> float:
    return -np.inf if rng.random() < ANECHOIC_SHARE else rng.triangular(LEVELS_DB[0], 0, LEVELS_DB[1])


def _ripple(rng: np.random.Generator, wavelength: float, rms: float) -> Map:
    """A smooth random function of position."""
    waves = np.c_[rng.normal(0, 2 * np.pi / wavelength, (4, 2)), rng.uniform(0, 2 * np.pi, 4)].tolist()
    gain = rms * (2 / len(waves)) ** 0.5
    return lambda x, z: gain * np.sum([np.sin(kx * x + kz * z + phase) for kx, kz, phase in waves], axis=0)


def _layer(rng: np.random.Generator, through: tuple[float, float], size: float) -> Map:
    """A wavy, sloping band, from a thin membrane to a thick muscle."""
    slope, wave = rng.normal(0, 0.15), _ripple(rng, size, rng.uniform(0, 0.02) * size)
    half = size * 10 ** rng.uniform(-2.3, -0.8)
    return lambda x, z: np.abs(z - through[1] - slope * (x - through[0]) + wave(x, z)) <= half


def _blob(rng: np.random.Generator, centre: tuple[float, float], size: float) -> Map:
    """An ellipse with a lumpy outline."""
    radius, stretch = size * 10 ** rng.uniform(-2, -0.8), 2 ** rng.normal(0, 0.35)
    turn = complex(np.exp(1j * rng.uniform(0, np.pi)))
    lumps, depth, phase = int(rng.integers(3, 7)), rng.uniform(0, 0.15), rng.uniform(0, 2 * np.pi)

    def inside(x: Array, z: Array) -> Array:
        dx, dz = x - centre[0], z - centre[1]
        u, v = (dx * turn.real - dz * turn.imag) * stretch, (dx * turn.imag + dz * turn.real) / stretch
        return np.asarray(
            u * u + v * v <= (radius * (1 + depth * np.sin(lumps * np.arctan2(v, u) + phase))) ** 2
        )

    return inside
