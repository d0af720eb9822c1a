"""Delays as tensors. A delayed channel is two neighbouring samples times two complex factors: its taps.

Taps depend on the geometry alone, so the frames of a scan can share them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from beamzoo.arrays import Array, to_device
from beamzoo.focusing.echoes import Echoes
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

# Interpolation is tabulated this finely between two samples: about the precision of a position in float32.
_PART_BITS = 14


class Taps(NamedTuple):
    """Each [transmit, shift, slot, point]. `places` finds the earlier samples in `Echoes.stacked`."""

    places: Tensor
    earlier: Tensor
    later: Tensor

    def apply(self, samples: Tensor) -> Tensor:
        """The channels [shift, slot, point], compounded over the transmits."""
        channels = samples[self.places].mul_(self.earlier).addcmul_(samples[1:][self.places], self.later)
        return channels.sum(0) if len(channels) > 1 else channels[0]


class Delays:
    """Makes the taps for one batch of transmits, of which `beams` lists those that light each beam."""

    def __init__(self, echoes: Echoes, batch: range, beams: Sequence[Sequence[int]], window: Window) -> None:
        self.batch, self._window = batch, window
        acquisition, length = echoes.acquisition, echoes.length
        # Whatever is missing (an element's channel, a beam's transmit, a beam past the last) reads the row
        # of zeros with which the stacked records begin, by way of one more transmit and one more beam.
        starts = np.zeros((len(batch) + 1, acquisition.probe.elements), np.int64)
        for number, transmit in enumerate(batch):
            receivers = acquisition.transmits[transmit].receivers(acquisition.probe)
            channels = np.flatnonzero(receivers >= 0)
            starts[number, receivers[channels]] = (1 + number * acquisition.channels + channels) * length
        own = [[transmit - batch.start for transmit in beam if transmit in batch] for beam in beams]
        self.lit = np.array([bool(beam) for beam in own])
        self.depth = max(map(len, own))  # The most transmits in a beam.
        members = np.full((self.depth, len(beams) + 1), len(batch))
        for number, beam in enumerate(own):
            members[: len(beam), number] = beam
        timings = [echoes.timing(transmit) for transmit in (*batch, batch.start)]
        waves, clocks = (np.array(each).T for each in zip(*timings, strict=True))
        self._delayed, self._clock = acquisition.delayed, clocks[:, 0].tolist()
        self._starts, self._members, self._waves, self._origins, self._elements, self._factors = (
            to_device(table, echoes.device)
            for table in (starts, members, waves, clocks[1], echoes.elements.T, _factors(self._clock[3]))
        )

    def taps(self, fields: Tensor, slots: int, blended: bool, at_once: int) -> Iterator[Taps]:
        """For points with `fields` [field, shift, 1, point], `at_once` transmits of each at a time.

        Slot 0 is each point's own first element. A `blended` point also takes from the beam to its right.
        """
        x, z = fields[X], fields[Z]
        first, last, position = (fields[field, 0, 0] for field in (FIRST, LAST, BEAM))
        element = first + torch.arange(slots, device=first.device)[:, None]
        number = element.long().clamp_(max=self._elements.shape[1] - 1)
        across, down = x - self._elements[0][number], z - self._elements[1][number]
        edges = aperture_edges(first, last, self._window)
        per_metre, _, last_sample, _ = self._clock
        for side in range(1 + blended):
            beam = position.floor() + side
            for transmits in self._members[:, None, None, beam.long()].split(at_once):
                wave = (*self._waves[:-1, transmits], self._delayed)
                path = round_trip(wave, transmit_path(wave, x, z), across, down)
                clock = (per_metre, self._origins[transmits], last_sample)
                sample, weight = sample_and_weight(
                    clock, path, element, edges, self._window, beam_share(position, beam)
                )
                fixed = sample.mul_(2**_PART_BITS).long()
                part = fixed & (2**_PART_BITS - 1)
                earlier, later = (factors[part] * weight for factors in self._factors)
                yield Taps((fixed >> _PART_BITS) + self._starts[transmits, number], earlier, later)


def _factors(turn: float) -> Array:
    """What `interpolate` multiplies the earlier and the later sample by: [2, part]."""
    part = (np.arange(2**_PART_BITS) + 0.5) / 2**_PART_BITS
    pairs = (interpolate(unit, part, turn, half_turn(turn)) for unit in ((1, 0, 0, 0), (0, 0, 1, 0)))
    return np.array([real + 1j * imag for real, imag in pairs], np.complex64)
