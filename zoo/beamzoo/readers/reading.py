"""Recognising a file's format, and gathering its parameters from the file, a description and keywords."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.readers import cubdl, must, picmus, plain, uff, verasonics, zea
from beamzoo.readers.containers import open_tree
from beamzoo.readers.overrides import override
from beamzoo.readers.parameters import FORMAT_KEYS, ScanParameters
from beamzoo.readers.tree import Node
from beamzoo.settings import read_yaml

SAMPLE = Path(__file__).with_name("sample.npz")
YAML_SUFFIXES = (".yaml", ".yml")

_FORMATS = (verasonics, picmus, uff, zea, cubdl)
# A given parameter sets aside what the file says of the same thing in other terms.
_SUPERSEDES = {"angles": {"delays"}, "delays": {"angles", "focus"}, "probe": {"pitch", "radius"}}


def read(
    path: str | os.PathLike[str], description: str | os.PathLike[str] | None = None, **parameters: Any
) -> ChannelData:
    """Open a Verasonics, UFF, PICMUS, CUBDL, zea or MUST scan, or a plain array in a MAT, HDF5 or NumPy file.

    Keywords such as `fc=5e6` supply what the file lacks or replace what it says; `ScanParameters` lists them.
    `description` is a YAML file with the same keys. If it has a `file` key, it can also be given as `path`.
    """
    path, description = scan_files(path, description)
    described = read_yaml(description) if description else {}
    described.pop("file", None)
    values = {key: value for key, value in [*described.items(), *parameters.items()] if value is not None}
    source = f"parameters, with {description}" if description else "parameters"
    with _blaming(path):
        scan = _read_tree(open_tree(path), values, source)

    def read_record(frame: int, transmit: int) -> Array:
        with _blaming(path):
            return scan.read_record(frame, transmit)

    return replace(scan, read_record=read_record, source=str(path))


def scan_files(
    path: str | os.PathLike[str], description: str | os.PathLike[str] | None
) -> tuple[Path, Path | None]:
    """The file of samples and the description that `read` takes these arguments to mean."""
    path = Path(path).expanduser()
    if description or path.suffix.lower() not in YAML_SUFFIXES:
        return path, Path(description).expanduser() if description else None
    if (data_file := read_yaml(path).get("file")) is None:
        raise InputError(f"{path} has no `file` key to say which scan it describes.")
    return path.parent / Path(str(data_file)).expanduser(), path


def sample() -> ChannelData:
    """A small simulated scan of cysts and points: an L7-4 sending plane waves."""
    return read(SAMPLE)


def _read_tree(root: Node, values: dict[str, Any], source: str) -> ChannelData:
    values = {key: plain.look_up(root, key, value) for key, value in values.items()}
    reader = next((module for module in _FORMATS if "axes" not in values and module.recognises(root)), plain)
    if unused := FORMAT_KEYS & values.keys() - reader.KEYS:
        raise InputError(f"{', '.join(sorted(unused))} does not apply to this format.")
    if reader is not plain:
        given = ScanParameters.parse(values, source)
        return override(reader.read(root, given), given)
    stated = must.stated_parameters(root) or plain.stated_parameters(root, set(values))
    for key in values.keys() & _SUPERSEDES:
        stated = {name: value for name, value in stated.items() if name not in _SUPERSEDES[key]}
    return plain.read(root, ScanParameters.parse(stated | values, source))


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Every failure names the file."""
    try:
        yield
    except InputError as error:
        error.args = (f"{path}: {error}",)
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except MemoryError:
        raise
    except Exception as error:  # On damaged bytes, SciPy and h5py raise almost any kind.
        raise InputError(
            f"{path} is truncated, damaged or not laid out as its format says: {error}"
        ) from error
