"""The patch U-Net, which approximates MVDR's image of a plane wave. See docs/patch-unet.md."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch.nn.functional import pad

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values, from_tensor, to_host
from beamzoo.channel_data import ChannelData
from beamzoo.devices import at_once, computing_on
from beamzoo.echo_beamformer import EchoBeamformer
from beamzoo.errors import InputError
from beamzoo.families.patch_unet.lattice import ROW_STEP, channel_factors, channel_planes, lattice_lines
from beamzoo.families.patch_unet.network import UNet
from beamzoo.families.patch_unet.patches import cut, das_patch, overlap, scale, stitch, sum_channels
from beamzoo.focusing import Aperture, Echoes, Lines, Points, focus_points
from beamzoo.focusing.grids import checked_grid
from beamzoo.models import NeuralBeamformer
from beamzoo.settings import Settings

FNumber = Annotated[float, Field(ge=0, le=100)]
Orders = Annotated[int, Field(ge=2, le=8)]
PatchSize = Annotated[int, Field(ge=16, le=128, multiple_of=8)]
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(min_length=1, max_length=6)]

# Keeps a layer's activations in the processor's cache.
_PIXELS_AT_ONCE = 2**15


class Architecture(Settings):
    f_number: FNumber
    orders: Orders
    patch_size: PatchSize
    widths: Widths
    stretch: bool

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.patch_size % 2 ** (len(self.widths) - 1):
            raise InputError(
                f"A patch_size of {self.patch_size} cannot be halved for each of {len(self.widths)} widths."
            )
        return self


class PatchUnet(NeuralBeamformer, EchoBeamformer):
    family = "patch-unet"
    Architecture = Architecture

    @classmethod
    def build_network(cls, architecture: Any) -> UNet:
        return UNet(architecture.orders, architecture.widths)

    def images(
        self, acquisition: Acquisition, frames: Iterator[Echoes], x: Array, z: Array
    ) -> Iterator[Values]:
        lines, ranges, points = self._whole_patches(acquisition, x, z)
        convert = lines.scan_converter(ranges, x, z, self.device)
        for echoes in frames:
            signal = torch.complex(*self._stitched(echoes, points, summed=True))
            yield convert(from_tensor(signal)) * echoes.scale

    def channels(self, scan: ChannelData, x: Any, z: Any, frame: int = 0) -> tuple[Lines, Array, Array]:
        """The lines and ranges around a grid, and the network's channel data [line, range, element] there.

        Their sum over the elements is the image. This makes no check of the scan against `valid_for`.
        """
        echoes = Echoes(scan, frame, device=self.device)
        lines, ranges, points = self._whole_patches(scan.acquisition, *checked_grid(scan, x, z))
        with computing_on(self.device):
            channels = to_host(focus_points(echoes, points))
            coefficients = to_host(torch.complex(*self._stitched(echoes, points, summed=False).chunk(2)))
        for line, each in enumerate(channels):
            each *= channel_factors(coefficients[:, line], points[line : line + 1])
        return lines, ranges, channels

    @torch.no_grad()
    def _stitched(self, echoes: Echoes, points: Points, summed: bool) -> torch.Tensor:
        """[plane, line, row] of the scaled image, or else of the factors' coefficients that give it."""
        size = self.architecture.patch_size
        planes = torch.as_tensor(channel_planes(echoes, points, self.architecture.orders))
        patches = cut(pad(planes, (0, 0, 0, _shortfall(len(points), size))), size)
        outputs, pixels = [], at_once(_PIXELS_AT_ONCE, self.device)
        for some in patches.split(max(1, pixels // (patches.shape[1] * size**2))):
            some = some.flatten(0, 1).contiguous()
            factors = self.network(some)
            image = sum_channels(some, factors)
            gain = scale(image, das_patch(some), self.architecture.stretch)
            outputs.append(gain * (image if summed else factors))
        return stitch(torch.cat(outputs).unflatten(0, patches.shape[:2]))[:, : len(points)]

    def _whole_patches(self, acquisition: Acquisition, x: Array, z: Array) -> tuple[Lines, Array, Points]:
        """Patches lie at fixed places on the lattice, so the image does not depend on the grid."""
        size, step = self.architecture.patch_size, ROW_STEP * acquisition.wavelength
        lattice = lattice_lines(acquisition)
        lines, ranges = lattice.covering(x, z, step)
        rows = _patches_over(round(ranges[0] / step), len(ranges), size)
        lines = lattice[_patches_over(lines.start, len(lines), size)]
        ranges = step * np.arange(rows.start, rows.stop)
        aperture = Aperture(f_number=self.architecture.f_number)
        return lines, ranges, Points.on_lines(acquisition, lines, ranges, aperture)


def _patches_over(start: int, count: int, size: int) -> slice:
    """The span of all the patches that touch `count` pixels from `start`."""
    stride = size - overlap(size)
    return slice(
        max(start - overlap(size), 0) // stride * stride, (start + count - 1) // stride * stride + size
    )


def _shortfall(count: int, size: int) -> int:
    """How many lines the last patch lacks where the array ends."""
    stride = size - overlap(size)
    return max(math.ceil((count - size) / stride), 0) * stride + size - count
