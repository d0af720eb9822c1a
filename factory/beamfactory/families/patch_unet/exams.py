"""How close a beamformer comes to MVDR, on scenes that are simulated in full: with depth in elevation."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from beamfactory import phantoms
from beamfactory.datasets.scenes import SceneScans, pixels
from beamfactory.scoring.exam import Exam, Measurement
from beamfactory.simulation import Scanner, Scatterers
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.classical import DAS, MVDR
from beamzoo.metrics import Box, Disc, Ring, contrast, point_spread
from beamzoo.metrics.similarity import image_ssim
from beamzoo.quantities import Length

LESION_LEVELS_DB = (-12.0, -math.inf, 6.0, -20.0, -math.inf, 12.0, -6.0)
POINTS = 8
_GOLDEN = (math.sqrt(5) - 1) / 2


class LikenessScans(SceneScans):
    kind = "likeness"

    content: Literal["tissue", "lesions", "points"]
    depths: tuple[Length, Length]
    width: Length

    @property
    def view(self) -> Box:
        return Box(-self.width / 2, self.width / 2, *self.depths)

    @property
    def discs(self) -> list[tuple[float, float, float]]:
        """From side to side, and evenly in depth."""
        count, (near, far) = len(LESION_LEVELS_DB), self.depths
        step = (far - near) / count
        radius = min(0.28 * step, self.width / 8)
        return [((-1) ** k * self.width / 5, near + (k + 0.5) * step, radius) for k in range(count)]

    @property
    def places(self) -> list[tuple[float, float]]:
        """Evenly in depth, and in step with no lattice across."""
        depths = np.linspace(*self.depths, 2 * POINTS + 1)[1::2]
        return [(0.8 * self.width * (k * _GOLDEN % 1 - 0.5), z) for k, z in enumerate(depths.tolist(), 1)]

    def scatterers(self, scanner: Scanner, rng: np.random.Generator) -> Scatterers:
        match self.content:
            case "tissue":
                phantom = phantoms.tissue(self.view, rng)
            case "lesions":
                phantom = phantoms.lesions(
                    (*d, db) for d, db in zip(self.discs, LESION_LEVELS_DB, strict=True)
                )
            case "points":
                phantom = phantoms.points(self.places)
        near, far = self.depths
        cell = phantoms.resolution_cell(scanner, (near + far) / 2, 1.5)
        return phantom.scatterers(
            Box(-0.6 * self.width, 0.6 * self.width, near / 2, 1.05 * far), 5, cell, rng
        )


class LikenessExam(Exam):
    depths: tuple[Length, Length]
    width: Length
    f_number: float
    loading: float

    def scene_of(self, content: Literal["tissue", "lesions", "points"]) -> LikenessScans:
        return LikenessScans(content=content, depths=self.depths, width=self.width)

    @property
    def mvdr(self) -> MVDR:
        return MVDR(f_number=self.f_number, loading=self.loading)


class TissueLikeness(LikenessExam):
    """SSIM to MVDR over 60 dB, and the share that it closes of the gap between DAS's SSIM and 1."""

    metrics = ("ssim_to_mvdr", "ssim_gap_closed")
    picture = "A simulated tissue-like scene, over 60 dB."

    @property
    def scene(self) -> LikenessScans:
        return self.scene_of("tissue")

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        grid = pixels(self.scene.view, scan.acquisition.wavelength / 2)
        target = self.mvdr(scan, *grid)
        own, das = (
            image_ssim(each(scan, *grid), target) for each in (beamformer, DAS(f_number=self.f_number))
        )
        yield Measurement("ssim_to_mvdr", own)
        yield Measurement("ssim_gap_closed", (own - das) / (1 - das))


class LesionLikeness(LikenessExam):
    """The largest departures from MVDR, over a scan's lesions, in CR (dB) and in speckle SNR (a share)."""

    metrics = ("worst_cr_error", "worst_speckle_snr_error")

    @property
    def scene(self) -> LikenessScans:
        return self.scene_of("lesions")

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        errors = []
        for x, z, radius in self.scene.discs:
            reach = 1.7 * radius
            grid = pixels(Box(x - reach, x + reach, z - reach, z + reach), scan.acquisition.wavelength / 3)
            regions = Disc(x, z, 0.8 * radius), Ring(x, z, 1.2 * radius, reach)
            own, target = (contrast(each(scan, *grid), *regions) for each in (beamformer, self.mvdr))
            errors.append((own.cr - target.cr, own.speckle_snr / target.speckle_snr - 1))
        yield from map(Measurement, self.metrics, np.abs(errors).max(0).tolist())


class PointLikeness(LikenessExam):
    """The points' lateral widths over MVDR's."""

    metrics = ("mean_width_ratio", "worst_width_ratio")

    @property
    def scene(self) -> LikenessScans:
        return self.scene_of("points")

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        wavelength, ratios = scan.acquisition.wavelength, []
        for x, z in self.scene.places:
            across = x + wavelength * np.linspace(-8, 8, 257)
            down = z + wavelength * np.linspace(-1, 1, 17)
            own, target = (point_spread(each(scan, across, down)) for each in (beamformer, self.mvdr))
            ratios.append(own.lateral / target.lateral)
        yield Measurement("mean_width_ratio", float(np.mean(ratios)))
        yield Measurement("worst_width_ratio", float(np.max(ratios)))
