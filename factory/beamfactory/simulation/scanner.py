"""A scanner in a medium, and what it records."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from beamfactory.simulation.aperture import Aperture
from beamfactory.simulation.medium import NEPERS_PER_DECIBEL, Medium, Propagation
from beamfactory.simulation.pulse import Pulse
from beamfactory.simulation.rig import Rig
from beamfactory.simulation.scatterers import Scatterers, checked_positions
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import MAX_RECORD_VALUES, ChannelData
from beamzoo.devices import AUTO, choose_device
from beamzoo.errors import InputError, unknown_name

BAFFLES = ("rigid", "soft")
MAX_SCAN_VALUES = 2**30


@dataclass(frozen=True, eq=False)
class Scanner:
    """An acquisition with the physics needed to simulate it.

    `tolerance` is the relative RMS error allowed in the RF. `patches` (across, in elevation) splits each
    element into Field II's flat rectangles; by default the element is smooth, to within the tolerance.
    `dead_elements` neither send nor receive, though the acquisition believes that they do.
    """

    acquisition: Acquisition
    pulse: Pulse
    medium: Medium = field(default_factory=Medium)
    patches: tuple[int, int] | None = None
    baffle: Literal["rigid", "soft"] = "rigid"
    tolerance: float = 0.02
    dead_elements: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.baffle not in BAFFLES:
            raise unknown_name("baffle", self.baffle, BAFFLES)
        if not 1e-3 <= self.tolerance <= 0.3:
            raise InputError(f"tolerance = {self.tolerance} is outside the range of 0.001 to 0.3.")
        if self.acquisition.delayed:
            raise InputError("The simulator records raw channels, but this acquisition is marked as delayed.")
        _ = self.rig  # A probe that cannot be simulated is refused here, not in the middle of a run.

    @property
    def sound_speed(self) -> float:
        return self.medium.c or self.acquisition.c

    @cached_property
    def rig(self) -> Rig:
        """The elements in use, with delays on the acquisition's clocks."""
        acquisition, probe, screen = self.acquisition, self.acquisition.probe, self.medium.phase_screen
        if probe.width is None or probe.height is None:
            raise InputError("To simulate a probe, give its elements' `width` and `height` in metres.")
        weights = np.array([transmit.weights(probe) for transmit in acquisition.transmits], float)
        delays = np.array([transmit.delays(probe, acquisition.c) for transmit in acquisition.transmits])
        receivers = np.array([transmit.receivers(probe) for transmit in acquisition.transmits], np.int64)
        dead = list(self.dead_elements)
        if not set(dead) <= set(range(probe.elements)):
            raise InputError(f"dead_elements must be element numbers from 0 to {probe.elements - 1}.")
        weights[:, dead] = 0
        receivers[np.isin(receivers, dead)] = -1
        if not weights.any():
            raise InputError("Every element that should fire is dead.")
        used = np.union1d(np.flatnonzero(weights.any(axis=0)), receivers[receivers >= 0])
        aperture = Aperture(
            along=(used - (probe.elements - 1) / 2) * probe.pitch,
            width=probe.width,
            height=probe.height,
            lens_focus=probe.elevation_focus,
            radius=probe.radius,
            patches=self.patches,
            soft_baffle=self.baffle == "soft",
            lag=screen.delays(probe.elements, probe.pitch)[used] if screen else 0.0,
        )
        loss_slope = self.medium.attenuation * NEPERS_PER_DECIBEL / (1e-2 * 1e6)
        return Rig(
            send=aperture,
            listen=aperture,
            delays=np.nan_to_num(delays[:, used]),
            weights=weights[:, used],
            receivers=np.where(receivers >= 0, np.searchsorted(used, receivers), -1),
            pulse=self.pulse.echo,
            propagation=Propagation(self.sound_speed, acquisition.fc, loss_slope),
            tolerance=self.tolerance,
        )


def simulate_scan(
    scanner: Scanner, scatterers: Scatterers, samples: int, device: object = AUTO
) -> ChannelData:
    """Real float32 RF [transmit, channel, sample], with sample k at `t0 + k / fs`."""
    acquisition = scanner.acquisition
    shape = (len(acquisition.transmits), acquisition.channels, samples)
    if samples < 2 or math.prod(shape[1:]) > MAX_RECORD_VALUES or math.prod(shape) > MAX_SCAN_VALUES:
        raise InputError(
            f"Cannot simulate RF of shape {shape}: it needs 2 samples or more, and may hold "
            f"{MAX_RECORD_VALUES:,} values a transmit and {MAX_SCAN_VALUES:,} in all."
        )
    rig = replace(
        scanner.rig, delays=scanner.rig.delays - acquisition.t0[:, None], device=choose_device(device)
    )
    windows = rig.echo_windows(scatterers, acquisition.fs)
    rf = rig.engine.record(windows, (math.prod(shape[:2]), samples)).reshape(shape)
    return ChannelData.from_array(rf, replace(acquisition, demodulation_frequency=None))


def point_responses(scanner: Scanner, positions: Any, times: Any, device: object = AUTO) -> Array:
    """The RF [n, channel, k] of each unit scatterer at times[transmit, channel, k], summed over transmits."""
    rig, times = replace(scanner.rig, device=choose_device(device)), np.asarray(times, float)
    if times.ndim != 3 or times.shape[:2] != rig.receivers.shape or times.size == 0:
        raise InputError(
            f"times has shape {times.shape}, but [transmit, channel, k] starts with {rig.receivers.shape}."
        )
    if not (np.abs(times) <= 2e-3).all():
        raise InputError("times must be finite, in seconds, and within 2 ms of the firing.")
    if (rig.receivers != rig.receivers[0]).any():
        raise InputError("Responses are summed over transmits, so all must have the same `receive` elements.")
    return rig.separate_echoes(checked_positions(positions), times)


def beam_pattern(scanner: Scanner, positions: Any, times: Any = 0.0, device: object = AUTO) -> Array:
    """The complex transmit field [n] at fc, summed over transmits with each taken at its own time.

    Compounding at a point takes `times` [transmit] as the moments at which each wave reaches that point.
    """
    acquisition = scanner.acquisition
    times = np.asarray(times, float).ravel()
    if times.size not in (1, len(acquisition.transmits)):
        raise InputError(f"times has {times.size} values for {len(acquisition.transmits)} transmits.")
    rig = replace(scanner.rig, device=choose_device(device))
    fields = rig.field(checked_positions(positions), acquisition.fc)
    return np.asarray((fields * np.exp(2j * np.pi * acquisition.fc * times)).sum(axis=1))
