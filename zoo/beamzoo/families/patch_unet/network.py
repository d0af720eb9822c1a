"""The U-Net, from patches of `channel_planes` [patch, plane, line, row] to their images."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import avg_pool2d, interpolate

from beamzoo.families.precision import fast_dtype

LAGS = 3  # Bins further apart than this are not compared.
AVERAGED_ROWS = 2  # Above and below.
TINY = 1e-30


def split(planes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The real and imaginary parts of the DFT bins."""
    real, imag = planes[:, :-2].chunk(2, dim=1)
    return real, imag


def coherences(planes: torch.Tensor) -> torch.Tensor:
    """The fixed first layer: how the bins correlate over a few rows, whatever the echo's phase and level."""
    real, imag = split(planes)
    rows = torch.arange(planes.shape[-1], device=planes.device)
    nearby = ((rows - rows[:, None]).abs() <= AVERAGED_ROWS).to(planes.dtype)
    # White noise would put the channels' summed power in every bin.
    white = planes[:, -2:-1].square() @ nearby + TINY
    inverse = ((real * real).addcmul_(imag, imag) @ nearby).add_(white).rsqrt_()
    features = [(inverse * white.sqrt()).log_().add_(0.5), planes[:, -1:].clamp(min=1).log() - 4]
    for lag in range(1, LAGS + 1):
        a, b, c, d = real[:, lag:], imag[:, lag:], real[:, :-lag], imag[:, :-lag]
        weight = inverse[:, lag:] * inverse[:, :-lag]
        for product in ((a * c).addcmul_(b, d), (b * c).addcmul_(a, d, value=-1)):
            features.append((product @ nearby).mul_(weight))
    return torch.cat(features, dim=1)


class UNet(nn.Module):
    """`widths` are the feature counts from the finest level down. Each level halves the patch."""

    def __init__(self, orders: int, widths: Sequence[int]) -> None:
        super().__init__()
        bins, top = 2 * orders + 1, widths[0]
        features = bins + 1 + 2 * sum(bins - lag for lag in range(1, LAGS + 1))
        self.enter = nn.Linear(features, top)
        self.refine = nn.Linear(top, top)
        self.downs = nn.ModuleList(nn.Conv2d(fine, coarse, 3, padding=1) for fine, coarse in pairwise(widths))
        self.ups = nn.ModuleList(nn.Linear(coarse, fine, bias=False) for fine, coarse in pairwise(widths))
        self.skips = nn.ModuleList(nn.Linear(fine, fine) for fine in widths[:-1])
        self.mix = nn.Linear(top, top)
        self.leave = nn.Linear(top, 2 * bins)
        for layer in (self.enter, self.refine, *self.downs, *self.skips, self.mix):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        # Training starts from DAS, whose factors are all 1.
        nn.init.zeros_(self.leave.weight)
        nn.init.zeros_(self.leave.bias)
        nn.init.ones_(self.leave.bias[orders : orders + 1])
        # The loss sees only the envelope. A real mean factor leaves the echo's phase, which resampling needs.
        self._kept: torch.Tensor
        self.register_buffer("_kept", torch.arange(2 * bins)[:, None] != bins + orders, persistent=False)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        """The Fourier coefficients of the factor on each channel: real parts, then imaginary parts."""
        count, size, dtype = len(planes), planes.shape[-1], fast_dtype(planes.device)
        inputs = coherences(planes.to(dtype)).flatten(2)
        with torch.autocast(planes.device.type, dtype, enabled=dtype != torch.float32):
            # Products with a transposed operand change the layout for less than a copy would cost.
            maps = torch.baddbmm(self.enter.bias, inputs.mT, self.enter.weight.T.expand(count, -1, -1))
            maps = self.refine(maps.relu_().flatten(0, 1)).relu_()
            maps = self.mix(self._descend(maps, size, 0)).relu_().unflatten(0, (count, -1))
            weight, bias = self.leave.weight * self._kept, self.leave.bias[:, None] * self._kept
            outputs = torch.baddbmm(bias, weight.expand(count, -1, -1), maps.mT)
        return outputs.view(count, -1, size, size).float()

    def _descend(self, maps: torch.Tensor, size: int, level: int) -> torch.Tensor:
        """[pixel, feature] of patches `size` a side, through all the levels below and back."""
        if level == len(self.downs):
            return maps
        coarse = _as_pixels(self.downs[level](avg_pool2d(_as_pictures(maps, size), 2)).relu_())
        coarse = self.ups[level](self._descend(coarse, size // 2, level + 1))
        enlarged = interpolate(_as_pictures(coarse, size // 2), scale_factor=2)
        # A layer on the concatenation of two maps is the sum of a layer on each.
        joined: torch.Tensor = self.skips[level](maps).add_(_as_pixels(enlarged))
        return joined.relu_()


def _as_pictures(maps: torch.Tensor, size: int) -> torch.Tensor:
    return maps.reshape(-1, size, size, maps.shape[1]).permute(0, 3, 1, 2)


def _as_pixels(pictures: torch.Tensor) -> torch.Tensor:
    return pictures.permute(0, 2, 3, 1).flatten(0, 2)
