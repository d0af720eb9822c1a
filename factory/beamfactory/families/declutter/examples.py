"""Windows of random scanners' scans, stored as separate sources so that training can mix them afresh."""

import math

import numpy as np
from scipy import ndimage

from beamfactory.datasets.recipe import Column, Examples
from beamfactory.datasets.scenes import recording
from beamfactory.families.declutter.scanners import random_settings, with_faults
from beamfactory.families.declutter.scenes import GROUPS, Scene
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.simulation import add_reverberation, simulate_scan
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.families.declutter.lattice import GEOMETRY_PLANES, RANGE_STEP, Lattice, all_lines
from beamzoo.metrics import Box

WINDOW = LINES, ROWS = 96, 64
# The sources after the groups of tissue.
REFLECTORS, REVERBERATION, NOISE = range(GROUPS, SOURCES := GROUPS + 3)
DEEPEST = 400  # wavelengths
# A reflector's ideal beam is its own to this power, which is 0.58 times as wide.
_SHARPNESS = 3


class MixtureExamples(Examples):
    """Every row has a scanner of its own, so the study's scanner plays no part.

    `sources` holds the real and imaginary parts of three beams, and the root of the channels' other power.
    `truth` holds each group's share of a point, and the share of the reflectors' power that belongs there.
    """

    kind = "mixtures"

    shard_rows: int = 16

    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        return {
            "sources": Column((SOURCES, 7, *WINDOW), "float16"),
            "truth": Column((GROUPS + 1, *WINDOW), "float16"),
            "geometry": Column((GEOMETRY_PLANES, *WINDOW), "float16"),
        }

    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        examples = [_example(own) for own in rng.spawn(len(rows))]
        return {name: np.array([example[name] for example in examples]) for name in examples[0]}


def _example(rng: np.random.Generator) -> dict[str, Array]:
    lattice, samples = _window(random_settings(rng), rng)
    acquisition = lattice.acquisition
    scanner = with_faults(rng, acquisition)
    scene = Scene.draw(lattice, scanner.sound_speed / acquisition.c, rng)
    places, amplitudes = scene.reflectors(rng)
    rf = [
        simulate_scan(scanner, part, samples).rf
        for part in (*scene.tissue(rng), scene.scatterers(places, amplitudes))
    ]
    sources = np.zeros((SOURCES, 7, *scene.size))
    for number, part in enumerate(rf):
        sources[number] = _observe(lattice, part)
    wall = min(50 * acquisition.wavelength, lattice.ranges[0] / 2)
    if wall > 10 * acquisition.wavelength and rng.random() < 0.5:
        tissue = ChannelData.from_array(np.sum(rf[:GROUPS], axis=0), acquisition)
        echoing = add_reverberation(tissue, scanner, 0.0, rng, (wall / 5, wall))
        sources[REVERBERATION] = _observe(lattice, echoing.rf - tissue.rf)
    sources[NOISE] = _observe(lattice, rng.random(rf[0].shape, np.float32))

    # In DAS, even tissue, reverberation and noise each get a mean power of 1, and the reflectors a peak of 1.
    das = np.square(sources[:, 2:4]).sum(axis=1)
    levels = das.mean(axis=(1, 2))
    levels[:GROUPS], levels[REFLECTORS] = levels[:GROUPS].sum(), das[REFLECTORS].max()
    sources /= np.sqrt(np.where(levels > 0, levels, 1))[:, None, None, None]
    truth = np.concatenate([scene.shares(), _ideal_share(das[REFLECTORS], places, scene.beam)[None]])
    example = {"sources": np.clip(sources, -6e4, 6e4), "truth": truth, "geometry": lattice.geometry()}
    missing = LINES - len(lattice.lines)
    return {
        name: np.pad(planes, [*[(0, 0)] * (planes.ndim - 2), (0, missing), (0, 0)]).astype(np.float16)
        for name, planes in example.items()
    }


def _window(settings: ScannerSettings, rng: np.random.Generator) -> tuple[Lattice, int]:
    """A window of the lattice with the acquisition that records it, and the samples that this needs."""
    lines, probe = all_lines(settings.acquisition()), settings.probe
    spare = max(len(lines) - LINES, 0)
    first = int(np.clip(rng.uniform(-0.1, 1.1), 0, 1) * spare)
    lines = lines[first : first + LINES]
    step = RANGE_STEP * settings.wavelength
    deepest = min(DEEPEST * settings.wavelength, (6 if probe.phased else 2.5) * probe.elements * probe.pitch)
    middle = deepest * rng.triangular(0, 0.15, 1)
    if settings.wave == "focused" and settings.focus and rng.random() < 0.5:
        middle = settings.focus * rng.uniform(0.8, 1.2)
    ranges = step * (max(round(middle / step) - ROWS // 2, 0) + np.arange(ROWS))
    x = lines.x + np.outer(ranges[[0, -1]], np.sin(lines.angle))
    z = lines.z + np.outer(ranges[[0, -1]], np.cos(lines.angle))
    acquisition, samples = recording(settings, Box(x.min(), x.max(), z.min(), z.max()))
    return Lattice.of(acquisition, lines, ranges), samples


def _observe(lattice: Lattice, rf: Array) -> Array:
    beams, total, scale = lattice.observe(ChannelData.from_array(rf, lattice.acquisition))
    others = total - np.square(np.abs(beams)).sum(axis=0) / np.maximum(lattice.points.count, 1)
    parts = [part for beam in beams for part in (beam.real, beam.imag)]
    return np.asarray(np.array([*parts, np.sqrt(np.maximum(others, 0))], float) * scale)


def _ideal_share(power: Array, places: Array, beam: float) -> Array:
    """1 on each reflector's axis, falling faster than the real beam, and 0 in its sidelobes."""
    marks = np.zeros(power.shape, bool)
    nearest = np.rint(places).astype(int)
    marks[*nearest[((nearest >= 0) & (nearest < power.shape)).all(axis=1)].T] = True
    around = (2 * math.ceil(1.5 * beam) + 1, 7)
    ridge = ndimage.maximum_filter1d(power, 5, axis=1)
    peak = np.maximum(ndimage.maximum_filter(ridge, around), np.finfo(float).tiny)
    return np.asarray((ridge / peak) ** (_SHARPNESS - 1) * ndimage.maximum_filter(marks, around))
