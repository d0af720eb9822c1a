"""Scans whose frames hold the same scatterers, so that comparing two frames cancels their speckle."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from beamfactory.datasets.recipe import Column
from beamfactory.datasets.scenes import SceneScans, pixels, recording
from beamfactory.phantoms import Phantom, resolution_cell, speckle
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.exam import Exam, Measurement
from beamfactory.scoring.layout import box_around
from beamfactory.simulation import Scanner, Scatterers, simulate_scan
from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.image import Image
from beamzoo.metrics import Box
from beamzoo.quantities import Length

DENSITY = 10
TOLERANCE = 0.1


class TwinScans(SceneScans):
    """Frame 0 is even tissue, and one frame follows for each of `phantoms`. Sizes are multiples of `unit`."""

    depth: Length
    unit: Length

    @property
    @abstractmethod
    def phantoms(self) -> list[Phantom]: ...

    @property
    def frames(self) -> int:
        return 1 + len(self.phantoms)

    @property
    def view(self) -> Box:
        return self.box(2.4, 2.0)

    def box(self, half_width: float, half_height: float) -> Box:
        return box_around(self.depth, self.unit, half_width, half_height)

    def scatterers(
        self, scanner: Scanner, rng: np.random.Generator, phantom: Phantom | None = None
    ) -> Scatterers:
        focused = scanner.acquisition.transmits[0].kind == "focused"
        tissue = self.box(4.0, 2.6) if focused else self.box(7.0, 3.0)
        cell = resolution_cell(scanner, self.depth, 1.5)
        return (phantom or speckle()).scatterers(tissue, DENSITY, cell, rng, thickness=0)

    def record(self, scanner: Scanner, samples: int, seed: int) -> Iterator[Array]:
        """Each frame's RF."""
        for phantom in (speckle(), *self.phantoms):
            scatterers = self.scatterers(scanner, np.random.default_rng(seed), phantom)
            yield simulate_scan(scanner, scatterers, samples).rf

    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        shape, dtype = super().columns(scanner)["rf"]
        return {"rf": Column((self.frames, *shape), dtype)}

    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        acquisition, samples = recording(scanner, self.view)
        simulator = replace(scanner.simulator(acquisition), tolerance=TOLERANCE)
        return {"rf": np.array([[*self.record(simulator, samples, int(rng.integers(2**63)))] for _ in rows])}


class TwinExam(Exam):
    depth: Length
    unit: Length

    def named(self, values: Iterable[float]) -> Iterator[Measurement]:
        """One value for each of `metrics`."""
        for metric, value in zip(self.metrics, values, strict=True):
            yield Measurement(metric, float(value), self.depth)


def frames_of(beamformer: Beamformer, scan: ChannelData, view: Box) -> list[Image]:
    image = beamformer(scan, *pixels(view, scan.acquisition.wavelength / 3))
    return [image.frame(index) for index in range(image.frames)]


def decibels(amplitude: Array | float, reference: Array | float) -> Array:
    """Their ratio, within 100 dB either way, so that a region set to zero still gives a figure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.nan_to_num(np.divide(amplitude, reference, dtype=float))
    return np.asarray(20 * np.log10(np.clip(ratio, 1e-5, 1e5)))
