"""Writing channel data for the UltraSound ToolBox, one record at a time."""

import math
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from beamzoo.atomic import replacing
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.readers.geometry import centre_time
from beamzoo.readers.signals import retimed
from beamzoo.readers.uff import PLANE, SPHERICAL
from beamzoo.transmit import Transmit


def write_uff(scan: ChannelData, path: str | os.PathLike[str]) -> None:
    """Save a scan as UFF. Every element gets a channel, of zeros where it did not listen."""
    acquisition, probe = scan.acquisition, scan.acquisition.probe
    if acquisition.delayed:
        raise InputError("UFF has no place for line data whose receive delays are already applied.")
    # Through a Python file, a full disk raises a plain OSError; HDF5's own driver fails again on closing.
    with replacing(Path(path)) as draft, draft.open("w+b") as raw, h5py.File(raw, "w") as file:
        file.attrs["version"] = np.bytes_("v1.2.0")
        group = _object(file, "channel_data", "channel_data")
        # With an initial time of zero, UFF's mixing clock starts at the first sample.
        is_complex = _write_samples(group, retimed(scan, 0.0))
        mixed_at = acquisition.demodulation_frequency
        _numbers(
            group,
            sampling_frequency=acquisition.fs,
            sound_speed=acquisition.c,
            initial_time=0.0,
            modulation_frequency=(acquisition.fc if mixed_at is None else mixed_at) if is_complex else 0.0,
        )
        pulse = _object(group, "pulse", "pulse")
        _numbers(pulse, center_frequency=acquisition.fc, fractional_bandwidth=acquisition.bandwidth)
        _write_probe(group, probe)
        count = len(acquisition.transmits)
        sequence = _object(group, "sequence", "wave", count)
        for index, transmit in enumerate(acquisition.transmits):
            wave = _object(sequence, f"sequence_{index + 1:04}", "wave") if count > 1 else sequence
            _write_wave(wave, transmit)
            delay = acquisition.t0[index] - centre_time(transmit, probe, acquisition.c)
            _numbers(wave, delay=delay, sound_speed=acquisition.c)
            wave["probe"] = group["probe"]


def _label(item: Any, kind: str, **flags: Any) -> Any:
    item.attrs.update({"class": kind, "name": item.name.rsplit("/", 1)[-1]})
    item.attrs.update({name: np.atleast_1d(value) for name, value in flags.items()})
    return item


def _object(parent: h5py.Group, name: str, kind: str, count: int = 1) -> h5py.Group:
    return _label(parent.create_group(name), f"uff.{kind}", array=int(count > 1), size=[1, count])


def _numbers(group: h5py.Group, **values: Any) -> None:
    for name, value in values.items():
        if value is not None:
            _label(group.create_dataset(name, data=np.atleast_2d(value)), "single", complex=0, imaginary=0)


def _point(parent: h5py.Group, name: str, distance: float, azimuth: float) -> None:
    _numbers(_object(parent, name, "point"), distance=distance, azimuth=azimuth, elevation=0.0)


def _polar(x: float, z: float) -> tuple[float, float]:
    return math.hypot(x, z), math.atan2(x, z)


def _write_samples(group: h5py.Group, scan: ChannelData) -> bool:
    acquisition, first = scan.acquisition, scan.read_record(0, 0)
    shape = (scan.frames, len(acquisition.transmits), acquisition.probe.elements, scan.samples)
    dtype = np.result_type(first.real, np.float32)
    if np.iscomplexobj(first):
        holder, names = _label(group.create_group("data"), "single", complex=1, imaginary=0), ["real", "imag"]
    else:
        holder, names = group, ["data"]
    parts = [
        _label(holder.create_dataset(name, shape, dtype), "single", complex=0, imaginary=int(name == "imag"))
        for name in names
    ]
    for frame, index in np.ndindex(shape[:2]):
        elements = acquisition.transmits[index].receivers(acquisition.probe)
        record = np.zeros(shape[2:], first.dtype)
        record[elements[elements >= 0]] = scan.read_record(frame, index)[elements >= 0]
        for part, component in zip(parts, (np.real, np.imag), strict=False):
            part[frame, index] = component(record)
    return len(parts) == 2


def _write_probe(parent: h5py.Group, probe: Probe) -> None:
    group = _object(parent, "probe", "curvilinear_array" if probe.radius else "linear_array")
    rows = np.broadcast_arrays(
        probe.x, 0.0, probe.z, probe.tilt, 0.0, probe.width or 0.0, probe.height or 0.0
    )
    _numbers(group, N=probe.elements, pitch=probe.pitch, radius=probe.radius, geometry=np.array(rows))
    _numbers(group, element_width=probe.width, element_height=probe.height)
    _point(group, "origin", 0.0, 0.0)
    if probe.name:
        codes = np.frombuffer(probe.name.encode("utf-16-le"), "<u2")
        _label(group.create_dataset("name", data=codes[:, np.newaxis]), "char")


def _write_wave(wave: h5py.Group, transmit: Transmit) -> None:
    is_plane = transmit.kind == "plane"
    _label(wave.create_dataset("wavefront", data=[[PLANE if is_plane else SPHERICAL]]), "uff.wavefront")
    _point(wave, "source", *((math.inf, transmit.angle) if is_plane else _polar(*transmit.focal_point)))
    _point(wave, "origin", *_polar(*transmit.origin))
    if transmit.apodization is not None:
        _numbers(_object(wave, "apodization", "apodization"), apodization_vector=transmit.apodization)
