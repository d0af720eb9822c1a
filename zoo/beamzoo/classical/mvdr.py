"""The minimum-variance (Capon) beamformer, made robust as in Synnevag, Austeng and Holm (2007, 2009)."""

import math
from typing import Any

from pydantic import Field

from beamzoo.arrays import Array, Values
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.classical.capon import capon, workspace
from beamzoo.focusing import Echoes, Points, reduce_channels

SNAPSHOT_STEP = 0.5  # wavelengths
MAX_SUBARRAY = 256


class MVDROptions(Options):
    """`subarray` is half of each point's aperture, or the given length where that is less.

    `loading` is added to the covariance's diagonal, as a share of that diagonal's mean. The covariance is
    averaged over `averaging` wavelengths above and below each point.
    """

    subarray: int = Field(default=MAX_SUBARRAY, ge=1, le=MAX_SUBARRAY)
    loading: float = Field(default=1.0, ge=1e-4, le=1e6)
    averaging: float = Field(default=1.0, ge=0, le=4)


class MVDR(ClassicalBeamformer[MVDROptions]):
    """Minimum variance with subarray smoothing, axial averaging and diagonal loading, on DAS's scale."""

    name = "mvdr"
    options_type = MVDROptions
    # A point between two transmits' lines is off the steering vector of both, so MVDR would cancel it.
    follows_lines = False

    def beamform(self, echoes: Echoes, points: Points) -> Values:
        options = self.options
        count = math.ceil(options.averaging / SNAPSHOT_STEP)
        step = options.averaging * echoes.acquisition.wavelength / max(count, 1)
        shifts = [step * k for k in range(-count, count + 1)]

        def reduce(channels: Array, blocks: Array, bases: Array, out: Array) -> None:
            scratch = workspace(len(shifts), points.slots, options.subarray)
            capon(channels, blocks, bases, options.subarray, options.loading, *scratch, out)

        def reduce_tensor(channels: Values, tile: Any) -> Values:
            from beamzoo.classical import tensor_capon

            return tensor_capon.capon(channels, tile, options.subarray, options.loading)

        return reduce_channels(echoes, points, reduce, reduce_tensor, shifts)
