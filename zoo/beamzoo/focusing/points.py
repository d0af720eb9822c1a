"""The points to focus on, each with the elements that listen to it and the transmits that light it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import Field

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH, aligned_zeros
from beamzoo.focusing.lines import Lines, can_steer, is_sweep
from beamzoo.probes import MAX_ELEMENTS, Probe
from beamzoo.settings import Settings

FIELDS = X, Z, FIRST, LAST, BEAM = range(5)


class Aperture(Settings):
    """The elements that listen to a point: `channels` of them if given, or else depth / `f_number` wide.

    An f-number of 0 takes the whole array.
    """

    f_number: float = Field(default=1.5, ge=0, le=100)
    channels: int | None = Field(default=None, ge=1, le=MAX_ELEMENTS)

    def span(self, probe: Probe, centre: Array, depth: Array) -> tuple[Array, Array]:
        """The first and last element around `centre`, which may lie beyond the array."""
        if self.channels is not None:
            first = np.floor(centre - (self.channels - 1) / 2 + 0.501)
            return first, first + self.channels - 1
        if self.f_number == 0:
            return np.zeros_like(centre), np.full_like(centre, probe.elements - 1)
        depth = np.maximum(depth, 0)
        half = depth / (2 * self.f_number)
        if probe.radius is not None:
            # Each element accepts the same angle off its own normal as it would on a flat array.
            accepted = math.atan(0.5 / self.f_number)
            half = probe.radius * (accepted - np.arcsin(math.sin(accepted) / (1 + depth / probe.radius)))
        # The slack settles an element that lies exactly on the edge the same way on every grid.
        half = np.maximum(half / probe.pitch, 0.5) + 1e-4
        return np.ceil(centre - half), np.floor(centre + half)


@dataclass(frozen=True, eq=False)
class Points:
    """Runs of `rows` points: the columns of a grid, or lines.

    `blocks` is [run, block, field, lane], each run cut into blocks of 16 points. A point takes the sum of the
    transmits in `beams[k]`, where k is its BEAM field; a fraction blends two beams. A run's channels are
    `slots` elements from the one in `bases`.
    """

    blocks: Array
    rows: int
    beams: tuple[tuple[int, ...], ...]
    bases: Array
    slots: int

    @classmethod
    def on_grid(cls, acquisition: Acquisition, x: Array, z: Array, aperture: Aperture) -> Self:
        probe = acquisition.probe
        x, z = np.asarray(x, float)[:, None], _whole_blocks(rows := np.asarray(z, float))[None]
        along, depth = x, z
        if probe.radius is not None:
            along = probe.radius * np.arctan2(x, z + probe.radius)
            depth = np.hypot(x, z + probe.radius) - probe.radius
        elif can_steer(acquisition):
            along = np.clip(x, probe.x[0], probe.x[-1])
            depth = np.hypot(x - along, z)
        span = aperture.span(probe, along / probe.pitch + (probe.elements - 1) / 2, depth)
        beams, beam = (tuple(range(len(acquisition.transmits))),), np.zeros(1)
        if is_sweep(acquisition):
            lines = Lines.of(acquisition)
            beams, beam = lines.beams, np.nan_to_num(lines.locate(x[:, 0], z[0])[0].T, nan=-1)
        blocks = _pack(x, z, span, _recorded(acquisition, range(len(acquisition.transmits))), beam)
        return cls(blocks, len(rows), beams, np.zeros(len(x), np.int64), probe.elements)

    @classmethod
    def on_lines(cls, acquisition: Acquisition, lines: Lines, ranges: Array, aperture: Aperture) -> Self:
        probe, padded = acquisition.probe, _whole_blocks(np.asarray(ranges, float))
        x = lines.x[:, None] + np.sin(lines.angle)[:, None] * padded
        z = lines.z[:, None] + np.cos(lines.angle)[:, None] * padded
        span = aperture.span(probe, lines.centre[:, None], padded)
        beams = lines.beams or (tuple(range(len(acquisition.transmits))),)
        recorded = np.array([_recorded(acquisition, beam) for beam in beams]).T[..., None]
        blocks = _pack(x, z, span, recorded, np.arange(len(beams))[:, None])
        if aperture.channels is None:
            return cls(blocks, len(ranges), beams, np.zeros(len(lines), np.int64), probe.elements)
        return cls(blocks, len(ranges), beams, span[0][:, 0].astype(np.int64), aperture.channels)

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, runs: slice) -> Self:
        return replace(self, blocks=self.blocks[runs], bases=self.bases[runs])

    def unpack(self, values: Array) -> Array:
        """[..., run, block, lane] as [..., run, row]."""
        return values.reshape(*values.shape[:-2], -1)[..., : self.rows]

    @property
    def count(self) -> Array:
        """How many elements each point's aperture spans: [run, row]."""
        return self.unpack(np.maximum(self.blocks[:, :, LAST] - self.blocks[:, :, FIRST] + 1, 0))

    def deeper(self, probe: Probe, distance: float) -> Self:
        """The points `distance` further from the middle of their apertures, which stay as they are."""
        middle_x, middle_z, _ = probe.surface((self.blocks[:, :, FIRST] + self.blocks[:, :, LAST]) / 2)
        heading = np.arctan2(self.blocks[:, :, X] - middle_x, self.blocks[:, :, Z] - middle_z)
        blocks = self.blocks.copy()
        blocks[:, :, X] += distance * np.sin(heading)
        blocks[:, :, Z] += distance * np.cos(heading)
        return replace(self, blocks=blocks)


def _whole_blocks(values: Array) -> Array:
    return np.concatenate([values, np.full(-len(values) % WIDTH, values[-1])])


def _recorded(acquisition: Acquisition, transmits: range | tuple[int, ...]) -> Array:
    """The first and last element that any of these transmits recorded."""
    elements = np.concatenate([acquisition.transmits[k].receivers(acquisition.probe) for k in transmits])
    return np.array([elements.min(initial=acquisition.probe.elements, where=elements >= 0), elements.max()])


def _pack(x: Array, z: Array, span: tuple[Array, Array], recorded: Array, beam: Array) -> Array:
    shape = np.broadcast_shapes(x.shape, z.shape)
    blocks = aligned_zeros(shape[0], shape[1] // WIDTH, len(FIELDS))
    first, last = np.maximum(span[0], recorded[0]), np.minimum(span[1], recorded[1])
    for field, values in zip(FIELDS, (x, z, first, last, beam), strict=True):
        blocks[:, :, field] = np.broadcast_to(values, shape).reshape(shape[0], -1, WIDTH)
    return blocks
