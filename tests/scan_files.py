"""Echoes of one point by Huygens' principle, and files that hold them, for testing the readers.

Nothing here uses beamzoo's own transmit model: a wave is only ever a list of firing times.
"""

from dataclasses import dataclass
from itertools import count

import h5py
import numpy as np
import pytest

import beamzoo
from beamzoo.classical import CLASSICAL
from beamzoo.errors import MissingParametersError
from beamzoo.metrics import point_spread

C, FC = 1540.0, 5e6
POINT = (1.5e-3, 16e-3)
ANGLES = np.radians([-7.0, 1.0, 10.0])


@dataclass(frozen=True)
class Rig:
    """An array in front of `POINT`."""

    elements: int = 48
    pitch: float = 0.3e-3
    radius: float | None = None
    c: float = C

    @property
    def positions(self):
        along = (np.arange(self.elements) - (self.elements - 1) / 2) * self.pitch
        if self.radius is None:
            return np.array([along, 0 * along, 0 * along])
        tilt = along / self.radius
        return self.radius * np.array([np.sin(tilt), 0 * tilt, np.cos(tilt) - 1])

    def distances(self, x, z):
        return np.hypot(self.positions[0] - x, self.positions[2] - z)

    def plane(self, angle):
        """Firing times, zero when the wave passes the centre of the array."""
        return (self.positions[0] * np.sin(angle) + self.positions[2] * np.cos(angle)) / self.c

    def spherical(self, x, z):
        """Firing times, zero when the wave is at its source."""
        return -np.sign(z) * self.distances(x, z) / self.c

    def echo(self, delays, times):
        """The analytic signal [element, sample]. An element's pulse peaks at its delay; NaN is silent."""
        flights = self.distances(*POINT) / self.c
        firing = np.isfinite(delays)
        arrivals = (delays + flights)[firing, np.newaxis]
        taper = np.hanning(firing.sum() + 2)[1:-1, np.newaxis]
        clock = np.arange(arrivals.min() - 2e-6, arrivals.max() + 2e-6, 10e-9)
        pulses = taper * np.exp(-(((clock - arrivals) * FC / 1.5) ** 2) - 2j * np.pi * FC * arrivals)
        at_point = times - flights[:, np.newaxis]
        return np.interp(at_point, clock, pulses.sum(axis=0), 0, 0) * np.exp(2j * np.pi * FC * at_point)


def from_first_firing(delays):
    return delays - np.nanmin(delays)


def assert_sharp_point(scan, coherent=True):
    """The point is in its place, and the transmits add up in phase there."""
    x, z = (centre + np.arange(-30, 31) * 25e-6 for centre in POINT)
    das = CLASSICAL["das"]()
    first = scan.select(frames=[0])
    image = das(first, x, z)
    found = point_spread(image)
    assert (found.x, found.z) == pytest.approx(POINT, abs=40e-6)
    if coherent:
        indices = range(len(scan.acquisition.transmits))
        values = np.array([das(first.select(transmits=[i]), x, z).iq[30, 30] for i in indices])
        assert abs(values.sum()) > 0.98 * abs(values).sum()


def write_hdf5(path, tree, **options):
    """Nested dictionaries as groups; a key "@name" is an attribute."""

    def write(group, members):
        for name, value in members.items():
            if name.startswith("@"):
                group.attrs[name[1:]] = value
            elif isinstance(value, dict):
                write(group.create_group(name), value)
            else:
                group.create_dataset(name, data=value, **(options if np.ndim(value) > 2 else {}))

    with h5py.File(path, "w") as file:
        write(file, tree)
    return path


def write_mat(path, variables, version):
    """Dictionaries are structs, lists of them struct arrays, and tuples cells."""
    if version == "7.3":
        _write_mat73(path, variables)
    else:
        from scipy.io import savemat

        savemat(path, {name: _for_scipy(value) for name, value in variables.items()}, do_compression=True)
    return path


def _for_scipy(value):
    if isinstance(value, dict):
        return {name: _for_scipy(member) for name, member in value.items()}
    if isinstance(value, list):
        rows = [tuple(_for_scipy(struct).values()) for struct in value]
        return np.array(rows, [(name, object) for name in value[0]])
    if isinstance(value, tuple):
        cell = np.empty(len(value), object)
        for index, item in enumerate(value):
            cell[index] = item
        return cell
    return value


def _write_mat73(path, variables):
    numbers = count()

    def references(items):
        stored = [write(file.require_group("#refs#"), f"r{next(numbers)}", item) for item in items]
        return np.array([[item.ref] for item in stored], h5py.ref_dtype)

    def write(group, name, value):
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for field, member in value.items():
                write(item, field, member)
        elif isinstance(value, list):
            item, kind = group.create_group(name), "struct"
            for field in value[0]:
                item[field] = references(struct[field] for struct in value)
        elif isinstance(value, tuple):
            item, kind = group.create_dataset(name, data=references(value)), "cell"
        elif isinstance(value, str):
            item, kind = group.create_dataset(name, data=np.uint16([[ord(c)] for c in value])), "char"
        elif np.size(value) == 0:
            item, kind = group.create_dataset(name, data=np.uint64([0, 0])), "double"
            item.attrs["MATLAB_empty"] = 1
        else:
            array = np.ascontiguousarray(np.atleast_2d(value).T)
            if np.iscomplexobj(array):
                array = array.view([("real", array.real.dtype), ("imag", array.real.dtype)])
            item, kind = group.create_dataset(name, data=array), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            write(file, name, value)
    with path.open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def asked_for(path, **parameters):
    """The parameters that reading `path` asks for."""
    with pytest.raises(MissingParametersError) as caught:
        beamzoo.read(path, **parameters)
    assert all(name in str(caught.value) for name in caught.value.names)
    return set(caught.value.names)
