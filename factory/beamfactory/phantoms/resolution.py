"""The size of a scanner's resolution cell."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beamfactory.simulation import Scanner, beam_pattern
from beamzoo import quantities
from beamzoo.acquisition import Acquisition
from beamzoo.devices import CPU
from beamzoo.transmit import Transmit

# The -6 dB width of sinc(x).
SINC_WIDTH = 1.207


class ResolutionCell(NamedTuple):
    """The widths in metres of a point's image at -6 dB."""

    lateral: float
    elevation: float
    axial: float


def resolution_cell(scanner: Scanner, depth: float, f_number: float | None = None) -> ResolutionCell:
    """The cell of delay-and-sum at `depth`, with every channel or with a receive aperture of `f_number`.

    A focused transmit is taken to be in focus there, which errs towards more scatterers.
    """
    acquisition, depth = scanner.acquisition, quantities.length(depth, "depth")
    aperture = min(acquisition.channels * acquisition.probe.pitch, depth / f_number if f_number else math.inf)
    spread = math.hypot(_sine_span(aperture, depth), _transmit_span(acquisition, depth))
    return ResolutionCell(
        lateral=SINC_WIDTH * acquisition.wavelength / spread,
        elevation=_slice_thickness(scanner, depth),
        axial=scanner.pulse.echo_duration * scanner.sound_speed / 2,
    )


def _sine_span(aperture: float, depth: float) -> float:
    return aperture / math.hypot(depth, aperture / 2)


def _transmit_span(acquisition: Acquisition, depth: float) -> float:
    """The range of the sines of the directions from which sound reaches a point."""
    transmits, probe = acquisition.transmits, acquisition.probe
    middle = transmits[len(transmits) // 2]
    if middle.kind == "focused":
        return _sine_span(np.count_nonzero(middle.weights(probe)) * probe.pitch, depth)
    sines = [
        math.sin(
            wave.angle
            if wave.kind == "plane"
            else math.atan2(-wave.focal_point[0], depth - wave.focal_point[1])
        )
        for wave in transmits
    ]
    return max(sines) - min(sines)


def _slice_thickness(scanner: Scanner, depth: float) -> float:
    """The two-way width in elevation of one element's beam at the centre frequency."""
    acquisition, probe = scanner.acquisition, scanner.acquisition.probe
    element = replace(
        acquisition, probe=probe.model_copy(update={"elements": 1}), transmits=(Transmit(),), t0=np.zeros(1)
    )
    height = scanner.rig.send.height
    reach = height + depth * (
        acquisition.wavelength / height + height / (2 * (probe.elevation_focus or math.inf))
    )
    y = np.linspace(0, reach, 256)
    positions = np.stack([np.zeros_like(y), y, np.full_like(y, depth)], axis=1)
    alone = replace(scanner, acquisition=element, dead_elements=())
    # The cell sets how many scatterers are drawn, which must not depend on the device.
    two_way = np.abs(beam_pattern(alone, positions, device=CPU)) ** 2
    return float(2 * y[two_way >= two_way.max() / 2].max() + y[1])
