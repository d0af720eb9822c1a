"""Everything about a scan except its samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.transmit import MAX_FOCUS, Transmit


@dataclass(frozen=True, eq=False)
class Acquisition:
    """A probe, its sequence of transmits, and how the echoes were sampled.

    Each transmit has its own clock, which reads zero when the *peak* of the pulse leaves the first element
    to fire: pulse and lens delays are already taken out. Sample k of transmit i lies at `t0[i] + k / fs`.

    Complex samples are the analytic signal times exp(-2j pi `demodulation_frequency` t) on that clock; the
    frequency is `fc` unless given. `bandwidth` is the echoes' fractional width at -6 dB, where known.
    `delayed` marks line data whose receive delays are applied: on every channel, time t then holds the echo
    from the point c (t - origin_time) / 2 along the transmit's own axis.
    """

    probe: Probe
    transmits: tuple[Transmit, ...]
    fs: float
    fc: float
    c: float
    t0: Array
    demodulation_frequency: float | None = None
    bandwidth: float | None = None
    delayed: bool = False

    def __post_init__(self) -> None:
        if not self.transmits:
            raise InputError("An acquisition needs at least one transmit.")
        t0 = np.asarray(self.t0, float).ravel()
        if t0.size not in (1, len(self.transmits)):
            raise InputError(f"t0 has {t0.size} values for {len(self.transmits)} transmits.")
        quantities.time(t0[np.argmax(np.abs(t0))], "t0")
        checked = {
            "transmits": tuple(self.transmits),
            "fs": quantities.frequency(self.fs, "fs"),
            "fc": quantities.frequency(self.fc, "fc"),
            "c": quantities.sound_speed(self.c, "c"),
            "t0": np.broadcast_to(t0, len(self.transmits)),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        for index, transmit in enumerate(self.transmits):
            self._check_transmit(index, transmit)

    def _check_transmit(self, index: int, transmit: Transmit) -> None:
        quantities.angle(transmit.angle, "angle")
        quantities.position(max(transmit.origin, key=abs), "origin")
        if not 0 < abs(transmit.focus) < MAX_FOCUS and transmit.kind != "plane":
            raise InputError(f"focus = {transmit.focus} must be in metres, or infinite for a plane wave.")
        weights, receivers = transmit.weights(self.probe), transmit.receivers(self.probe)
        if weights.shape != (self.probe.elements,):
            raise InputError(
                f"Transmit {index} has {weights.size} weights for {self.probe.elements} elements."
            )
        if not weights.any():
            raise InputError(f"No element fires in transmit {index}.")
        if receivers.size != self.channels or receivers.max() >= self.probe.elements:
            raise InputError(
                f"Transmit {index} must map {self.channels} channels to elements below {self.probe.elements}."
            )

    @property
    def wavelength(self) -> float:
        return self.c / self.fc

    @property
    def channels(self) -> int:
        return self.transmits[0].receivers(self.probe).size

    def select(self, transmits: Sequence[int]) -> Self:
        chosen = list(transmits)
        return replace(self, transmits=tuple(self.transmits[i] for i in chosen), t0=self.t0[chosen])
