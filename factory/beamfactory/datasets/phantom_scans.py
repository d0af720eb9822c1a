"""Whole scans of random phantoms with their ground truth, for users' own networks. See docs/datasets.md."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from beamfactory.datasets.acquisition_json import acquisition_to_json
from beamfactory.datasets.draws import Conditions, Scenery, Span
from beamfactory.datasets.recipe import Column, Examples
from beamfactory.datasets.scenes import pixels, recording
from beamfactory.phantoms import Phantom, resolution_cell
from beamfactory.phantoms.phantom import amplitude_of
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.simulation import (
    Medium,
    PhaseScreen,
    Scanner,
    Scatterers,
    add_noise,
    add_reverberation,
    simulate_scan,
)
from beamfactory.simulation.scanner import MAX_SCAN_VALUES
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.focusing import Lines
from beamzoo.focusing.grids import MAX_PIXELS
from beamzoo.metrics import Box
from beamzoo.quantities import Length, Position

# Tissue goes on beyond the view, so that the view's edges have their share of clutter.
_MARGIN_WAVELENGTHS = 12
_CELL_F_NUMBER = 1.5


class PhantomScans(Examples):
    """The view spans `depths`, and by default the width of the lines; `pixel` is half a wavelength.

    `thickness` is the phantom's in elevation, by default two resolution cells; 0 is several times faster.
    `clean` adds each scan as it would be with none of the `conditions` but attenuation.
    """

    kind = "scans"

    depths: Span[Length]
    width: Length | None = None
    pixel: Length | None = None
    phantoms: Scenery = Scenery()
    conditions: Conditions = Conditions()
    clean: bool = False
    scatterers_per_cell: float = Field(default=10, gt=0, le=200)
    thickness: Position | None = Field(default=None, ge=0)
    baffle: Literal["rigid", "soft"] = "rigid"
    tolerance: float = Field(default=0.02, ge=1e-3, le=0.3)

    def view(self, scanner: ScannerSettings) -> Box:
        near, far = self.depths
        if far - near < scanner.wavelength:
            raise InputError("data.depths must give the top and the bottom of the view, as [5 mm, 40 mm].")
        if self.width is not None:
            return Box(-self.width / 2, self.width / 2, near, far)
        lines = Lines.of(scanner.acquisition())
        x = np.append(lines.x + far * np.sin(lines.angle), scanner.probe.x if len(lines) == 1 else lines.x)
        return Box(max(x.min(), quantities.position.low), min(x.max(), quantities.position.high), near, far)

    def grid(self, scanner: ScannerSettings) -> tuple[Array, Array]:
        return pixels(self.view(scanner), self.pixel or scanner.wavelength / 2)

    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        acquisition, samples = recording(scanner, self.view(scanner))
        rf, (x, z) = (len(acquisition.transmits), acquisition.channels, samples), self.grid(scanner)
        if math.prod(rf) > MAX_SCAN_VALUES:
            raise InputError(f"One scan would have the shape {rf}; the limit is {MAX_SCAN_VALUES:,} values.")
        if x.size * z.size > MAX_PIXELS:
            raise InputError(f"data.pixel gives {z.size:,} x {x.size:,} pixels; the limit is {MAX_PIXELS:,}.")
        dead = self.conditions.dead_elements
        if dead and dead[1] >= (firing := scanner.active_elements or scanner.probe.elements):
            raise InputError(f"data.conditions.dead_elements must be fewer than the {firing} that fire.")
        shapes = {
            "rf": rf,
            "rf_clean": self.clean and rf,
            "echogenicity": (z.size, x.size),
            "targets": (self._most_targets, 4),
            "conditions": (1 + len(self.conditions.ranges),),
            "dead": dead and (scanner.probe.elements,),
        }
        return {name: Column(shape, "float32") for name, shape in shapes.items() if shape}

    def attributes(self, scanner: ScannerSettings) -> dict[str, Any]:
        x, z = self.grid(scanner)
        return {
            "acquisition": acquisition_to_json(recording(scanner, self.view(scanner))[0]),
            "grid": {"x": x.tolist(), "z": z.tolist()},
            "conditions": ["phantom", *self.conditions.ranges],
            "phantoms": list(self.phantoms.kinds),
        }

    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        view = self.view(scanner)
        acquisition, samples = recording(scanner, view)
        ideal = replace(scanner.simulator(acquisition), baffle=self.baffle, tolerance=self.tolerance)
        cell = resolution_cell(ideal, sum(self.depths) / 2, _CELL_F_NUMBER)
        x, z = self.grid(scanner)
        scans = []
        for row, own_rng in zip(rows, rng.spawn(len(rows)), strict=True):
            # With streams of their own, other conditions leave the phantom and its speckle as they were.
            scene_rng, conditions_rng = own_rng.spawn(2)
            turn = row % len(self.phantoms.kinds)
            phantom = self.phantoms.draw(self.phantoms.kinds[turn], view, scene_rng)
            drawn = self.conditions.draw(conditions_rng)
            scatterers = phantom.scatterers(
                self._tissue(view, scanner), self.scatterers_per_cell, cell, scene_rng, self.thickness
            )
            truth = {
                "echogenicity": phantom(x, z[:, np.newaxis]),
                "targets": self._targets(phantom),
                "conditions": np.array([turn, *drawn.values()]),
            }
            scans.append(truth | self._record(ideal, scatterers, samples, drawn, conditions_rng))
        return {name: np.array([scan[name] for scan in scans]) for name in scans[0]}

    @property
    def _most_targets(self) -> int:
        return max(self.phantoms.count[1], 1)

    def _targets(self, phantom: Phantom) -> Array:
        table = np.zeros((self._most_targets, 4))
        for row, (x, z, level_db, wire) in enumerate(phantom.targets):
            table[row] = x, z, amplitude_of(level_db), wire
        return table

    def _tissue(self, view: Box, scanner: ScannerSettings) -> Box:
        # At another sound speed, the record's first and last echoes come from other depths.
        speeds = np.array([scanner.c, *(self.conditions.sound_speed or ())]) / scanner.c
        margin, limit = _MARGIN_WAVELENGTHS * scanner.wavelength, quantities.position.high
        top, bottom = view.z_min * speeds.min(), view.z_max * speeds.max()
        sides = (view.x_min - margin, view.x_max + margin, max(top - margin, top / 2), bottom + margin)
        return Box(*np.clip(sides, -limit, limit))

    def _record(
        self,
        ideal: Scanner,
        scatterers: Scatterers,
        samples: int,
        drawn: dict[str, float],
        rng: np.random.Generator,
    ) -> dict[str, Array]:
        ideal = replace(ideal, medium=Medium(attenuation=drawn.get("attenuation", ideal.medium.attenuation)))
        real = _spoilt(ideal, drawn, rng)
        scan = simulate_scan(real, scatterers, samples)
        arrays = {"dead": np.isin(np.arange(ideal.acquisition.probe.elements), real.dead_elements)}
        if self.clean:
            same = real.medium == ideal.medium and not real.dead_elements
            arrays["rf_clean"] = (scan if same else simulate_scan(ideal, scatterers, samples)).rf
        if "signal_to_clutter" in drawn:
            scan = add_reverberation(scan, real, drawn["signal_to_clutter"], rng)
        if "channel_snr" in drawn:
            scan = add_noise(scan, drawn["channel_snr"], rng)
        return arrays | {"rf": scan.rf}


def _spoilt(ideal: Scanner, drawn: dict[str, float], rng: np.random.Generator) -> Scanner:
    screen = None
    if "aberration" in drawn:
        screen = PhaseScreen(
            rms=drawn["aberration"],
            correlation_length=drawn["aberration_length"],
            seed=int(rng.integers(2**32)),
        )
    medium = Medium(c=drawn.get("sound_speed"), attenuation=ideal.medium.attenuation, phase_screen=screen)
    dead = rng.choice(ideal.acquisition.probe.elements, int(drawn.get("dead_elements", 0)), replace=False)
    return replace(ideal, medium=medium, dead_elements=tuple(dead.tolist()))
