"""Luchies and Byram's datasets: echoes of a few scatterers in one gate, and their on-axis part."""

import math
from functools import lru_cache

import numpy as np
from pydantic import Field

from beamfactory.datasets.recipe import Column, Examples
from beamfactory.families.stft_dnn.gate import Gate
from beamfactory.scanner_settings import ScannerSettings
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.families.stft_dnn.gate_filter import lines_of
from beamzoo.families.stft_dnn.stft import BINS
from beamzoo.quantities import Angle, Decibels, Length

_GATES_PER_SHARD = 10
_CLUTTER_SOURCES = 400


class GateExamples(Examples):
    """Dataset n holds equal numbers of examples with 1 to n scatterers.

    The gate lies at the transmit focus, or anywhere within `depths`. It is on the middle line, except for the
    share `off_centre` that is on any line, where the array's end may cut the aperture short. On-axis
    scatterers lie within `on_axis` times the angle of the main lobe's first null, and off-axis ones from
    there to `sector`. With `equal_levels` every response is scaled to the same energy before mixing;
    otherwise an off-axis one is too faint to matter beside an on-axis one.

    `clutter` adds diffuse off-axis echoes to every input, at a level within that range relative to one
    response. Unfocused transmits need it: their channels hold mostly clutter, and a network that has met none
    erases speckle.
    """

    kind = "gates"

    shard_rows: int = Field(default=5000, ge=1, le=100_000)
    dataset: int = Field(default=2, ge=1, le=16)
    channels: int = Field(default=65, ge=8, le=1024)
    depths: tuple[Length, Length] | None = None
    off_centre: float = Field(default=0.0, ge=0, le=1)
    sector: Angle = Field(default=math.radians(20), gt=0)
    equal_levels: bool = True
    on_axis: float = Field(default=1.0, gt=0, le=2)
    clutter: tuple[Decibels, Decibels] | None = None

    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        _check_sector(self, scanner)
        return dict.fromkeys(("input", "target"), Column((len(BINS), 2 * self.channels), "float16"))

    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        present, on_axis = composition(np.array(rows), self.dataset)
        gates = self._gates(scanner, rng)
        gate_of_row = rng.integers(len(gates), size=len(rows))
        responses = np.zeros((*present.shape, len(BINS), 2 * self.channels), np.float32)
        mixed = np.zeros_like(responses[:, 0])
        for index, gate in enumerate(gates):
            own = present & (gate_of_row == index)[:, np.newaxis]
            if own.any():
                responses[own] = self._responses(gate, on_axis[own], rng)
                mixed[own[:, 0]] = self._clutter(gate, int(own[:, 0].sum()), rng)
        mixed += responses.sum(1)
        target = (responses * on_axis[..., np.newaxis, np.newaxis]).sum(1)
        # Only ratios within an example matter, and this keeps them inside float16's range.
        scale = np.abs(mixed).max((1, 2), keepdims=True).clip(min=np.finfo(np.float32).tiny)
        return {"input": mixed / scale, "target": target / scale}

    def _depths(self, scanner: ScannerSettings) -> tuple[float, float]:
        if self.depths is not None:
            return min(self.depths), max(self.depths)
        if scanner.wave != "focused" or scanner.focus is None:
            raise InputError("data.depths is needed: these waves have no focus at which to put the gate.")
        return scanner.focus, scanner.focus

    def _gates(self, scanner: ScannerSettings, rng: np.random.Generator) -> list[Gate]:
        sequence = scanner.acquisition()
        count = len(lines_of(sequence))
        gates = _GATES_PER_SHARD if self.depths or self.off_centre else 1
        lines = np.where(rng.random(gates) < self.off_centre, rng.integers(count, size=gates), count // 2)
        # One depth from each of equal slices, so that even one shard spans the range.
        depths = np.interp((np.arange(gates) + rng.random(gates)) / gates, (0, 1), self._depths(scanner))
        return [
            Gate(scanner, sequence, line, depth, self.channels)
            for line, depth in zip(lines, depths, strict=True)
        ]

    def _main_lobe(self, gate: Gate) -> float:
        if (null := self.on_axis * gate.first_null) >= self.sector:
            raise InputError(
                f"data.sector must be wider than the main lobe, which reaches {math.degrees(null):.1f} deg."
            )
        return null

    def _responses(self, gate: Gate, on_axis: Array, rng: np.random.Generator) -> Array:
        null = self._main_lobe(gate)
        positions = np.empty((len(on_axis), 3))
        positions[on_axis] = gate.draw(int(on_axis.sum()), lambda n: rng.uniform(0, null, n), rng)
        # Thinning out as 1 / angle^2, like the sidelobes' energy, keeps the density even across the null.
        positions[~on_axis] = gate.draw(
            int((~on_axis).sum()), lambda n: 1 / rng.uniform(1 / self.sector, 1 / null, n), rng
        )
        spectra = gate.spectra(positions).astype(float)
        # Beside a plane wave's path, a scatterer may send nothing into the gate.
        energy = np.square(spectra).sum((1, 2), keepdims=True).clip(min=np.finfo(float).tiny)
        return np.asarray(spectra / np.sqrt(energy if self.equal_levels else energy.max()))

    def _clutter(self, gate: Gate, count: int, rng: np.random.Generator) -> Array | float:
        if self.clutter is None:
            return 0.0
        null = self._main_lobe(gate)
        sources = gate.spectra(gate.draw(_CLUTTER_SOURCES, lambda n: rng.uniform(null, self.sector, n), rng))
        clutter = np.tensordot(rng.standard_normal((count, len(sources))), sources.astype(float), 1)
        level = 10 ** (rng.uniform(min(self.clutter), max(self.clutter), (count, 1, 1)) / 20)
        return np.asarray(clutter * level / np.sqrt(np.square(clutter).sum((1, 2), keepdims=True)))


@lru_cache(maxsize=64)
def _check_sector(data: GateExamples, scanner: ScannerSettings) -> None:
    """The main lobe is widest at an end of the depths, and where the aperture is cut short or aslant."""
    sequence = scanner.acquisition()
    count = len(lines_of(sequence))
    lines = (0, count // 2, count - 1) if data.off_centre else (count // 2,)
    depths = set(data._depths(scanner))
    gates = (Gate(scanner, sequence, line, depth, data.channels) for line in lines for depth in depths)
    data._main_lobe(max(gates, key=lambda gate: gate.first_null))


def composition(rows: Array, dataset: int) -> tuple[Array, Array]:
    """Which of each row's scatterers are present, and which of those are on-axis: both [row, scatterer].

    The two rows of a pair are opposites, and pairs take the counts and patterns in turn. So any first n rows
    are balanced.
    """
    pair, second = np.divmod(rows[:, np.newaxis], 2)
    pattern, extra_scatterers = np.divmod(pair, dataset)
    scatterer = np.arange(dataset)
    present = scatterer <= extra_scatterers
    return present, present & ((2 * pattern >> scatterer) & 1 == second)
