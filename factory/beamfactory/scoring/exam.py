"""An exam is a kind of simulated scene and what to measure on its images."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from beamfactory.datasets.scenes import SceneScans
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.settings import Settings

CONTRAST_METRICS = ("cr", "cnr", "gcnr", "speckle_snr")


class Measurement(NamedTuple):
    """`snr` is the channel SNR in dB, None without noise. `case` tells apart what else an exam varies."""

    metric: str
    value: float
    depth: float | None = None
    snr: float | None = None
    case: str = ""


class Exam(Settings):
    # Those of its measurements by which a study can select.
    metrics: ClassVar[tuple[str, ...]] = ()
    # With a caption here, cards and reports show how each beamformer images the scene.
    picture: ClassVar[str] = ""

    scans: int = 1

    @property
    @abstractmethod
    def scene(self) -> SceneScans:
        """What to simulate, `scans` times. The scans are stored once and serve every beamformer."""

    @abstractmethod
    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        """The figures of one scan. `rng` gives every beamformer the same noise."""
