"""Training the patch U-Net to give MVDR's image."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from pydantic import Field, model_validator

from beamfactory.families import Batch, Family, Hyperparameters
from beamfactory.families.patch_unet.examples import STORED_PEAK, MvdrImages
from beamfactory.families.patch_unet.exams import LesionLikeness, PointLikeness, TissueLikeness
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.exam import Exam
from beamzoo.beamformer import Beamformer
from beamzoo.classical import DAS
from beamzoo.devices import CPU
from beamzoo.errors import InputError
from beamzoo.families.patch_unet import Architecture, PatchSize, PatchUnet, Widths
from beamzoo.families.patch_unet.patches import das_patch, power, scale, sum_channels
from beamzoo.metrics.similarity import ssim
from beamzoo.models import AcquisitionRange, find_model, load

DYNAMIC_RANGE = 60.0
# Patches this far below their image's peak (90 dB) are never seen, and count for less.
_FAINT = STORED_PEAK * 10 ** (-90 / 20)
_SILENCE = 1e-12


class PatchTraining(Hyperparameters):
    """`examples` counts images and `batch_size` patches. `start_from` names a stored model to fine-tune."""

    examples: int = Field(default=67, ge=1, le=10**7)
    validation_examples: int = Field(default=17, ge=1, le=10**6)
    batch_size: int = Field(default=64, ge=1, le=10**4)
    max_steps: int | None = Field(default=14_000, ge=1)
    patch_size: PatchSize = 32
    widths: Widths = (16, 32, 64)
    stretch: bool = False
    mae_weight: float = Field(default=0.9, ge=0)
    ssim_weight: float = Field(default=0.1, ge=0)
    start_from: str | None = None
    start_sha256: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _look_at_start(cls, values: Any) -> Any:
        """Other weights under the same name must make another trial."""
        if isinstance(values, dict) and isinstance(values.get("start_from"), str):
            name = values["start_from"]
            if (folder := Path(name).expanduser()).is_dir():
                name = str(folder.absolute())
            return values | {"start_from": name, "start_sha256": find_model(name).config.weights_sha256}
        return values


class PatchFamily(Family[MvdrImages, PatchTraining]):
    model = PatchUnet
    Data = MvdrImages
    Training = PatchTraining
    method = (
        "Overlapping patches of the receive-focused channels go through a U-Net, which returns channel "
        "data. Those are summed as in DAS, scaled into the range of the DAS patch, and stitched into the "
        "image. The network learnt to give the image of MVDR (subarrays of half the aperture, averaged over "
        "a wavelength above and below), and shares its faults. The method follows the paper Patch based "
        "Transformation for Minimum Variance Beamformer Image Approximation Using Delay and Sum Pipeline. "
        "Each example below is a whole image. In the results, SSIM, the errors (dB for CR, a share for "
        "speckle SNR) and the width ratios are against MVDR, on simulated tissue, lesions and points that "
        "span the model's depths."
    )

    def architecture(self) -> Architecture:
        data, training = self.data, self.training
        if min(shape := data.shape(self.scanner)) < training.patch_size:
            raise InputError(f"training.patch_size exceeds the images' {shape} pixels; widen data.depths.")
        values = {key: getattr(training, key) for key in ("patch_size", "widths", "stretch")}
        architecture = Architecture.parse(
            values | {"f_number": data.f_number, "orders": data.orders}, "training"
        )
        if training.start_sha256 is not None:
            self._check_start(architecture)
        return architecture

    def _check_start(self, architecture: Architecture) -> None:
        if self.training.start_from is None:
            raise InputError("This study fine-tuned a stored model: give its place as training.start_from.")
        stored = find_model(self.training.start_from).config
        if stored.family != PatchUnet.family:
            raise InputError(f"training.start_from: {stored.name} is not a {PatchUnet.family} model.")
        start = Architecture.parse(stored.architecture, stored.name)
        if (start.widths, start.orders) != (architecture.widths, architecture.orders):
            raise InputError(
                f"To start from {stored.name}, set training.widths to {list(start.widths)} "
                f"and data.orders to {start.orders}."
            )

    def initial_network(self) -> torch.nn.Module:
        network = super().initial_network()
        if self.training.start_from is not None:
            start = cast(PatchUnet, load(self.training.start_from, device=CPU))
            network.load_state_dict(start.network.state_dict())
        return network

    @classmethod
    def exams(cls, scanner: ScannerSettings, data: MvdrImages) -> list[Exam]:
        shared = data.model_dump(include={"depths", "f_number", "loading"})
        shared["width"] = round(0.95 * float(np.ptp(scanner.probe.x)), 6)
        return [TissueLikeness(scans=3, **shared), LesionLikeness(scans=2, **shared), PointLikeness(**shared)]

    def valid_for(self, depths: tuple[float, float]) -> AcquisitionRange:
        near, far = self.data.depths
        learnt: dict[str, Any] = {"depths": (max(depths[0], near), min(depths[1], far))}
        if self.data.frequencies and not self.data.measured:
            learnt["fc"] = self.data.frequencies
        return AcquisitionRange.around(self.scanner.acquisition(), **learnt)

    def baselines(self) -> dict[str, Beamformer]:
        return {"DAS": DAS(f_number=self.data.f_number), "MVDR": self.data.target}

    def batches(self, rows: Batch, shuffle: bool) -> Iterator[Batch]:
        """As many patches, from random places, as would tile the images; a quarter of that to validate."""
        size, (images, *shape) = self.training.patch_size, rows["target"].shape
        count = math.ceil(images * math.prod(shape) / size**2 / (1 if shuffle else 4))
        corners = [torch.randint(limit, (count,)) for limit in (images, *(side - size + 1 for side in shape))]
        for places in torch.stack(corners, dim=1).split(self.training.batch_size):
            yield {
                name: torch.stack([column[k, ..., i : i + size, j : j + size] for k, i, j in places.tolist()])
                for name, column in rows.items()
            }

    def loss(self, network: torch.nn.Module, batch: Batch) -> torch.Tensor:
        planes, training = batch["channels"].float(), self.training
        summed, das = sum_channels(planes, network(planes)), das_patch(planes)
        own = (power(summed * scale(summed, das, training.stretch)) + _SILENCE).sqrt()
        target = batch["target"].float()
        # On the linear envelope a point's few pixels weigh as much as its image's width deserves.
        error = (own - target).abs().mean((1, 2)) / (target.mean((1, 2)) + _FAINT)
        peak = power(das).amax((1, 2), keepdim=True).sqrt() + _FAINT
        similarity = ssim(_b_mode(own / peak), _b_mode(target / peak))
        # The constant in 1 - SSIM keeps the loss positive, for the power law of a scaling study.
        return (training.mae_weight * error + training.ssim_weight * (1 - similarity)).mean()


def _b_mode(envelope: torch.Tensor) -> torch.Tensor:
    """1 at an envelope of 1, falling smoothly to 0 at the foot of the dynamic range."""
    return torch.log1p(envelope.square() * 10 ** (DYNAMIC_RANGE / 10)) * (10 / math.log(10) / DYNAMIC_RANGE)
