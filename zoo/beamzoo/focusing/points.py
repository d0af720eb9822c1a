"""The points to focus on, each with the elements that listen to it and the transmits that light it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values
from beamzoo.errors import InputError
from beamzoo.focusing.lanes import WIDTH, aligned_zeros, kernel
from beamzoo.focusing.lines import Lines, can_steer, half_fan, is_line_scan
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
        """The aperture's middle and half its width, in elements. It may reach beyond the array."""
        if self.channels is not None:
            reach = (self.channels - 1) / 2
            return np.floor(centre - reach + 0.501) + reach, np.array(reach + 0.25)
        if self.f_number == 0:
            return centre, np.array(np.inf)
        depth = np.maximum(depth, 0)
        half = depth / (2 * self.f_number)
        if probe.radius is not None:
            # Each element accepts the same angle off its own normal as it would on a flat array.
            accepted = math.atan(0.5 / self.f_number)
            half = probe.radius * (accepted - np.arcsin(math.sin(accepted) / (1 + depth / probe.radius)))
        # The slack settles an element that lies exactly on the edge the same way on every grid.
        return centre, np.maximum(half / probe.pitch, 0.5) + 1e-4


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
        """Pixels. In a line scan each blends the lines on either side; a lone line lights them all."""
        probe, transmits = acquisition.probe, tuple(range(len(acquisition.transmits)))
        x, z, rows = np.asarray(x, float), _whole_blocks(np.asarray(z, float)), len(z)
        beams: tuple[tuple[int, ...], ...]
        if is_line_scan(acquisition) and len(lines := Lines.of(acquisition)) > 1:
            line, depth = (values.T for values in lines.locate(x, z))
            beams, beam = lines.beams, np.nan_to_num(line, nan=-1)
            centre = np.interp(beam, np.arange(len(lines)), lines.centre)
        else:
            beams, beam = (transmits,), np.zeros(1)
            centre, depth = _nearest_element(acquisition, x[:, None], z)
        span = aperture.span(probe, centre, depth)
        blocks = _pack(x[:, None], z, span, _recorded(acquisition, transmits), beam)
        return cls(blocks, rows, beams, np.zeros(len(x), np.int64), probe.elements)

    @classmethod
    def on_lines(cls, acquisition: Acquisition, lines: Lines, ranges: Array, aperture: Aperture) -> Self:
        if np.ndim(ranges) != 1 or not len(ranges) or not np.isfinite(ranges).all():
            raise InputError("ranges must be a 1-D array of finite distances.")
        probe, padded = acquisition.probe, _whole_blocks(np.asarray(ranges, float))
        x = lines.x[:, None] + np.sin(lines.angle)[:, None] * padded
        z = lines.z[:, None] + np.cos(lines.angle)[:, None] * padded
        span = aperture.span(probe, lines.centre[:, None], padded)
        beams = lines.beams or (tuple(range(len(acquisition.transmits))),)
        recorded = np.array([_recorded(acquisition, beam) for beam in beams]).T[..., None]
        blocks = _pack(x, z, span, recorded, np.arange(len(beams))[:, None])
        if aperture.channels is None:
            return cls(blocks, len(ranges), beams, np.zeros(len(lines), np.int64), probe.elements)
        return cls(
            blocks, len(ranges), beams, np.ceil(span[0] - span[1])[:, 0].astype(np.int64), aperture.channels
        )

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, runs: slice) -> Self:
        return replace(self, blocks=self.blocks[runs], bases=self.bases[runs])

    def unpack(self, values: Values) -> Values:
        """[..., run, block, lane] as [..., run, row]."""
        return values.reshape(*values.shape[:-2], -1)[..., : self.rows]

    @cached_property
    def count(self) -> Array:
        """How many elements each point's aperture spans: [run, row]."""
        count: Array = self.unpack(np.maximum(self.blocks[:, :, LAST] - self.blocks[:, :, FIRST] + 1, 0))
        return count

    def deeper(self, probe: Probe, distances: Sequence[float]) -> Array:
        """For each distance, `blocks` with the points that much further from their apertures' middles."""
        if not any(distances):
            return self.blocks[None]
        middle_x, middle_z, _ = probe.surface((self.blocks[:, :, FIRST] + self.blocks[:, :, LAST]) / 2)
        heading = np.arctan2(self.blocks[:, :, X] - middle_x, self.blocks[:, :, Z] - middle_z, dtype="f4")
        moved = np.repeat(self.blocks[None], len(distances), axis=0)
        moved[..., X, :] += np.multiply.outer(distances, np.sin(heading), dtype="f4")
        moved[..., Z, :] += np.multiply.outer(distances, np.cos(heading), dtype="f4")
        return moved


def _nearest_element(acquisition: Acquisition, x: Array, z: Array) -> tuple[Array, Array]:
    """The fractional element number that each pixel faces, and how far away that is."""
    probe, along, depth = acquisition.probe, x, z
    if probe.radius is not None:
        along = probe.radius * np.arctan2(x, z + probe.radius)
        depth = np.hypot(x, z + probe.radius) - probe.radius
    elif can_steer(acquisition):
        along = np.zeros_like(x) if half_fan(acquisition) else np.clip(x, probe.x[0], probe.x[-1])
        depth = np.sqrt((x - along) ** 2 + z**2)
    return along / probe.pitch + (probe.elements - 1) / 2, depth


def _whole_blocks(values: Array) -> Array:
    return np.concatenate([values, np.full(-len(values) % WIDTH, values[-1])])


def _recorded(acquisition: Acquisition, transmits: tuple[int, ...]) -> Array:
    """The first and last element that any of these transmits recorded."""
    elements = np.concatenate([acquisition.transmits[k].receivers(acquisition.probe) for k in transmits])
    return np.array([elements.min(initial=acquisition.probe.elements, where=elements >= 0), elements.max()])


def _pack(x: Array, z: Array, span: tuple[Array, Array], recorded: Array, beam: Array) -> Array:
    shape = np.broadcast_shapes(x.shape, z.shape)
    blocks = aligned_zeros(shape[0], shape[1] // WIDTH, len(FIELDS))
    planes = [
        np.array(plane, float, ndmin=2, order="C", copy=None) for plane in (x, z, *span, *recorded, beam)
    ]
    _fill_blocks(tuple(planes), blocks)
    return blocks


@kernel
def _fill_blocks(planes: tuple[Array, ...], blocks: Array) -> None:
    """Each plane broadcasts to [run, row]."""
    rows = np.empty((len(planes), blocks.shape[1] * WIDTH))
    x, z, middle, half, first, last, beam = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6]
    for run in range(len(blocks)):
        for index, plane in enumerate(planes):
            if run < len(plane):
                for row in range(rows.shape[1]):
                    rows[index, row] = plane[run, min(row, plane.shape[1] - 1)]
        for block in range(blocks.shape[1]):
            for lane in range(WIDTH):
                row = block * WIDTH + lane
                blocks[run, block, X, lane], blocks[run, block, Z, lane] = x[row], z[row]
                blocks[run, block, FIRST, lane] = max(np.ceil(middle[row] - half[row]), first[row])
                blocks[run, block, LAST, lane] = min(np.floor(middle[row] + half[row]), last[row])
                blocks[run, block, BEAM, lane] = beam[row]
