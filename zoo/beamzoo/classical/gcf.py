"""The generalised coherence factor of Li and Li (2003)."""

import numpy as np
from pydantic import Field

from beamzoo.arrays import Array
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.focusing import Echoes, Points, beamspace


class GCFOptions(Options):
    m0: int = Field(default=3, ge=0, le=16)


class GCF(ClassicalBeamformer[GCFOptions]):
    """DAS weighted by the share of the aperture's energy in spatial frequencies up to M0."""

    name = "gcf"
    options_type = GCFOptions

    def beamform(self, echoes: Echoes, points: Points) -> Array:
        m0 = self.options.m0
        beams, norm = beamspace(echoes, points, m0)
        total = norm * np.sqrt(points.count)
        total[total == 0] = np.inf
        share = sum((np.abs(beam) / total) ** 2 for beam in beams)
        # An aperture of fewer than 2 M0 + 1 elements has some bins twice.
        weighted: Array = beams[m0] * np.minimum(share, 1)
        return weighted
