"""Whether cysts of 1 and 2 mm survive, and at what size."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from beamfactory.phantoms import Phantom, cysts
from beamfactory.scoring.exam import Measurement
from beamfactory.scoring.scorecard.twins import TwinExam, TwinScans, decibels, frames_of
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.quantities import Length

DIAMETERS_MM = (1, 2)
SPACING = (4e-3, 3.2e-3)
RING = 0.1e-3
# Half of the beam's power falls on tissue when it is centred on a cyst's edge.
EDGE_DB = -3.0


class SmallCystScans(TwinScans):
    kind = "small-cysts"

    @property
    def centres(self) -> list[tuple[float, float]]:
        places = product((-1, 0, 1), (-1, 0, 1) if self.depth > 3 * SPACING[1] else (0, 1))
        return [(column * SPACING[0], self.depth + row * SPACING[1]) for column, row in places]

    @property
    def phantoms(self) -> list[Phantom]:
        return [cysts((*centre, size * 0.5e-3) for centre in self.centres) for size in DIAMETERS_MM]


class SmallCystExam(TwinExam):
    """Contrast is taken over the inner half of the diameter. The size is 0 for cysts that do not show."""

    metrics = tuple(f"cyst_{size}mm_{name}" for size in DIAMETERS_MM for name in ("contrast", "size"))

    unit: Length = 2.5e-3

    @property
    def scene(self) -> SmallCystScans:
        return SmallCystScans(depth=self.depth, unit=self.unit)

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        even, *images = frames_of(beamformer, scan, self.scene.view)
        distance = np.min([np.hypot(even.x - x, even.z[:, None] - z) for x, z in self.scene.centres], axis=0)
        near = distance < min(SPACING) / 2
        rings = (distance[near] / RING).astype(int)
        figures = []
        for size, image in zip(DIAMETERS_MM, images, strict=True):
            core = distance < size * 0.25e-3
            contrast = decibels(even.envelope[core].sum(dtype=float), image.envelope[core].sum(dtype=float))
            own, reference = (np.bincount(rings, each.envelope[near]) for each in (image, even))
            dark = decibels(own, reference) < EDGE_DB
            figures += [float(contrast), 2e3 * RING * np.count_nonzero(dark)]
        return self.named(figures)
