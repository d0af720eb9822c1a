"""Structural similarity (Wang and others, 2004), as a score and as a training loss."""

import numpy as np
import torch
from torch.nn.functional import conv2d

from beamzoo.errors import InputError
from beamzoo.image import Image

WINDOW, SIGMA = 11, 1.5
_MEAN_GUARD, _VARIANCE_GUARD = 0.01**2, 0.03**2


def ssim(first: torch.Tensor, second: torch.Tensor, data_range: float | torch.Tensor = 1.0) -> torch.Tensor:
    """The mean SSIM of each pair of pictures [..., z, x], with shape [...]. It is differentiable.

    Values should run from 0 to `data_range`. Only windows that lie wholly inside the picture count.
    """
    if first.shape != second.shape or first.ndim < 2 or min(first.shape[-2:]) < WINDOW:
        raise InputError(
            f"SSIM needs two pictures of one shape, at least {WINDOW} pixels a side, "
            f"not {tuple(first.shape)} and {tuple(second.shape)}."
        )
    # Variances are differences of near-equal numbers, which 16-bit floats cannot hold.
    precision = torch.promote_types(first.dtype, torch.float32)
    with torch.autocast(first.device.type, enabled=False):
        a, b = first.to(precision) / data_range, second.to(precision) / data_range
        mean_a, mean_b, squares, products = _local_means(torch.stack([a, b, a * a + b * b, a * b]))
        mean_squares, mean_products = mean_a**2 + mean_b**2, mean_a * mean_b
        luminance = (2 * mean_products + _MEAN_GUARD) / (mean_squares + _MEAN_GUARD)
        structure = (2 * (products - mean_products) + _VARIANCE_GUARD) / (
            squares - mean_squares + _VARIANCE_GUARD
        )
        similarity: torch.Tensor = (luminance * structure).mean((-2, -1))
        return similarity


def image_ssim(image: Image, reference: Image, dynamic_range: float = 60.0) -> float:
    """SSIM of two B-mode pictures, each in dB below its own peak; the mean over frames."""
    for ours, theirs in ((image.x, reference.x), (image.z, reference.z)):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=1e-7):
            raise InputError("SSIM needs both images on one grid: give the same x and z to each beamformer.")
    first, second = (torch.from_numpy(each.decibels(dynamic_range)) for each in (image, reference))
    return float(ssim(first + dynamic_range, second + dynamic_range, dynamic_range).mean())


def _local_means(pictures: torch.Tensor) -> torch.Tensor:
    offsets = torch.arange(WINDOW, dtype=pictures.dtype, device=pictures.device) - WINDOW // 2
    window = torch.softmax(-0.5 * (offsets / SIGMA) ** 2, 0)
    channels = pictures.reshape(1, -1, *pictures.shape[-2:])
    count = channels.shape[1]
    for shape in ((WINDOW, 1), (1, WINDOW)):
        channels = conv2d(channels, window.reshape(shape).expand(count, 1, *shape), groups=count)
    return channels.reshape(*pictures.shape[:-2], *channels.shape[-2:])
