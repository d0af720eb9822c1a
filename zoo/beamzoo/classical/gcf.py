"""The generalised coherence factor of Li and Li (2003)."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from beamzoo.arrays import Array, Values
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.focusing import Echoes, Points, reduce_channels
from beamzoo.focusing.lanes import WIDTH, if_less, kernel, shared
from beamzoo.focusing.points import FIRST, LAST
from beamzoo.focusing.spatial_spectrum import aperture_dft, tensor_dft

if TYPE_CHECKING:
    from beamzoo.focusing.tensor_sweep import Tile


class GCFOptions(Options):
    m0: int = Field(default=3, ge=0, le=16)


class GCF(ClassicalBeamformer[GCFOptions]):
    """DAS weighted by the share of the aperture's energy in spatial frequencies up to M0."""

    name = "gcf"
    options_type = GCFOptions

    def beamform(self, echoes: Echoes, points: Points) -> Values:
        m0 = self.options.m0
        return reduce_channels(echoes, points, partial(_weighted_sum, m0), partial(_tensor_weighted_sum, m0))


@shared
def _share(low: Any, norm: Any, first: Any, last: Any) -> Any:
    """Of the aperture's energy, given the `low` bins' power and the channels' `norm`."""
    total = (last - first + 1) * norm**2
    # An aperture of fewer than 2 M0 + 1 elements has some bins twice.
    return if_less(low, total, low / total, 1.0)


@kernel
def _weighted_sum(m0: int, channels: Array, blocks: Array, bases: Array, out: Array) -> None:
    runs, count = blocks.shape[:2]
    beams = np.empty((runs, 2 * m0 + 1, count, 2 * WIDTH), np.float32)
    norm = np.empty((runs, count, WIDTH), np.float32)
    aperture_dft(channels[0], blocks, bases, 1.0, beams, norm)
    for run, block, lane in np.ndindex(runs, count, WIDTH):
        low = 0.0
        for order in range(2 * m0 + 1):
            low += beams[run, order, block, 2 * lane] ** 2 + beams[run, order, block, 2 * lane + 1] ** 2
        first, last = blocks[run, block, FIRST, lane], blocks[run, block, LAST, lane]
        share = _share(low, norm[run, block, lane], first, last)
        for part in range(2):
            out[run, block, 0, part, lane] = share * beams[run, m0, block, 2 * lane + part]


def _tensor_weighted_sum(m0: int, channels: Values, tile: "Tile") -> Values:
    planes = tensor_dft(m0, channels, tile)
    power = planes[:-1].real.square() + planes[:-1].imag.square()
    return planes[m0] * _share(power.sum(0), planes[-1].real, *tile.aperture)
