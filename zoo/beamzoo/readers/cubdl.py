"""Files of the Challenge on Ultrasound Beamforming with Deep Learning, whose conventions differ by site."""

import math
import re

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.probes import Probe
from beamzoo.readers.containers import refuse_if_huge
from beamzoo.readers.geometry import centre_time, fit_probe, make_probe
from beamzoo.readers.parameters import ScanParameters, ask_for
from beamzoo.readers.stored import Records, Stored
from beamzoo.readers.tree import Node
from beamzoo.transmit import Transmit

KEYS = {"site"}
SCAN_NAME = re.compile(r"(TSH|MYO|UFL|EUT|INS|OSL|JHU)[ _-]?(\d+)", re.IGNORECASE)

# The organisers' estimates, by scan number from 1, which replace the stored speeds. The rest use 1540 m/s.
# fmt: off
SOUND_SPEEDS = {
    "MYO": (1580, 1583, 1578, 1572, 1562, 1581),
    "UFL": (1526, 1523, 1525, 1523, 1523),
    "EUT": (1603, 1618, 1607, 1614, 1495, 1479),
    "OSL": (1540, 1536, 1543, 1538, 1539, 1541),
    "INS": (1521, 1517, 1506, 1501, 1506, 1509, 1490, 1504, 1473, 1502, 1511, 1535, 1453,
            1542, 1539, 1466, 1462, 1479, 1469, 1464, 1508, 1558, 1463, 1547, 1477, 1497),
}
# fmt: on
PITCHES = {"TSH": 0.3e-3, "MYO": 0.3e-3, "UFL": 0.245e-3}
FOCUSED = {"OSL": (8, 9, 11, 12, 13, 14), "JHU": (1, 2, 19, 20, 21, 22, 23)}
TSH_ELEMENTS = 128


def recognises(root: Node) -> bool:
    data = root.get("channel_data") if root.is_hdf5 else None
    return data is not None and isinstance(data.value, Stored) and "modulation_frequency" in root


def read(root: Node, given: ScanParameters) -> ChannelData:
    name = SCAN_NAME.search(given.site or root.file_name)
    if name is None:
        raise ask_for(
            "site", hint="Each CUBDL site has its own conventions: TSH, MYO, UFL, EUT, INS, OSL, JHU."
        )
    site, number = name[1].upper(), int(name[2])
    records = _records(root, site)
    probe = _probe(root, site, records.channels)
    fs = root.number("channel_data_sampling_frequency" if site == "UFL" else "sampling_frequency")
    fc = root.number("modulation_frequency")
    if number in FOCUSED.get(site, ()):
        c = 1540.0
        transmits, t0 = _focused_lines(root, site, number, probe, records.transmits)
        t0 = t0 + [transmit.origin_time(probe, c) for transmit in transmits]
    else:
        estimates = dict(enumerate(SOUND_SPEEDS.get(site, ()), start=1))
        c = root.number("sound_speed") if site == "JHU" else estimates.get(number, 1540.0)
        transmits = [Transmit(angle) for angle in _angles(root, site, records.transmits).tolist()]
        t0 = _plane_wave_start(root, site, fc, np.array([centre_time(wave, probe, c) for wave in transmits]))
    return records.scan(Acquisition(probe, tuple(transmits), fs, fc, c, t0), f"CUBDL, {site}{number:03}")


def _records(root: Node, site: str) -> Records:
    stored = root["channel_data"].stored()
    if site != "TSH":
        return Records(stored, ("transmit", "element", "sample"))
    # This site's values run element by element, whatever shape the array declares.
    transmits = root.array("angles").size
    shape = (TSH_ELEMENTS, transmits, math.prod(stored.shape) // (TSH_ELEMENTS * transmits))

    refuse_if_huge("channel_data", shape)

    return Records(Stored.of(stored.whole().reshape(shape)), ("element", "transmit", "sample"))


def _probe(root: Node, site: str, elements: int) -> Probe:
    if site in PITCHES or "element_positions" not in root:
        return make_probe(elements, PITCHES.get(site) or root.number("pitch"))
    x = np.atleast_2d(root.array("element_positions"))[0]
    return fit_probe(np.array([x, 0 * x, 0 * x]))


def _first_row(root: Node, name: str) -> Array:
    row: Array = np.atleast_2d(root.array(name))[0]
    return row


def _angles(root: Node, site: str, count: int) -> Array:
    match site:
        case "UFL":
            return np.radians(root.array("angles"))
        case "EUT":
            return root.array("transmit_direction").reshape(count, -1)[:, 0]
        case "INS":
            return np.radians(np.linspace(-16, 16, count))
        case "OSL":
            return _first_row(root, "transmit_direction")
    return root.array("angles")


def _plane_wave_start(root: Node, site: str, fc: float, at_centre: Array) -> Array:
    """The first sample's time after the first firing."""
    match site:
        case "UFL":
            return root.array("channel_data_t0") + at_centre
        case "EUT":
            return np.array([-10 / fc])
        case "INS":
            return _first_row(root, "start_time")
        case "OSL":
            return _first_row(root, "start_time") + at_centre
        case "JHU":
            return root.array("time_zero") + at_centre
    return np.zeros(1)


def _focused_lines(
    root: Node, site: str, number: int, probe: Probe, count: int
) -> tuple[list[Transmit], Array]:
    """The lines, and the first sample's time after each leaves its origin."""
    zeros = np.zeros(count)
    if site == "JHU" and number <= 2:
        angles, origins, t0 = zeros, (np.arange(count) - (count - 1) / 2) * probe.pitch / 2, zeros
    else:
        angles, origins = _first_row(root, "transmit_direction"), _first_row(root, "transmit_origin")
        t0 = _first_row(root, "start_time")
        if site == "JHU":
            origins, t0 = origins / 2, -t0
        elif number <= 9:
            angles, t0 = zeros, root.array("start_time").min() + zeros
        else:
            origins = zeros
    lines = np.broadcast(angles, _first_row(root, "transmit_focus"), origins)
    return [Transmit(float(angle), float(focus), (float(x), 0.0)) for angle, focus, x in lines], t0
