"""The widths of a point's image, which show a beamformer that blurs."""

from collections.abc import Iterator

import numpy as np

from beamfactory.datasets.scenes import SceneScans, pixels
from beamfactory.scoring.exam import Exam, Measurement
from beamfactory.simulation import Scanner, Scatterers
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.metrics import Box, point_spread
from beamzoo.quantities import Length


class PointScans(SceneScans):
    kind = "point"

    depth: Length

    @property
    def view(self) -> Box:
        half_width, half_height = max(self.depth / 12, 2e-3), min(2.5e-3, self.depth / 2)
        return Box(-half_width, half_width, self.depth - half_height, self.depth + half_height)

    def scatterers(self, scanner: Scanner, rng: np.random.Generator) -> Scatterers:
        return Scatterers(np.array([[0, 0, self.depth]]), np.ones(1))


class PointExam(Exam):
    metrics = ("lateral_width", "axial_width")

    depth: Length

    @property
    def scene(self) -> PointScans:
        return PointScans(depth=self.depth)

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        spread = point_spread(beamformer(scan, *pixels(self.scene.view, scan.acquisition.wavelength / 8)))
        yield Measurement("lateral_width", spread.lateral, self.depth)
        yield Measurement("axial_width", spread.axial, self.depth)
