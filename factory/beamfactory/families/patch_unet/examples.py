"""Whole images to cut patches from: the delayed channels, and MVDR's envelope as the target."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from beamfactory.datasets.draws import Conditions, Span
from beamfactory.datasets.recipe import Column, Examples, Split
from beamfactory.families.patch_unet import folder
from beamfactory.families.patch_unet.scenes import SPOILT, simulated_scan
from beamfactory.scanner_settings import ScannerSettings
from beamzoo.arrays import Array, to_host
from beamzoo.channel_data import ChannelData
from beamzoo.classical import MVDR
from beamzoo.devices import computing_on
from beamzoo.errors import InputError
from beamzoo.families.patch_unet import FNumber, Orders
from beamzoo.families.patch_unet.lattice import ROW_STEP, channel_planes, lattice_lines, plane_count
from beamzoo.focusing import Echoes, Points
from beamzoo.focusing.lines import is_line_scan
from beamzoo.quantities import Bandwidth, Frequency, Length

# An image's largest value as stored. float16 keeps its precision for 170 dB below that.
STORED_PEAK = 2.0**14


class MvdrImages(Examples):
    """One image a row, from simulated scenes or, with `folder`, from measured scans.

    `loading` and `f_number` are the target's. The network sees the aperture's DFT bins up to `orders`.
    Each simulated scan draws its centre frequency from `frequencies` and its echo's bandwidth from
    `bandwidths`, and every other one draws `conditions`. `parameters` are keywords of `beamzoo.read`.
    `contents` is filled in from the folder's files, so that changing them makes a new dataset.
    """

    kind = "mvdr-images"

    depths: Span[Length] = (5e-3, 70e-3)
    f_number: FNumber = 1.5
    loading: float = Field(default=1.0, ge=1e-4, le=1e6)
    orders: Orders = 3
    frequencies: Span[Frequency] | None = None
    bandwidths: Span[Bandwidth] | None = None
    conditions: Conditions = SPOILT
    folder: str | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    contents: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _look_at_folder(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(values.get("folder"), str | Path):
            place = str(Path(values["folder"]).expanduser().absolute())
            return values | {"folder": place, "contents": folder.contents(place)}
        return values

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"parameters"}))

    @property
    def measured(self) -> bool:
        return self.contents is not None

    @property
    def target(self) -> MVDR:
        return MVDR(f_number=self.f_number, loading=self.loading)

    def shape(self, scanner: ScannerSettings) -> tuple[int, int]:
        """Lines and rows. At the lowest frequency, the rows span `depths`."""
        acquisition = scanner.acquisition()
        if is_line_scan(acquisition):
            raise InputError("patch-unet needs plane or diverging waves, but scanner.wave is focused.")
        step = ROW_STEP * scanner.c / min(self.frequencies or [scanner.frequency])
        return len(lattice_lines(acquisition)), math.ceil((self.depths[1] - self.depths[0]) / step)

    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        shape = self.shape(scanner)
        if self.measured:
            _try_one_file(self, scanner)
        return {
            "channels": Column((plane_count(self.orders), *shape), "float16"),
            "target": Column(shape, "float16"),
        }

    def produce(
        self, split: Split, scanner: ScannerSettings, rows: range, rng: np.random.Generator
    ) -> dict[str, Array]:
        if self.folder is None:
            return self.simulate(scanner, rows, rng)
        files = folder.files_of(self.folder, split)
        scans = [folder.measured_scan(files, self.parameters, scanner, row) for row in rows]
        return self._images(scans, scanner, rng)

    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        scans = [
            simulated_scan(self._varied(scanner, rng), self.depths, self.conditions, row, rng) for row in rows
        ]
        return self._images(scans, scanner, rng)

    def _varied(self, scanner: ScannerSettings, rng: np.random.Generator) -> ScannerSettings:
        drawn: dict[str, Any] = {}
        if self.frequencies:
            drawn["fc"] = rng.uniform(*self.frequencies)
        if self.bandwidths:
            drawn |= {"echo_bandwidth": rng.uniform(*self.bandwidths), "cycles": None, "waveforms": None}
        return scanner.model_copy(update=drawn)

    def _images(
        self, scans: list[ChannelData], scanner: ScannerSettings, rng: np.random.Generator
    ) -> dict[str, Array]:
        channels, targets = zip(
            *(self._image(scan, self.shape(scanner)[1], rng) for scan in scans), strict=True
        )
        return {"channels": np.array(channels), "target": np.array(targets)}

    def _image(self, scan: ChannelData, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        acquisition, mvdr = scan.acquisition, self.target
        echoes = Echoes(scan, device=mvdr.device)
        ranges = ROW_STEP * acquisition.wavelength * np.arange(rows)
        near, far = self.depths
        ranges += rng.uniform(near, max(near, far - ranges[-1]))
        points = Points.on_lines(acquisition, lattice_lines(acquisition), ranges, mvdr.options)
        with computing_on(mvdr.device):
            planes = to_host(channel_planes(echoes, points, self.orders))
            target = np.abs(to_host(mvdr.beamform(echoes, points))) / echoes.scale
        peak = max(np.abs(planes[:-1]).max(), target.max())
        if not peak:
            raise InputError(f"{scan.source or 'A scan'} holds no echo from within data.depths.")
        planes[:-1] *= STORED_PEAK / peak
        return planes, target * (STORED_PEAK / peak)


@lru_cache(maxsize=64)
def _try_one_file(data: MvdrImages, scanner: ScannerSettings) -> None:
    """A missing parameter or the wrong probe then shows before any work starts."""
    if data.folder is None:
        raise InputError("This study learnt from measured scans: give their place as data.folder.")
    folder.measured_scan(folder.files_of(data.folder, "train"), data.parameters, scanner, 0)
