"""Luchies and Byram's test: an anechoic cyst in speckle, under rising channel noise."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from beamfactory.datasets.scenes import SceneScans, pixels
from beamfactory.phantoms import cysts, resolution_cell
from beamfactory.scoring.exam import CONTRAST_METRICS, Exam, Measurement
from beamfactory.scoring.layout import box_around, cyst_regions
from beamfactory.simulation import Scanner, Scatterers
from beamfactory.simulation.effects import add_noise
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.families.stft_dnn.gate_filter import GateFilter
from beamzoo.focusing import travel_times
from beamzoo.metrics import Box, Region, contrast, interframe_snr
from beamzoo.quantities import Decibels, Length


class CystScans(SceneScans):
    kind = "cyst"

    depth: Length
    radius: Length
    density: float

    @property
    def view(self) -> Box:
        return self.around(2.4, 2.0)

    def around(self, half_width: float, half_height: float) -> Box:
        """A box centred on the cyst, measured in radii."""
        return box_around(self.depth, self.radius, half_width, half_height)

    def scatterers(self, scanner: Scanner, rng: np.random.Generator) -> Scatterers:
        # An unfocused wave lights the tissue far to each side, and all of it adds clutter.
        focused = scanner.acquisition.transmits[0].kind == "focused"
        tissue = self.around(5.0, 3.0) if focused else self.around(8.0, 4.0)
        cell = resolution_cell(scanner, self.depth, None if focused else 1.5)
        return cysts([(0, self.depth, self.radius)]).scatterers(tissue, self.density, cell, rng)


class CystExam(Exam):
    metrics = CONTRAST_METRICS

    depth: Length
    diameter: Length
    density: float
    channel_snr: tuple[Decibels, ...]

    @property
    def scene(self) -> CystScans:
        return CystScans(depth=self.depth, radius=self.diameter / 2, density=self.density)

    @property
    def reach(self) -> float:
        """How far above and below the cyst's centre the scene is imaged."""
        return self.diameter

    @property
    def regions(self) -> tuple[Region, Region]:
        return cyst_regions(self.depth, self.diameter / 2)

    def with_noise(self, scan: ChannelData, snr: float | None, rng: np.random.Generator) -> ChannelData:
        """The signal level is that of the channels while the echoes of the cyst's depths arrive."""
        if snr is None:
            return scan
        acquisition, view = scan.acquisition, self.scene.view
        middle = acquisition.select([len(acquisition.transmits) // 2])
        times = travel_times(middle, 0.0, np.array([view.z_min, view.z_max]))[0].min(0)
        first, last = np.rint((times - middle.t0) * middle.fs).astype(int)
        return add_noise(scan, snr, rng, slice(first, last))

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        x, z = pixels(self.scene.around(2.4, 0.8), scan.acquisition.wavelength / 4)
        noisy = {snr: self.with_noise(scan, snr, rng) for snr in (None, *self.channel_snr)}
        for snr, frame in noisy.items():
            figures = asdict(contrast(beamformer(frame, x, z), *self.regions))
            yield from (Measurement(metric, figures[metric], self.depth, snr) for metric in CONTRAST_METRICS)
        if isinstance(beamformer, GateFilter):
            for snr in self.channel_snr:
                # Two frames of the speckle beside the cyst, which differ only in their noise.
                frames = (noisy[snr], self.with_noise(scan, snr, rng))
                channels = (beamformer.filtered_channels(frame, x[:1], z) for frame in frames)
                yield Measurement("channel_snr", interframe_snr(*channels), self.depth, snr)
