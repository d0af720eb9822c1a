"""Delay one record to blocks of points. `blocks` is `Points.blocks`: [run, block, field, lane]."""

import numpy as np

from beamzoo.arrays import Array
from beamzoo.focusing.lanes import (
    WIDTH,
    floor,
    inlined,
    kernel,
    load,
    load_neighbours,
    load_pair,
    store,
    store_pair,
)
from beamzoo.focusing.points import BEAM, FIRST, LAST, X, Z
from beamzoo.focusing.sampling import (
    Window,
    aperture_edges,
    beam_share,
    half_turn,
    interpolate,
    sample_and_weight,
)
from beamzoo.focusing.timing import round_trip, transmit_path


@inlined
def element_span(blocks: Array, run: int, block: int) -> tuple[int, int]:
    """The start and stop of the elements that any point of a block uses."""
    first, last = blocks[run, block, FIRST, 0], blocks[run, block, LAST, 0]
    for lane in range(1, WIDTH):
        first = min(first, blocks[run, block, FIRST, lane])
        last = max(last, blocks[run, block, LAST, lane])
    return int(first), int(last) + 1


@kernel
def add_record(
    samples: Array,
    rows: Array,
    elements: Array,
    wave: Array,
    clock: Array,
    beam: int,
    blocks: Array,
    window: Window,
    bases: Array,
    out: Array,
) -> None:
    """Add one transmit's weighted channels to `out` [run, block, slot, (real, imaginary), lane].

    Slot 0 is the run's element in `bases`; a single slot takes the sum of all.
    """
    timing, turn = (clock[0], clock[1], clock[2]), clock[3]
    half = half_turn(turn)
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
            share = beam_share(load(blocks, (run, block, BEAM)), beam)
            x, z = load(blocks, (run, block, X)), load(blocks, (run, block, Z))
            edges = aperture_edges(
                load(blocks, (run, block, FIRST)), load(blocks, (run, block, LAST)), window
            )
            outward = transmit_path(wave, x, z)
            start, stop = element_span(blocks, run, block)
            # Two short loops overlap their steps better than one long one.
            for element in range(start, stop):
                path = round_trip(wave, outward, x - elements[element, 0], z - elements[element, 1])
                inside, weight = sample_and_weight(timing, path, element, edges, window, share)
                store(wholes, (element,), inside)
                store_pair(plans, (element,), (inside - floor(inside), weight))
            for element in range(start, stop):
                if rows[element] < 0:
                    continue
                part, weight = load_pair(plans, (element,))
                neighbours = load_neighbours(samples, (rows[element],), wholes[element])
                real, imag = interpolate(neighbours, part, turn, half)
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
