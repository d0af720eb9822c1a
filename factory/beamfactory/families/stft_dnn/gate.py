"""One STFT gate on one line, and the point scatterers whose echoes reach it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from beamfactory.scanner_settings import ScannerSettings
from beamfactory.simulation import point_responses
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.families.stft_dnn.gate_filter import lines_of, range_step
from beamzoo.families.stft_dnn.stft import GATE, analyse
from beamzoo.focusing import Aperture, travel_times

_SECTOR_PULSE_LENGTHS = 50
_CANDIDATES_AT_ONCE = 2**15


class Gate:
    """Scatterers are placed by their angle from the line and their distance from its origin."""

    def __init__(
        self, scanner: ScannerSettings, sequence: Acquisition, line: int, depth: float, channels: int
    ) -> None:
        lines = lines_of(sequence)
        self._origin, self._direction = (lines.x[line], lines.z[line]), lines.angle[line]
        self._depth, self._length = depth, GATE * range_step(sequence)
        own = sequence.select(lines.beams[line]) if lines.beams else sequence
        middle, _ = Aperture(channels=channels).span(own.probe, lines.centre[line], np.array(depth))
        elements = round(float(middle) - (channels - 1) / 2) + np.arange(channels)
        listening = np.isin(elements, own.transmits[0].receivers(own.probe))
        receive = np.where(listening, elements, -1)
        self._acquisition = replace(
            own, transmits=tuple(replace(wave, receive=receive) for wave in own.transmits)
        )
        self._scanner = scanner.simulator(self._acquisition)
        ranges = depth + (np.arange(GATE) - (GATE - 1) / 2) * range_step(sequence)
        self._times = travel_times(self._acquisition, *self._place(0.0, ranges), elements)
        self._aperture = elements[listening]

    @property
    def first_null(self) -> float:
        """The angle from the line at which the aperture's beam at the centre frequency first vanishes."""
        x, z, _ = self._acquisition.probe.surface(self._aperture[[0, -1]])
        gate_x, gate_z = self._place(0.0, self._depth)
        sines = np.sin(np.arctan2(x - gate_x, gate_z - z) + self._direction)
        count = len(self._aperture)
        return float(
            np.arcsin(
                min(1, self._acquisition.wavelength * (count - 1) / (count * np.ptp(sines) * self._depth))
            )
        )

    def draw(self, count: int, angles: Callable[[int], Array], rng: np.random.Generator) -> Array:
        """Positions [count, 3] in the annular sector, `angles(n)` to either side, that echo in the gate."""
        reach = _SECTOR_PULSE_LENGTHS * self._length / 2
        near, far = max(self._depth - reach, self._depth / 4), self._depth + reach
        kept = np.empty((0, 3))
        while len(kept) < count:
            size = min(_CANDIDATES_AT_ONCE, 64 * count)
            angle = angles(size) * rng.choice([-1, 1], size)
            distance = np.sqrt(rng.uniform(near**2, far**2, size))
            lag = self._paths(angle, distance) - self._paths(np.zeros(1), np.full(1, self._depth))
            heard = (lag.min(0) <= self._length) & (lag.max(0) >= -self._length)
            x, z = self._place(angle[heard], distance[heard])
            kept = np.concatenate([kept, np.column_stack([x, np.zeros_like(x), z])[z > self._length]])
        return kept[:count]

    def spectra(self, positions: Array) -> Array:
        """What the networks see of each scatterer: [scatterer, bin, feature]."""
        rf = torch.from_numpy(point_responses(self._scanner, positions, self._times))
        return analyse(rf.transpose(1, 2), GATE)[:, 0].numpy()

    def _place(self, angle: Array | float, distance: Array | float) -> tuple[Array, Array]:
        heading = self._direction + angle
        return self._origin[0] + distance * np.sin(heading), self._origin[1] + distance * np.cos(heading)

    def _paths(self, angle: Array, distance: Array) -> Array:
        """There and back, to the first, middle and last listening element: [3, scatterer]."""
        x, z = self._place(angle, distance)
        elements = self._aperture[[0, len(self._aperture) // 2, -1]]
        middle = self._acquisition.select([len(self._acquisition.transmits) // 2])
        paths: Array = travel_times(middle, x, z, elements)[0] * middle.c
        # Focusing times a focused wave along its axis, but off that axis the wave spreads from the aperture.
        paths += distance * (1 - np.cos(angle)) * (middle.transmits[0].kind == "focused")
        return paths
