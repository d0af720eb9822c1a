"""Delay one record to blocks of points. `blocks` is `Points.blocks`: [run, block, field, lane]."""

import math

import numpy as np

from beamzoo.arrays import Array
from beamzoo.focusing.lanes import (
    WIDTH,
    Lanes,
    Pair,
    absolute,
    clip,
    floor,
    if_less,
    inlined,
    kernel,
    load,
    load_neighbours,
    load_pair,
    phasor,
    store,
    store_pair,
    times,
)
from beamzoo.focusing.points import BEAM, FIRST, LAST, X, Z
from beamzoo.focusing.timing import round_trip, transmit_path


@inlined
def element_span(blocks: Array, run: int, block: int) -> tuple[int, int]:
    """The start and stop of the elements that any point of a block uses."""
    first, last = blocks[run, block, FIRST, 0], blocks[run, block, LAST, 0]
    for lane in range(1, WIDTH):
        first = min(first, blocks[run, block, FIRST, lane])
        last = max(last, blocks[run, block, LAST, lane])
    return int(first), int(last) + 1


@inlined
def _interpolate(samples: Array, row: int, whole: Array, part: Lanes, turn: float, half: Pair) -> Pair:
    """Linear interpolation at baseband. The carrier turns by `turn` a sample; `half` is exp(0.5j turn)."""
    real0, imag0, real1, imag1 = load_neighbours(samples, (row,), whole)
    real0, imag0, real1, imag1 = real0 - part * real0, imag0 - part * imag0, part * real1, part * imag1
    midway = (
        half[0] * (real0 + real1) - half[1] * (imag0 - imag1),
        half[0] * (imag0 + imag1) + half[1] * (real0 - real1),
    )
    return times(midway, phasor((part - 0.5) * turn))


@inlined
def _taper(inset: Lanes, ramp: Lanes, pedestal: float) -> Lanes:
    """A raised cosine that climbs from `pedestal` at the aperture's edge to 1 where `inset * ramp` is 1."""
    cosine, sine = phasor((clip(inset * ramp, 0, 1) - 0.5) * (math.pi / 2))
    return pedestal + (1 - pedestal) * (0.5 + sine * cosine)


@kernel
def add_record(
    samples: Array,
    rows: Array,
    elements: Array,
    wave: Array,
    clock: Array,
    beam: int,
    blocks: Array,
    window: tuple[float, float],
    bases: Array,
    out: Array,
) -> None:
    """Add one transmit's weighted channels to `out` [run, block, slot, (real, imaginary), lane].

    Slot 0 is the run's element in `bases`; a single slot takes the sum of all. `window` is the tapered
    share of the aperture and the weight at its edge.
    """
    per_metre, origin, last_sample, turn = clock[0], clock[1], clock[2], clock[3]
    half = math.cos(turn / 2), math.sin(turn / 2)
    tapered, pedestal = window
    summed = out.shape[2] == 1
    wholes, plans = np.empty((len(rows), WIDTH), np.int32), np.empty((len(rows), 2, WIDTH), np.float32)
    # Neighbouring runs read nearly the same samples, so going across first keeps those in the cache.
    for block in range(blocks.shape[1]):
        for run in range(blocks.shape[0]):
            nearest = 1.0
            for lane in range(WIDTH):
                nearest = min(nearest, abs(blocks[run, block, BEAM, lane] - beam))
            if nearest >= 1:
                continue
            share = clip(1 - absolute(load(blocks, (run, block, BEAM)) - beam), 0, 1)
            x, z = load(blocks, (run, block, X)), load(blocks, (run, block, Z))
            left, right = load(blocks, (run, block, FIRST)) - 0.5, load(blocks, (run, block, LAST)) + 0.5
            ramp = 2 / (tapered * (right - left))
            outward = transmit_path(wave, x, z)
            start, stop = element_span(blocks, run, block)
            # Two short loops overlap their steps better than one long one.
            for element in range(start, stop):
                path = round_trip(wave, outward, x - elements[element, 0], z - elements[element, 1])
                position = origin + path * per_metre
                inside = clip(position, 0, last_sample)
                inset = if_less(element - left, right - element, element - left, right - element)
                weight = if_less(0, inset, if_less(0, absolute(position - inside), 0, share), 0)
                if tapered:
                    weight *= _taper(inset, ramp, pedestal)
                store(wholes, (element,), inside)
                store_pair(plans, (element,), (inside - floor(inside), weight))
            for element in range(start, stop):
                if rows[element] < 0:
                    continue
                part, weight = load_pair(plans, (element,))
                real, imag = _interpolate(samples, rows[element], wholes[element], part, turn, half)
                slot = (run, block, 0 if summed else element - bases[run])
                total = load_pair(out, slot)
                store_pair(out, slot, (total[0] + weight * real, total[1] + weight * imag))


@kernel
def interleave(tile: Array, scale: float, out: Array) -> None:
    """Write `scale` times [run, block, slot, (real, imaginary), lane] into complex `out` [run, row, slot]."""
    for run in range(out.shape[0]):
        for row in range(out.shape[1]):
            values = tile[run, row // WIDTH]
            lane = row % WIDTH
            for slot in range(out.shape[2]):
                out[run, row, slot] = complex(values[slot, 0, lane] * scale, values[slot, 1, lane] * scale)
