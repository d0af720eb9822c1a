"""False dark area: tissue that a beamformer shows as a cyst."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from beamfactory.phantoms import Phantom, Target, lesions
from beamfactory.scoring.exam import Measurement
from beamfactory.scoring.scorecard.twins import TwinExam, TwinScans, frames_of
from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.image import Image
from beamzoo.metrics import Region

WINDOW = 1e-3
DARK = 10 ** (-10 / 20)


def local_mean(values: Array, grid: Image, window: float = WINDOW) -> Array:
    """The mean over a square of side `window` around each pixel of an even grid."""
    size = [max(round(window / abs(axis[1] - axis[0])), 1) for axis in (grid.z, grid.x)]
    return np.asarray(np.maximum(ndimage.uniform_filter(values.astype(float), size), 0))


def false_dark(image: Image, truth: Array | float, tissue: Region) -> float:
    """The percentage of `tissue` whose 1 mm mean lies more than 10 dB below the true mean envelope."""
    dark = local_mean(image.envelope, image) < DARK * truth
    return float(100 * dark[tissue.pixels(image)].mean())


def false_dark_without_truth(image: Image, das: Image, tissue: Region) -> float:
    """For measured scans: dark against both DAS and the tissue's median, once the two medians are matched."""
    own, reference = (local_mean(each.envelope, each) for each in (image, das))
    level, reference_level = (np.median(values[tissue.pixels(image)]) for values in (own, reference))
    return false_dark(image, level * np.minimum(reference / reference_level, 1), tissue)


class BrightScans(TwinScans):
    kind = "bright-targets"

    @property
    def phantoms(self) -> list[Phantom]:
        depth, unit = self.depth, self.unit
        wires = [(-0.8, -1.2, 20.0), (0.0, 0.0, 40.0), (0.8, 1.2, 30.0)]
        return [
            lesions([]).with_targets(Target(x * unit, depth + z * unit, level) for x, z, level in wires),
            lesions([(0, depth, unit, 20.0)]),
        ]


class DarknessExam(TwinExam):
    """The truth is the phantom's echogenicity, on the scale on which the beamformer shows even tissue."""

    metrics = ("false_dark", "false_dark_even", "false_dark_wires", "false_dark_lesion")
    picture = "Wires 20 to 40 dB above even tissue, and a +20 dB lesion, over 60 dB. No tissue here is dark."

    @property
    def scene(self) -> BrightScans:
        return BrightScans(depth=self.depth, unit=self.unit)

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        view = self.scene.view
        even, *bright = frames_of(beamformer, scan, view)
        scale = local_mean(even.envelope, even, 2 * self.unit)
        shares = [false_dark(even, scale, view)]
        for image, phantom in zip(bright, self.scene.phantoms, strict=True):
            shares.append(false_dark(image, scale * phantom(image.x, image.z[:, np.newaxis]), view))
        return self.named([max(shares), *shares])
