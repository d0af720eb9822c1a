"""An element's response as a sum over flat patches, less its main delay and spreading.

These functions take numbers and lanes in the kernels, and tensors on a GPU.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from beamfactory.simulation.vectors import root, scaled, turn
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import Pair, shared


class Table(NamedTuple):
    """What a table of the response at some views and frequencies is made from.

    `views` [4, row, bearing] holds x, y and z in the element's frame, and the distance that is taken out.
    `patches` has rows x, y, z and the normal's y and z. `shape` is a patch's width and height, and the weight
    of the wavefront's bulge across it. `medium` [3, band, lane] holds turns per metre without dispersion,
    further turns per metre, and nepers per metre. If those are at fewer frequencies than the table has,
    `refinement` [band, lane, coarse frequency] carries them to the table's.
    """

    views: Array
    patches: Array
    shape: Array
    soft_baffle: bool
    medium: Array
    refinement: Array | None


@shared
def patch_terms(view: Any, patches: Any, p: Any, shape: Any, soft_baffle: bool) -> Any:
    """How much nearer patch `p` is than the main distance; its half sizes along the path; and its gain."""
    x, y, z, main = view
    tiny, one = np.float32(1e-9), np.float32(1)
    half_width, half_height = shape[0] / np.float32(2), shape[1] / np.float32(2)
    norm = np.float32(1 / (4 * math.pi**2 * patches.shape[1]))
    dx, dy, dz = x - patches[0, p], y - patches[1, p], z - patches[2, p]
    distance = root(dx * dx + dy * dy + dz * dz + tiny * tiny)
    inverse = one / distance
    across = abs(dx * inverse * half_width) + tiny
    up = abs((dy * patches[4, p] - dz * patches[3, p]) * inverse * half_height) + tiny
    bulge = half_width * half_width + half_height * half_height - across * across - up * up
    facing = (dy * patches[3, p] + dz * patches[4, p]) * inverse if soft_baffle else one
    lead = main - distance - shape[2] * bulge * inverse
    return lead, across, up, norm * main * inverse * facing / (across * up)


@shared
def patch_wave(turns: Any, terms: Any) -> tuple[Pair, Any]:
    """A patch's phase and amplitude. The two sincs' common denominator is left to `path_factor`."""
    lead, across, up, gain = terms
    sines = turn(turns, across)[1] * turn(turns, up)[1] * gain
    return turn(turns, lead), sines


@shared
def path_factor(turns: Any, dispersion: Any, nepers: Any, main: Any) -> Pair:
    """What multiplies the sum over patches: the medium's loss and dispersion along the main distance."""
    # exp(-loss) as the 64th power of a short series.
    loss = nepers * (main / np.float32(64))
    kept = 1 / (1 + loss * (1 + loss * 0.5))
    for _ in range(6):
        kept = kept * kept
    return scaled(turn(dispersion, -main), kept / (turns * turns))
