"""Examples that are whole scans of a phantom."""

import math
from abc import abstractmethod
from dataclasses import replace
from functools import lru_cache

import numpy as np

from beamfactory.datasets.recipe import Column, Examples
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.simulation import Scanner, Scatterers, simulate_scan
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.focusing import Lines, travel_times
from beamzoo.metrics import Box

_SPARE_PERIODS = 12
_SPARE_LINES = 1


class SceneScans(Examples):
    """Only the transmits and samples that image `view` are simulated."""

    @property
    @abstractmethod
    def view(self) -> Box:
        """The region that will be imaged."""

    @abstractmethod
    def scatterers(self, scanner: Scanner, rng: np.random.Generator) -> Scatterers: ...

    def acquisition(self, scanner: ScannerSettings) -> Acquisition:
        return recording(scanner, self.view)[0]

    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        acquisition, samples = recording(scanner, self.view)
        return {"rf": Column((len(acquisition.transmits), acquisition.channels, samples), "float32")}

    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        acquisition, samples = recording(scanner, self.view)
        simulator = scanner.simulator(acquisition)
        return {
            "rf": np.array(
                [simulate_scan(simulator, self.scatterers(simulator, rng), samples).rf for _ in rows]
            )
        }


@lru_cache(maxsize=64)
def recording(scanner: ScannerSettings, view: Box) -> tuple[Acquisition, int]:
    """The part of the scanner's sequence that images `view`, and the samples that each record needs."""
    acquisition = scanner.acquisition()
    x, z = np.linspace(view.x_min, view.x_max, 33), np.linspace(view.z_min, view.z_max, 9)
    lines, _ = Lines.of(acquisition).covering(x, z, acquisition.wavelength, spare=_SPARE_LINES)
    if lines.beams:
        acquisition = acquisition.select([transmit for beam in lines.beams for transmit in beam])
    first, last = math.inf, -math.inf
    for index, transmit in enumerate(acquisition.transmits):
        times = travel_times(
            acquisition.select([index]), x, z[:, np.newaxis], transmit.receivers(scanner.probe)
        )
        first, last = min(first, times.min()), max(last, times.max())
    spare = _SPARE_PERIODS / acquisition.fc
    start = max(math.floor((first - spare) * acquisition.fs), 0)
    return replace(acquisition, t0=np.array(start / acquisition.fs)), math.ceil(
        (last + spare) * acquisition.fs
    ) - start


def pixels(view: Box, step: float) -> tuple[Array, Array]:
    """A grid x, z over `view`."""
    spans = ((view.x_min, view.x_max), (view.z_min, view.z_max))
    x, z = (np.linspace(low, high, math.ceil((high - low) / step) + 1) for low, high in spans)
    return x, z
