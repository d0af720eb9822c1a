"""Field II's global settings and its list of apertures."""

import itertools
from dataclasses import dataclass, field
from typing import Any

from beamfactory.fieldii.transducer import Transducer
from beamfactory.simulation.medium import NEPERS_PER_DECIBEL, Propagation
from beamzoo import quantities
from beamzoo.devices import AUTO, choose_device
from beamzoo.errors import InputError, unknown_name
from beamzoo.quantities import Quantity

_ANY = Quantity({"": 1.0}, -1e12, 1e12)
# Each option's default and its check. `tolerance` is not one of Field II's.
OPTIONS: dict[str, tuple[float, Quantity]] = {
    "c": (1540.0, quantities.sound_speed),
    "fs": (100e6, quantities.frequency),
    "use_att": (0, _ANY),
    "att": (0, Quantity({"dB/m": 1.0}, 0, 1e5)),
    "freq_att": (0, Quantity({"dB/m/Hz": 1.0, "dB/cm/MHz": 1e-4}, 0, 2e-3)),
    "att_f0": (0, quantities.frequency),
    "tolerance": (0.02, Quantity({"": 1.0}, 1e-3, 0.3)),
    "show_times": (0, _ANY),
    "debug": (0, _ANY),
    "threads": (0, _ANY),
}
# Accepted only at Field II's defaults.
FIXED_OPTIONS = {"use_rectangles": 1, "use_triangles": 0, "use_lines": 0, "fast_integration": 0}

_handles = itertools.count(1)


@dataclass
class Program:
    device: str
    options: dict[str, float] = field(default_factory=lambda: {name: OPTIONS[name][0] for name in OPTIONS})
    transducers: dict[int, Transducer] = field(default_factory=dict)

    def add(self, transducer: Transducer) -> int:
        handle = next(_handles)
        self.transducers[handle] = transducer
        return handle

    def find(self, handle: Any) -> Transducer:
        if not isinstance(handle, int) or handle not in self.transducers:
            raise InputError(f"{handle!r:.40} is not an aperture: it was never made, or it has been freed.")
        return self.transducers[handle]

    @property
    def propagation(self) -> Propagation:
        c, centre = self.options["c"], self.options["att_f0"]
        if not self.options["use_att"]:
            return Propagation(c, 1.0)
        at_centre, slope = (self.options[name] * NEPERS_PER_DECIBEL for name in ("att", "freq_att"))
        if slope and not centre:
            raise InputError("freq_att needs its centre frequency: call set_field('att_f0', f0).")
        return Propagation(c, centre or 1.0, slope, at_centre - slope * centre)


_running: list[Program] = []


def program() -> Program:
    if not _running:
        raise InputError("Call field_init() first.")
    return _running[0]


def field_init(suppress: int = 0, *, device: object = AUTO) -> None:
    """Start afresh, with c = 1540 m/s, fs = 100 MHz and no apertures. Nothing is ever printed."""
    _running[:] = [Program(choose_device(device))]


def field_end() -> None:
    _running.clear()


def set_field(option_name: str, value: float) -> None:
    name = option_name.casefold()
    if name in FIXED_OPTIONS:
        if value != FIXED_OPTIONS[name]:
            raise InputError(f"{name} = {value} is not supported: apertures are always made of rectangles.")
    elif name in OPTIONS:
        program().options[name] = OPTIONS[name][1](int(value) if isinstance(value, bool) else value, name)
    else:
        raise unknown_name("or unsupported option", option_name, OPTIONS)


def set_sampling(fs: float) -> None:
    set_field("fs", fs)
