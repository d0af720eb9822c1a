"""Groups of neighbouring scatterers, whose echoes are short and so need few frequencies."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from beamfactory.simulation.proxies import CLUSTER
from beamzoo.arrays import Array
from beamzoo.focusing.threads import thread_count

# Moving sideways changes a delay less than moving in depth does.
ASPECT = 3.0
# Scatterers times wavelengths: the work of a tile, and the size of its table, grow with this.
MAX_SPRAWL = 40_000

Result = TypeVar("Result")


def split_into_tiles(along: Array, depth: Array, size: int, scale: int) -> list[Array]:
    """Indices of compact groups of at most `size` scatterers, from their coordinates in wavelengths.

    A group may sprawl `scale` times as far as suits the processor.
    """
    tiles, pending = [], [np.arange(len(depth))] if len(depth) else []
    while pending:
        members = pending.pop()
        sideways, down = along[members], depth[members]
        near, far, width = down.min(), down.max(), np.ptp(sideways) / ASPECT
        # The nearest scatterer sets how finely the element is modelled for the whole tile.
        uneven = far > 3 * (near + 1) and len(members) > 4 * CLUSTER
        sprawling = len(members) * max(far - near, width) > scale * MAX_SPRAWL and len(members) > CLUSTER
        parts = max(math.ceil(len(members) / size), 2 if uneven or sprawling else 1)
        if parts == 1:
            tiles.append(members)
            continue
        key = sideways if width > far - near and not (uneven and len(members) <= size) else down
        cut = CLUSTER * math.ceil(len(members) * (parts // 2) / parts / CLUSTER)
        order = members[np.argpartition(key, cut)]
        pending += [order[cut:], order[:cut]]
    return tiles


def padded(members: Array, multiple: int) -> Array:
    """`members`, with the last repeated to fill the kernels' last block or cluster."""
    return np.concatenate([members, np.full(-len(members) % multiple, members[-1])])


def map_tiles(work: Callable[[Array], Result], tiles: list[Array]) -> Iterator[Result]:
    """Results in order, so that sums do not depend on the number of threads, and only a few at a time."""
    threads = min(thread_count(), len(tiles))
    if threads <= 1:
        yield from map(work, tiles)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for tile in tiles:
            running.append(pool.submit(work, tile))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
