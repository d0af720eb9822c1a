"""Whether differences in brightness are the true ones."""

from collections.abc import Iterator

import numpy as np

from beamfactory.phantoms import Phantom, gradient, lesions
from beamfactory.scoring.exam import Measurement
from beamfactory.scoring.scorecard.twins import TwinExam, TwinScans, decibels, frames_of
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.image import Image
from beamzoo.metrics import Disc

LESION_LEVELS = (-18, -12, -6, 6, 12)
GRADIENT_LEVELS = (0.0, -30.0)


class LesionScans(TwinScans):
    kind = "lesions"

    @property
    def phantoms(self) -> list[Phantom]:
        return [lesions([(0, self.depth, 1.5 * self.unit, level)]) for level in LESION_LEVELS]


class LesionExam(TwinExam):
    """Clutter makes a lesion's contrast too small. Only a beamformer's own doing can make it too large."""

    metrics = (*(f"lesion_{level:+d}dB" for level in LESION_LEVELS), "lesion_error", "lesion_exaggeration")

    @property
    def scene(self) -> LesionScans:
        return LesionScans(depth=self.depth, unit=self.unit)

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        view = self.scene.box(2.4, 1.0)
        inside, outside = Disc(0, self.depth, self.unit), view - Disc(0, self.depth, 1.8 * self.unit)

        def contrast(image: Image) -> float:
            return float(decibels(inside.values(image).mean(), outside.values(image).mean()))

        even, *shown = map(contrast, frames_of(beamformer, scan, view))
        measured = np.array(shown) - even
        excess = (measured - LESION_LEVELS) * np.sign(LESION_LEVELS)
        return self.named([*measured, np.abs(excess).max(), max(excess.max(), 0)])


class GradientScans(TwinScans):
    kind = "gradients"

    @property
    def phantoms(self) -> list[Phantom]:
        view = self.view
        return [
            gradient((view.x_min, 0), (view.x_max, 0), GRADIENT_LEVELS),
            gradient((0, view.z_min), (0, view.z_max), GRADIENT_LEVELS),
        ]


class GradientExam(TwinExam):
    """Rindal's dynamic range test: dB shown for each true dB, across the image and down it."""

    metrics = ("lateral_slope", "axial_slope")

    @property
    def scene(self) -> GradientScans:
        return GradientScans(depth=self.depth, unit=self.unit)

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        even, *sloping = frames_of(beamformer, scan, self.scene.view)
        for axis, name in enumerate(self.metrics):
            shown = decibels(*(image.envelope.mean(axis, float) for image in (sloping[axis], even)))
            truth = np.linspace(*GRADIENT_LEVELS, len(shown))
            yield Measurement(name, float(np.polyfit(truth, shown, 1)[0]), self.depth)
