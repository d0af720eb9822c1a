"""Files of the Plane-wave Imaging Challenge in Medical Ultrasound."""

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.readers.geometry import centre_time, fit_probe
from beamzoo.readers.parameters import ScanParameters, ask_for
from beamzoo.readers.signals import retimed
from beamzoo.readers.stored import AXES, Records
from beamzoo.readers.tree import Node
from beamzoo.transmit import Transmit

KEYS: set[str] = set()
GROUP = "US/US_DATASET0000"


def recognises(root: Node) -> bool:
    return root.is_hdf5 and GROUP in root


def read(root: Node, given: ScanParameters) -> ChannelData:
    group = root[GROUP]
    if "probe_geometry" not in group or "angles" not in group:
        raise InputError(f"This PICMUS file holds {_contents(group)}, not plane-wave channel data.")
    mixed_at = group.optional("modulation_frequency") or None
    fc = mixed_at or given.fc
    if fc is None:
        raise ask_for("fc", hint="PICMUS RF files lack it; the challenge's own scans used 5.208 MHz.")
    values = given.complete(fs=group.optional("sampling_frequency"), c=group.optional("sound_speed"))
    probe = fit_probe(group.array("probe_geometry"))
    transmits = tuple(Transmit(angle) for angle in group.array("angles").tolist())
    t0 = group.array("initial_time")
    acquisition = Acquisition(probe, transmits, fc=fc, t0=t0, demodulation_frequency=mixed_at, **values)
    scan = Records(group["data" if mixed_at else "data/real"].stored(), AXES[:4]).scan(acquisition, "PICMUS")
    return retimed(scan, t0 + np.array([centre_time(wave, probe, acquisition.c) for wave in transmits]))


def _contents(group: Node) -> str:
    if "scan" in group and "data" in group:
        return "beamformed images"
    if any(name.startswith(("phantom", "scatterers")) for name in group.names):
        return "the description of a phantom"
    return "an image grid" if "x_axis" in group else ", ".join(group.names)
