"""Real scans with their regions. They are scored and reported, and never used to choose."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import Field

import beamzoo
from beamfactory.datasets.acquisition_json import acquisition_to_json
from beamfactory.scoring.exam import CONTRAST_METRICS, Measurement
from beamfactory.storage import fingerprint
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.metrics import Region, RegionSetting, contrast
from beamzoo.settings import Settings


class MeasuredScan(Settings):
    """`parameters` are keywords of `beamzoo.read`. Regions are in millimetres: "disc -2.7, 42.7, 1.3"."""

    label: str = Field(max_length=80)
    file: str
    parameters: dict[str, Any] = Field(default_factory=dict)
    transmits: tuple[int, ...] | None = None
    frame: int = 0
    lesion: RegionSetting
    background: RegionSetting

    def read(self) -> "MeasuredExam":
        scan = beamzoo.read(self.file, **self.parameters).select(self.transmits, [self.frame])
        acquisition = scan.acquisition
        # A scan description may change how the same samples are imaged.
        key = fingerprint(
            hashlib.sha256(scan.rf.data).hexdigest(),
            acquisition_to_json(acquisition),
            [acquisition.demodulation_frequency, acquisition.bandwidth, acquisition.delayed],
            self.model_dump(mode="json", exclude={"file", "parameters"}),
        )
        return MeasuredExam(key, self.label, acquisition, scan.rf, self.lesion, self.background)


@dataclass(frozen=True)
class MeasuredExam:
    """Carries its samples, because workers need not see the file."""

    key: str
    label: str
    acquisition: Acquisition
    rf: Array
    lesion: Region
    background: Region

    def measure(self, beamformer: Beamformer) -> Iterator[Measurement]:
        image = beamformer(ChannelData.from_array(self.rf, self.acquisition), *self._grid())
        figures = asdict(contrast(image, self.lesion, self.background))
        return (Measurement(metric, figures[metric], case=self.label) for metric in CONTRAST_METRICS)

    def _grid(self) -> tuple[Array, Array]:
        """Quarter-wavelength pixels over the box that holds both regions."""
        coarse = self.acquisition.wavelength
        axis = np.arange(-500, 1000) * coarse
        rows, columns = np.nonzero(self.lesion.mask(axis, axis) | self.background.mask(axis, axis))
        x, z = (
            np.arange(axis[at].min() - coarse, axis[at].max() + coarse, coarse / 4) for at in (columns, rows)
        )
        return x, z
