"""A small U-Net from the powers of a few beams to the dB by which DAS is too bright."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from beamzoo.families.declutter.lattice import GEOMETRY_PLANES

MOST_DB = 30.0
# Inputs are whole numbers of STRIDE points, and no output depends on inputs further off than REACH.
STRIDE, REACH = 8, 64
_POWERS = 6
_QUIETEST = 1e-6
# The rows weight the three beams into the boxcar, Hann, left and right apodisations; the columns are the
# real and imaginary parts of beams -1, 0 and 1.
_APODISATIONS = (
    *((0, 0, 1, 0, 0, 0), (0.5, 0, 1, 0, 0.5, 0), (0, -0.5, 1, 0, 0, 0.5), (0, 0.5, 1, 0, 0, -0.5)),
    *((0, 0, 0, 1, 0, 0), (0, 0.5, 0, 1, 0, 0.5), (0.5, 0, 0, 1, -0.5, 0), (-0.5, 0, 0, 1, 0.5, 0)),
)


def beam_powers(beams: Tensor, total: Tensor) -> Tensor:
    """From [batch, 6, line, range], the parts of three beams, and the channels' summed power.

    The result holds the power under four apodisations, that of the two side beams, and `total`.
    """
    squares = (beams.new_tensor(_APODISATIONS) @ beams.flatten(2)).unflatten(2, total.shape[1:]).square_()
    sides = beams[:, :2].square().sum(1) + beams[:, 4:].square().sum(1)
    return torch.cat([squares[:, :4] + squares[:, 4:], sides[:, None], total[:, None]], dim=1)


class Residual(nn.Conv2d):
    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1)

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(values).add_(values).relu_()


class GainNetwork(nn.Module):
    """Works at a half, a quarter and an eighth of the lattice. Each level also sees its own mean powers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        wide, seen = 2 * width, _POWERS + GEOMETRY_PLANES + 1
        self.see = nn.ModuleList(nn.Conv2d(seen, each, 1) for each in (width, width, wide))
        self.down = nn.ModuleList(
            nn.Conv2d(before, after, 2, stride=2)
            for before, after in ((_POWERS, width), (width, width), (width, wide))
        )
        self.encode = nn.ModuleList(
            [Residual(width), Residual(width), nn.Sequential(*(Residual(wide) for _ in range(3)))]
        )
        self.up = nn.ModuleList(nn.Conv2d(before, width, 1) for before in (wide, width))
        self.decode = nn.ModuleList(Residual(width) for _ in range(2))
        self.head = nn.Conv2d(width, 4, 3, padding=1)

    def forward(self, powers: Tensor, geometry: Tensor) -> Tensor:
        """[batch, plane, line, range] to dB [batch, line, range]. Zero power marks a point with no data."""
        pyramid = [powers.contiguous(memory_format=torch.channels_last)]
        for _ in self.down:
            pyramid.append(functional.avg_pool2d(pyramid[-1], 2))
        # A local reference makes the network blind to the scan's scale, and to how much of it is imaged.
        reference = functional.avg_pool2d(pyramid[-1][:, -1:], 3, 1, 1).clamp_min(1e-30).log()

        values, skips = _levels(pyramid[0], reference), []
        for level, (see, down, encode) in enumerate(zip(self.see, self.down, self.encode, strict=True), 1):
            recorded = (pyramid[level][:, -1:] > 0).to(geometry.dtype)
            scanner = geometry[..., :: 2**level, :: 2**level] * recorded
            seen = torch.cat([_levels(pyramid[level], reference), scanner, recorded], dim=1)
            values = encode(
                down(values).add_(see(seen.contiguous(memory_format=torch.channels_last))).relu_()
            )
            skips.append(values)
        for up, decode, skip in zip(self.up, self.decode, skips[-2::-1], strict=True):
            values = decode(functional.interpolate(up(values), scale_factor=2.0).add_(skip))
        return MOST_DB * torch.sigmoid(functional.pixel_shuffle(self.head(values), 2)[:, 0].float() - 2)


def _levels(powers: Tensor, reference: Tensor) -> Tensor:
    """Logarithms against the reference, and zero where there is no data, as beyond the edges."""
    inverse = functional.interpolate(reference, powers.shape[2:], mode="bilinear").neg_().exp_()
    return (powers * inverse).clamp_min_(_QUIETEST).log_().mul_(0.4 * (powers[:, -1:] > 0))
