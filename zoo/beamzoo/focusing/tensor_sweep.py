"""`sweep` for a GPU: a few large tiles of points, each focused by broadcasting over [slot, point]."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from beamzoo.arrays import Array, to_device
from beamzoo.focusing.echoes import Echoes
from beamzoo.focusing.points import BEAM, FIRST, LAST, Points
from beamzoo.focusing.sampling import BOXCAR, Window
from beamzoo.focusing.taps import Delays, Taps

TILE_VALUES = 2**23  # Enough that an operation on a tile outlasts its launch.
KEPT_BYTES = 2 * 2**30
_TAP_BYTES = 24


@dataclass(eq=False)
class Tile:
    """Some points, in order of falling aperture."""

    numbers: Tensor  # [point], counted along [run, row]
    fields: Tensor  # [field, shift, 1, point]
    counts: Array  # [point], how many elements each aperture spans
    blended: bool
    delays: list[Delays]
    kept: dict[Delays, list[Taps]] = field(default_factory=dict)

    @property
    def aperture(self) -> tuple[Tensor, Tensor]:
        """Each point's first and last element."""
        return self.fields[FIRST, 0, 0], self.fields[LAST, 0, 0]


# Tiles last as long as their points do.
_tiles: WeakKeyDictionary[Points, dict[object, list[Tile]]] = WeakKeyDictionary()
_kept_bytes: WeakKeyDictionary[Tile, int] = WeakKeyDictionary()


def sweep(
    echoes: Echoes,
    points: Points,
    finish: Callable[[Tensor, Tile], Tensor],
    planes: int = 1,
    *,
    window: Window = BOXCAR,
    shifts: Sequence[float] = (0.0,),
) -> Tensor:
    """Gather `finish(channels, tile)` [plane, point] into [plane, run, row], times `echoes.scale`.

    `channels` is [shift, slot, point], as in `sweep.sweep` but with slot 0 at each point's own first element.
    Points that no element or transmit serves are 0.
    """
    known = _tiles.setdefault(points, {})
    key = (echoes.acquisition, echoes.scan.samples, echoes.device, window, tuple(shifts))
    if key not in known:
        known[key] = list(_cut(echoes, points, window, shifts))
    out = torch.zeros(planes, len(points) * points.rows, dtype=torch.complex64, device=echoes.device)
    for tile in known[key]:
        parts = (
            taps.apply(echoes.stacked(delays.batch))
            for delays in tile.delays
            for taps in _taps(tile, delays, keep=echoes.scan.frames > 1)
        )
        out[:, tile.numbers] = finish(reduce(Tensor.add_, parts), tile)
    return out.mul_(echoes.scale).view(planes, len(points), points.rows)


def focus_points(echoes: Echoes, points: Points) -> Tensor:
    """The channels in the slots that `points` gives them: [run, row, slot]."""
    bases = to_device(points.bases, echoes.device)
    slots = torch.arange(points.slots, device=echoes.device)[:, None]

    def place(channels: Tensor, tile: Tile) -> Tensor:
        own = slots + (bases[tile.numbers // points.rows] - tile.aperture[0].long())
        clamped = own.clamp(0, channels.shape[1] - 1)
        return channels[0].gather(0, clamped).masked_fill_(own != clamped, 0)

    return sweep(echoes, points, place, points.slots).permute(1, 2, 0)


def _taps(tile: Tile, delays: Delays, keep: bool) -> Iterator[Taps]:
    if delays not in tile.kept:
        slots = int(tile.counts[0])
        values = slots * tile.fields[0].numel()
        fresh = delays.taps(tile.fields, slots, tile.blended, max(1, TILE_VALUES // values))
        size = _TAP_BYTES * values * delays.depth * (1 + tile.blended)
        if not keep or sum(list(_kept_bytes.values())) + size > KEPT_BYTES:
            return fresh
        tile.kept[delays] = list(fresh)
        _kept_bytes[tile] = _kept_bytes.get(tile, 0) + size
    return iter(tile.kept[delays])


def _cut(echoes: Echoes, points: Points, window: Window, shifts: Sequence[float]) -> Iterator[Tile]:
    """Like apertures share a tile, so that few slots are empty; so do points that need the same batch."""
    delays = [Delays(echoes, batch, points.beams, window) for batch in echoes.batches()]
    counts, beams = points.count.ravel().astype(np.int16), points.unpack(points.blocks[:, :, BEAM]).ravel()
    left, right = np.floor(beams).astype(int), np.ceil(beams).astype(int)
    home = np.argmax([each.lit for each in delays], axis=0)[left]
    blocks = to_device(points.deeper(echoes.acquisition.probe, shifts), echoes.device)
    fields = points.unpack(blocks.movedim(3, 0)).flatten(2)[:, :, None]
    for batch in range(len(delays)):
        waiting = np.flatnonzero((counts > 0) & (beams >= 0) & (home == batch))
        waiting = waiting[np.argsort(-counts[waiting], kind="stable")]
        while len(waiting):
            size = max(1, TILE_VALUES // (int(counts[waiting[0]]) * len(shifts)))
            own, waiting = waiting[:size], waiting[size:]
            numbers, sides = to_device(own, echoes.device), np.stack([left[own], right[own]])
            needed = [each for each in delays if each.lit[sides].any()]
            yield Tile(numbers, fields[..., numbers], counts[own], bool(np.ptp(sides, axis=0).any()), needed)
