"""Opening MAT, HDF5 and NumPy files. Nothing is ever unpickled."""

import io
import math
import zipfile
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from beamzoo.errors import InputError
from beamzoo.readers.stored import Region, Stored
from beamzoo.readers.tree import Members, Node

# MAT v5 and .npz variables cannot be read in parts.
MAX_UNPACKED_VALUES = 2**31
MAX_TEXT_LENGTH = 10_000


def open_tree(path: Path) -> Node:
    with path.open("rb") as file:
        start = file.read(128)
    if start.startswith(b"MATLAB 7.3"):
        return Node(_from_hdf5(h5py.File(path), matlab=True))
    if start[124:] in (b"\0\1IM", b"\1\0MI"):
        return Node(_open_mat5(path))
    if start.startswith(b"\x93NUMPY"):
        return Node(Members(["rf"], lambda _: _from_numpy(np.load(path, mmap_mode="r", allow_pickle=False))))
    if start.startswith(b"PK"):
        return Node(_open_npz(path))
    if h5py.is_hdf5(path):
        return Node(_from_hdf5(h5py.File(path), matlab=False), is_hdf5=True, file_name=path.name)
    if start.startswith(b"version https://git-lfs"):
        raise InputError("This is a Git LFS pointer; `git lfs pull` fetches the file itself.")
    raise InputError("This is not a MAT (v5 to v7.3), HDF5, .npz or .npy file." if start else "It is empty.")


def refuse_if_huge(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_UNPACKED_VALUES:
        raise InputError(
            f"{name} has shape {shape}, and this kind of file is unpacked whole; the limit is "
            f"{MAX_UNPACKED_VALUES:,} values. HDF5, MAT v7.3 and .npy files are read in parts."
        )


def _from_numpy(array: Any) -> Any:
    if not isinstance(array, np.ndarray) or array.size == 0:
        return None
    if array.dtype.kind == "U":
        return " ".join(array.ravel())
    if array.dtype.names:
        structs = [
            Members(array.dtype.names, lambda name, item=item: _from_numpy(item[name]))  # type: ignore[misc]
            for item in array.ravel("F")
        ]
        return structs[0] if len(structs) == 1 else structs
    if array.dtype == object:
        return [_from_numpy(item) for item in array.ravel("F")]
    return Stored.of(array) if array.dtype.kind in "biufc" else None


def _open_mat5(path: Path) -> Members:
    from scipy.io import matlab

    # Unlike `whosmat`, this gets past the figure handles and other objects that a saved workspace holds.
    with path.open("rb") as file:
        packed: dict[str, io.BytesIO] = dict(matlab.varmats_from_mat(file))

    def load(name: str) -> Any:
        variable = packed.pop(name)
        refuse_if_huge(name, matlab.whosmat(variable)[0][1])
        return _from_numpy(matlab.loadmat(variable)[name])

    return Members([name for name in packed if name not in ("", "None")], load)


def _open_npz(path: Path) -> Members:
    def load(name: str) -> Any:
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as file:
            first_version = np.lib.format.read_magic(file) == (1, 0)
            header = (
                np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
            )
            shape, _, dtype = header(file)
            refuse_if_huge(name, shape)
            if dtype.hasobject:
                return None
            file.seek(0)
            return _from_numpy(np.lib.format.read_array(file, allow_pickle=False))

    with zipfile.ZipFile(path) as archive:
        return Members([name[:-4] for name in archive.namelist() if name.endswith(".npy")], load)


def _attribute(item: Any, name: str) -> str:
    value = np.ravel(item.attrs.get(name, ""))[0]
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _from_hdf5(item: Any, matlab: bool) -> Any:
    if isinstance(item, h5py.Group):
        names = [name for name in item if not name.startswith("#")]
        if matlab and names and _is_struct_array_field(item[names[0]]):
            return _struct_array(item, names)
        return Members(names, lambda name: _from_hdf5(item[name], matlab), _attribute(item, "class"))
    if not isinstance(item, h5py.Dataset) or not item.size or "MATLAB_empty" in item.attrs:
        return None
    if h5py.check_ref_dtype(item.dtype):
        return [_from_hdf5(item.file[reference], matlab) for reference in item[()].ravel()]
    if item.size <= MAX_TEXT_LENGTH:
        if h5py.check_string_dtype(item.dtype):
            return " ".join(np.ravel(item.asstr(errors="replace")[()]))
        if _attribute(item, "MATLAB_class" if matlab else "class") == "char":
            return "".join(map(chr, item[()].ravel()))
    if item.dtype.kind not in "biufc" and item.dtype.names != ("real", "imag"):
        return None
    stored = Stored(item.shape, partial(_read_dataset, item), item.chunks or (1,) * item.ndim)
    return stored.reversed() if matlab else stored


def _is_struct_array_field(item: Any) -> bool:
    """Such a field holds one reference for each struct. So does a cell, but that has a class."""
    holds_references = isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype)
    return bool(holds_references) and "MATLAB_class" not in item.attrs


def _struct_array(group: h5py.Group, names: list[str]) -> list[Members]:
    references = cache(lambda name: group[name][()].ravel())

    def load(index: int, name: str) -> Any:
        return _from_hdf5(group[references(name)[index]], matlab=True)

    return [Members(names, partial(load, index)) for index in range(len(references(names[0])))]


def _read_dataset(dataset: h5py.Dataset, region: Region) -> Any:
    if dataset.chunks and not all(map(h5py.h5z.filter_avail, dataset.filter_ids)):
        try:
            import_module("hdf5plugin")
        except ImportError:
            raise InputError("Its compression needs hdf5plugin: pip install 'beamzoo[zea]'.") from None
    values = dataset[region]
    return values["real"] + 1j * values["imag"] if dataset.dtype.names else values
