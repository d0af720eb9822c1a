"""The UltraSound ToolBox's file format, version 1.2."""

import math
from dataclasses import replace

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.readers.geometry import centre_time, fit_probe, single_element, surface_point
from beamzoo.readers.parameters import ScanParameters, ask_for
from beamzoo.readers.signals import retimed
from beamzoo.readers.stored import AXES, Records
from beamzoo.readers.tree import Node
from beamzoo.transmit import MAX_FOCUS, Transmit

KEYS = {"variable"}
PLANE, SPHERICAL, PHOTOACOUSTIC = range(3)
# Sources are stored in single precision, as a distance and two angles.
SAME_PLACE = 1e-6


def recognises(root: Node) -> bool:
    return root.is_hdf5 and any(node.kind.startswith("uff.") for node in root.walk(depth=1))


def read(root: Node, given: ScanParameters) -> ChannelData:
    group = root[given.variable] if given.variable else _find_channel_data(root)
    records = Records(group["data"].stored(), AXES[:4])
    mixed_at = group.optional("modulation_frequency") or None
    values = given.complete(
        fs=group.optional("sampling_frequency"),
        fc=group.optional("pulse/center_frequency") or mixed_at,
        c=group.optional("sound_speed"),
    )
    geometry = group.array("probe/geometry")
    probe = fit_probe(
        geometry[:3],
        group.text("probe/name"),
        width=round(geometry[5, 0], 9),
        height=round(geometry[6, 0], 9),
    )
    sequence = group["sequence"]
    numbered = sorted(sequence.names, key=lambda name: (len(name), name))
    waves = [sequence] if "source" in sequence else [sequence[name] for name in numbered]
    sources = np.array([_source(wave) for wave in waves])
    linear_scan = len(waves) > 1 and np.ptp(sources[:, 1]) < SAME_PLACE
    has_origins = any("origin" in wave and _point(wave["origin"]) != (0, 0) for wave in waves)
    transmits = [_transmit(wave, probe, has_origins, linear_scan) for wave in waves]

    initial_time = group.number("initial_time")
    acquisition = Acquisition(
        probe,
        tuple(transmits),
        t0=np.array([initial_time]),
        demodulation_frequency=mixed_at or (0.0 if np.iscomplexobj(records.read(0, 0)) else None),
        bandwidth=group.optional("pulse/fractional_bandwidth") or None,
        **values,
    )
    t0 = [
        initial_time + (wave.optional("delay") or 0.0) + centre_time(transmit, probe, acquisition.c)
        for wave, transmit in zip(waves, transmits, strict=True)
    ]
    return retimed(records.scan(acquisition, f"UFF, {group.path}"), t0)


def _find_channel_data(root: Node) -> Node:
    groups = [node for node in root.walk(depth=2) if node.kind == "uff.channel_data" and "data" in node]
    if not groups:
        kinds = ", ".join(sorted({node.kind for node in root.walk(depth=1) if node.kind}))
        raise InputError(f"This UFF file holds no channel data, only {kinds}.")
    if len(groups) > 1:
        raise ask_for("variable", hint=f"The file holds {', '.join(group.path for group in groups)}.")
    return groups[0]


def _point(point: Node) -> tuple[float, float]:
    distance, azimuth = point.number("distance"), point.optional("azimuth") or 0.0
    return distance * math.sin(azimuth), distance * math.cos(azimuth)


def _is_plane(wave: Node) -> bool:
    return wave.optional("wavefront") == PLANE or wave.number("source/distance") >= MAX_FOCUS


def _source(wave: Node) -> tuple[float, float]:
    return (math.nan, math.nan) if _is_plane(wave) else _point(wave["source"])


def _transmit(wave: Node, probe: Probe, has_origins: bool, linear_scan: bool) -> Transmit:
    if wave.optional("wavefront") == PHOTOACOUSTIC:
        raise InputError("This is a photoacoustic scan; only pulse-echo scans are supported.")
    if abs(wave.optional("source/elevation") or 0.0) > 1e-3:
        raise InputError(f"{wave.path} is steered out of the image plane.")
    vector = wave.get("apodization/apodization_vector")
    weights: Array | None = vector.array() if vector else None
    if _is_plane(wave):
        return Transmit(wave.number("source/azimuth"), apodization=weights)
    x, z = _source(wave)
    distances = np.hypot(probe.x - x, probe.z - z)
    if distances.min() < probe.pitch / 4:
        return single_element(probe, int(distances.argmin()))
    # Older files have no origins: beams then leave the face at right angles, or fan out from its centre.
    if has_origins:
        origin_x = _point(wave["origin"])[0]
    elif probe.radius and math.hypot(x, z + probe.radius) > SAME_PLACE:
        origin_x = probe.radius * math.sin(math.atan2(x, z + probe.radius))
    else:
        origin_x = x if linear_scan else 0.0
    origin = surface_point(probe, origin_x)
    dx, dz = x - origin[0], z - origin[1]
    sign = math.copysign(1, dz + (dx * origin[0] + dz * origin[1]) / (probe.radius or math.inf))  # In front?
    transmit = Transmit(math.atan2(sign * dx, sign * dz), sign * math.hypot(dx, dz), origin)
    return replace(transmit, apodization=weights)
