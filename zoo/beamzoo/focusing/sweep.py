"""Focus a frame tile by tile, in memory that grows with neither the points nor the transmits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from beamzoo.arrays import Array
from beamzoo.focusing.echoes import Echoes, Record, Request
from beamzoo.focusing.kernels import add_record
from beamzoo.focusing.lanes import WIDTH, aligned_zeros
from beamzoo.focusing.points import BEAM, FIRST, LAST, Points
from beamzoo.focusing.sampling import BOXCAR, Window
from beamzoo.focusing.threads import run_all, thread_count

TILE_BYTES = 2 * 2**20
UNFINISHED_BYTES = 64 * 2**20
MOST_BATCHES_HELD = 8

Finish = Callable[[slice, Array], None]


@dataclass(eq=False)
class _Tile:
    """A few runs, and the records that they still wait for, each with its beam's number."""

    runs: slice
    waiting: dict[Request, int]
    arrays: tuple[Array, Array] | None = None  # The points' blocks and their channels, once work has begun.


def sweep(
    echoes: Echoes,
    points: Points,
    finish: Finish,
    *,
    summed: bool = False,
    window: Window = BOXCAR,
    shifts: Sequence[float] = (0.0,),
) -> None:
    """Call `finish(runs, channels)`, from several threads, until all runs have had their turn.

    `channels` is [shift, run, block, slot, (real, imaginary), lane], compounded over transmits and divided by
    `echoes.scale`. It holds the points moved deeper by each of `shifts`, and one slot if `summed`.
    """
    shape = (points.blocks.shape[1], 1 if summed else points.slots, 2)
    run_bytes = 4 * WIDTH * len(shifts) * math.prod(shape)
    size = max(1, min(TILE_BYTES // run_bytes, len(points) // (4 * thread_count())))
    tiles = _tiles(points, size, echoes.acquisition.probe.elements)

    def advance(task: tuple[_Tile, dict[Request, Record]]) -> None:
        tile, records = task
        part = points[tile.runs]
        blocks, channels = tile.arrays or (
            part.deeper(echoes.acquisition.probe, shifts),
            aligned_zeros(len(shifts), len(part), *shape),
        )
        for request in [request for request in records if request in tile.waiting]:
            beam = tile.waiting.pop(request)
            for shift in range(len(shifts)):
                add_record(*records[request], beam, blocks[shift], window, part.bases, channels[shift])
        tile.arrays = (blocks, channels) if tile.waiting else None
        if not tile.waiting:
            finish(tile.runs, channels)

    slab_size = max(thread_count(), UNFINISHED_BYTES // (size * run_bytes))
    if len(tiles) > slab_size:
        # Each slab would demodulate its records again, so hold them all if that is affordable.
        requests, batch = _needs(tiles, echoes)
        if len(requests) <= MOST_BATCHES_HELD * batch:
            records = echoes.records(requests)
            run_all(advance, [(tile, records) for tile in tiles])
            return
    for start in range(0, len(tiles), slab_size):
        slab = tiles[start : start + slab_size]
        requests, batch = _needs(slab, echoes)
        run_all(advance, [(tile, {}) for tile in slab if not tile.waiting])
        if summed and len(points.beams) == 1:
            batch = 1  # Sums are small enough to wait for one transmit at a time.
        elif len(points.beams) > 1:
            # A line's record is used once, best while it is in the cache.
            batch = min(batch, 4 * thread_count())
        for first in range(0, len(requests), batch):
            records = echoes.records(requests[first : first + batch])
            run_all(
                advance, [(tile, records) for tile in slab if not tile.waiting.keys().isdisjoint(records)]
            )
            del records


def _needs(tiles: Sequence[_Tile], echoes: Echoes) -> tuple[list[Request], int]:
    """The records that `tiles` wait for, and how many of them make a batch."""
    requests = list(dict.fromkeys(request for tile in tiles for request in tile.waiting))
    return requests, echoes.capacity(max((last - first + 1 for _, first, last in requests), default=1))


def _tiles(points: Points, size: int, elements: int) -> list[_Tile]:
    starts = range(0, len(points), size)
    if len(points.beams) == 1:
        requests = {Request(transmit, 0, elements - 1): 0 for transmit in points.beams[0]}
        return [_Tile(slice(start, start + size), dict(requests)) for start in starts]
    tiles = [_Tile(slice(start, start + size), {}) for start in starts]
    low, high = points.blocks.min(axis=1).min(axis=-1), points.blocks.max(axis=1).max(axis=-1)
    for beam, transmits in enumerate(points.beams):
        runs = np.flatnonzero((low[:, BEAM] < beam + 1) & (high[:, BEAM] > beam - 1))
        first, last = int(low[runs, FIRST].min(initial=elements)), int(high[runs, LAST].max(initial=-1))
        for tile in np.unique(runs // size) if first <= last else ():
            tiles[tile].waiting.update({Request(transmit, first, last): beam for transmit in transmits})
    return tiles
