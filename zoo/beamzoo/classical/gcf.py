"""The generalised coherence factor of Li and Li (2003)."""

import numpy as np
from pydantic import Field

from beamzoo.arrays import Array
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.focusing import Echoes, Points, reduce_channels
from beamzoo.focusing.lanes import WIDTH, kernel
from beamzoo.focusing.points import FIRST, LAST
from beamzoo.focusing.spatial_spectrum import aperture_dft


class GCFOptions(Options):
    m0: int = Field(default=3, ge=0, le=16)


class GCF(ClassicalBeamformer[GCFOptions]):
    """DAS weighted by the share of the aperture's energy in spatial frequencies up to M0."""

    name = "gcf"
    options_type = GCFOptions

    def beamform(self, echoes: Echoes, points: Points) -> Array:
        m0 = self.options.m0
        return reduce_channels(echoes, points, lambda *tile: _weighted_sum(m0, *tile))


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
        elements = blocks[run, block, LAST, lane] - blocks[run, block, FIRST, lane] + 1
        total = elements * norm[run, block, lane] ** 2
        # An aperture of fewer than 2 M0 + 1 elements has some bins twice.
        share = low / total if low < total else 1.0
        for part in range(2):
            out[run, block, 0, part, lane] = share * beams[run, m0, block, 2 * lane + part]
