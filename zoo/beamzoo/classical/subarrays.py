"""MVDR's rules for a point's subarrays, its diagonal loading and its level. For lanes or tensors."""

import math

from beamzoo.focusing.lanes import Lanes, clip, floor, shared

LEAST_LOADING = 1e-30


@shared
def subarrays(first: Lanes, last: Lanes, longest: int) -> tuple[Lanes, Lanes, Lanes]:
    """An aperture's subarray length, how many subarrays it holds, and the gain from their sum to DAS's."""
    count = clip(last - first + 1, 0, math.inf)
    length = clip(floor(count / 2), 1, longest)
    slides = count - length + 1
    return length, slides, count / clip(slides, 1, math.inf)


@shared
def diagonal_load(trace: Lanes, length: Lanes, loading: float) -> Lanes:
    return clip(trace * loading / length, LEAST_LOADING, math.inf)
