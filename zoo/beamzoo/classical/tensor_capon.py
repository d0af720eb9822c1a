"""`capon` for a GPU: a batched Cholesky factorisation, of matrices padded to the batch's longest subarray."""

import torch
from torch import Tensor

from beamzoo.classical.subarrays import diagonal_load, subarrays
from beamzoo.focusing.tensor_sweep import Tile

VALUES_AT_ONCE = 2**25
_MOST_MATRICES = 2**15  # Small ones would otherwise come in batches of millions.
# With less loading than this, rounding in float32 could leave a covariance without a factor.
_LEAST_SINGLE_LOADING = 0.01


def capon(channels: Tensor, tile: Tile, subarray: int, loading: float) -> Tensor:
    """Reduce `channels` [snapshot, slot, point], whose middle snapshot is the point itself."""
    dtype = torch.complex64 if loading >= _LEAST_SINGLE_LOADING else torch.complex128
    length, slides, gain = subarrays(*tile.aperture, subarray)
    # The host applies the same rules, so that it need not wait for the device to learn the shapes.
    sizes, most_slides, _ = subarrays(1, tile.counts, subarray)
    outputs, start = [], 0
    while start < len(sizes):
        size, count = int(sizes[start]), int(most_slides[start])
        part = slice(start, start + min(VALUES_AT_ONCE // (len(channels) * count * size) + 1, _MOST_MATRICES))
        aperture = channels[:, : size + count - 1, part].permute(2, 0, 1).contiguous().to(dtype)
        outputs.append(_weighted_sum(aperture.unfold(2, size, 1), length[part], slides[part], loading))
        start = part.stop
    return torch.cat(outputs).mul_(gain).to(channels.dtype)


def _weighted_sum(windows: Tensor, length: Tensor, slides: Tensor, loading: float) -> Tensor:
    """From `windows` [point, snapshot, slide, element], of which each point uses the leading part."""
    snapshots, count, size = windows.shape[1:]
    steering = torch.arange(size, device=windows.device) < length[:, None]
    used = torch.arange(count, device=windows.device) < slides[:, None]
    windows = windows * (used[:, :, None] & steering[:, None])[:, None]
    rows = windows.flatten(1, 2)
    covariance = rows.mT @ rows.conj()
    diagonal = covariance.diagonal(dim1=1, dim2=2)
    diagonal += diagonal_load(diagonal.real.sum(1), length, loading)[:, None]
    factor = torch.linalg.cholesky_ex(covariance).L
    sides = torch.stack([steering.to(windows.dtype), windows[:, snapshots // 2].sum(1)], dim=2)
    solved = torch.linalg.solve_triangular(factor, sides, upper=False)
    weight, signal = (solved[..., :1].conj() * solved).sum(1).unbind(1)
    return torch.div(signal, weight.real)
