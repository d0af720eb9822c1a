"""How validation loss falls with dataset size, in the three regions of Hestness et al. (2017)."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from beamzoo.arrays import Array

# A step between two sizes belongs to the power law if it is at least this share as steep as the steepest.
_STEEP_SHARE = 1 / 3


@dataclass(frozen=True)
class PowerLaw:
    """loss = `factor` * size ** -`exponent` between `sizes`, with a 95% `interval` for the exponent.

    Below those sizes there is too little data to learn from; above them, more data hardly helps.
    """

    factor: float
    exponent: float
    interval: tuple[float, float]
    sizes: tuple[int, int]


def fit_power_law(sizes: Array, losses: Array) -> PowerLaw | None:
    """One entry a training run. None if the loss does not fall, or is not positive."""
    if (losses <= 0).any():
        return None
    distinct = np.unique(sizes)
    levels = [np.log(losses[sizes == size]).mean() for size in distinct]
    falls = -np.diff(levels) / np.diff(np.log(distinct))
    if not (falls > 0).any():
        return None
    steep = np.flatnonzero(falls >= _STEEP_SHARE * falls.max())
    smallest, largest = int(distinct[steep[0]]), int(distinct[steep[-1] + 1])
    inside = (smallest <= sizes) & (sizes <= largest)
    line = stats.linregress(np.log(sizes[inside]), np.log(losses[inside]))
    margin = line.stderr * stats.t.ppf(0.975, inside.sum() - 2)
    return PowerLaw(
        float(np.exp(line.intercept)),
        -line.slope,
        (-line.slope - margin, -line.slope + margin),
        (smallest, largest),
    )
