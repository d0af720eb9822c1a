"""Where a channel is sampled, how it is interpolated there, and with what weight. For lanes or tensors."""

import math
from typing import Any

from beamzoo.focusing.lanes import Lanes, Pair, absolute, clip, if_less, phasor, shared, times

Window = tuple[float, float]  # The tapered share of the aperture, and the weight at its edge.
BOXCAR = (0.0, 1.0)


@shared
def beam_share(position: Lanes, beam: Lanes) -> Lanes:
    """How much a point at the fractional beam number `position` takes from `beam`."""
    return clip(1 - absolute(position - beam), 0, 1)


@shared
def aperture_edges(first: Lanes, last: Lanes, window: Window) -> tuple[Lanes, Lanes, Lanes]:
    """The outer edges of the elements `first` and `last`, and the slope of the taper from there."""
    left, right = first - 0.5, last + 0.5
    return left, right, 2 / (window[0] * (right - left))


@shared
def sample_and_weight(
    clock: Any, path: Lanes, element: Lanes, edges: tuple[Lanes, Lanes, Lanes], window: Window, share: Lanes
) -> Pair:
    """The fractional sample that `path` metres reach, and its weight: 0 outside the record or the aperture.

    See `echoes.Record` for `clock`.
    """
    left, right, slope = edges
    position = clock[1] + path * clock[0]
    inside = clip(position, 0, clock[2])
    from_left, from_right = element - left, right - element
    inset = if_less(from_left, from_right, from_left, from_right)
    weight = if_less(0, inset, if_less(0, absolute(position - inside), 0, share), 0)
    if window[0]:
        weight = weight * _taper(inset * slope, window[1])
    return inside, weight


@shared
def _taper(climb: Lanes, pedestal: float) -> Lanes:
    """A raised cosine that goes from `pedestal` where `climb` is 0 to 1 where it is 1."""
    cosine, sine = phasor((clip(climb, 0, 1) - 0.5) * (math.pi / 2))
    return pedestal + (1 - pedestal) * (0.5 + sine * cosine)


@shared
def half_turn(turn: float) -> tuple[float, float]:
    return math.cos(turn / 2), math.sin(turn / 2)


@shared
def interpolate(neighbours: tuple[Lanes, ...], part: Lanes, turn: float, half: Pair) -> Pair:
    """Linear interpolation at baseband, between two samples given as their four parts.

    The carrier turns by `turn` a sample; `half` is `half_turn(turn)`.
    """
    real0, imag0, real1, imag1 = neighbours
    real0, imag0, real1, imag1 = real0 - part * real0, imag0 - part * imag0, part * real1, part * imag1
    midway = (
        half[0] * (real0 + real1) - half[1] * (imag0 - imag1),
        half[0] * (imag0 + imag1) + half[1] * (real0 - real1),
    )
    return times(midway, phasor((part - 0.5) * turn))
