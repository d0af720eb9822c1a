"""Image quality over regions. SSIM needs torch, so it is imported from `beamzoo.metrics.similarity`."""

from beamzoo.metrics.regions import Box, Disc, Region, RegionSetting, Ring, parse_region
from beamzoo.metrics.resolution import PointSpread, point_spread
from beamzoo.metrics.statistics import (
    CNR_DEFINITIONS,
    Contrast,
    cnr,
    contrast,
    contrast_ratio,
    gcnr,
    interframe_snr,
    speckle_snr,
)

__all__ = [
    "CNR_DEFINITIONS",
    "Box",
    "Contrast",
    "Disc",
    "PointSpread",
    "Region",
    "RegionSetting",
    "Ring",
    "cnr",
    "contrast",
    "contrast_ratio",
    "gcnr",
    "interframe_snr",
    "parse_region",
    "point_spread",
    "speckle_snr",
]
