"""From the U-Net's output to a patch of the image, and from patches to the whole."""

import torch
from torch.nn.functional import fold

from beamzoo.families.patch_unet.network import TINY, split


def overlap(size: int) -> int:
    return size // 8


def power(signal: torch.Tensor) -> torch.Tensor:
    """Of [patch, (real, imaginary), line, row]."""
    return signal.square().sum(1)


def das_patch(planes: torch.Tensor) -> torch.Tensor:
    real, imag = split(planes)
    middle = real.shape[1] // 2
    return torch.stack([real[:, middle], imag[:, middle]], dim=1)


def sum_channels(planes: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
    """The boxcar sum of the channels times their factors, which by Parseval is a sum over the DFT bins."""
    (real, imag), (a, b) = split(planes), factors.chunk(2, dim=1)
    parts = (a * real).addcmul_(b, imag, value=-1), (a * imag).addcmul_(b, real)
    return torch.stack([part.sum(1) for part in parts], dim=1)


def scale(patches: torch.Tensor, das: torch.Tensor, stretch: bool) -> torch.Tensor:
    """The gain [patch, 1, 1, 1] that brings each envelope into its DAS patch's range, from 0 to the peak.

    Only with `stretch` is a darker patch brightened to fill that range.
    """
    own, allowed = (power(signal).amax((1, 2)) + TINY for signal in (patches, das))
    gain = ((allowed.log() - own.log()) / 2).exp()[:, None, None, None]
    return gain if stretch else gain.clamp(max=1)


def cut(planes: torch.Tensor, size: int) -> torch.Tensor:
    """A view of [plane, line, row] as overlapping patches [across, down, plane, line, row]."""
    stride = size - overlap(size)
    return planes.unfold(1, size, stride).unfold(2, size, stride).movedim(0, 2)


def stitch(patches: torch.Tensor) -> torch.Tensor:
    """The inverse of `cut`. Where patches overlap, one fades into the other."""
    across, down, _, size, _ = patches.shape
    shared = overlap(size)
    stride = size - shared
    rise = ((torch.arange(size, device=patches.device) + 0.5) / shared).clamp(max=1)
    fade = rise * rise.flip(0)

    def weights(count: int) -> torch.Tensor:
        fades = fade.repeat(count, 1)
        fades[0, :shared] = fades[-1, -shared:] = 1
        return fades

    faded = patches * (weights(across)[:, None, None, :, None] * weights(down)[:, None, None, :])
    shape = (across * stride + shared, down * stride + shared)
    return fold(faded.reshape(across * down, -1).T, shape, size, stride=stride)
