"""A folder of measured scans to learn from."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

import beamzoo
from beamfactory.datasets.recipe import Split
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.storage import fingerprint
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.models import AcquisitionRange

SUFFIXES = (".mat", ".uff", ".h5", ".hdf5", ".npz", ".npy")
_ONE_IN = 5  # Of the files, the share that validates.


def scan_files(folder: str) -> dict[str, Path]:
    """The scans in and below `folder`, by their SHA-256 and in its order. Copies of one file count once."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"data.folder: {folder} is not a folder. On a cluster, every node must see it.")
    paths = [
        path
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(root).parts)
    ]
    files = {_digest(path, path.stat().st_size, path.stat().st_mtime_ns): path for path in paths}
    if len(files) < 2:
        raise InputError(
            f"data.folder: {folder} holds {len(files)} different files that end in {', '.join(SUFFIXES)}; "
            "it needs one to train on and another to validate."
        )
    return dict(sorted(files.items()))


@lru_cache(maxsize=2**16)
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def contents(folder: str) -> str:
    return fingerprint(list(scan_files(folder)))


def files_of(folder: str, split: Split) -> list[Path]:
    """Whole files are held out, since the frames of one are much alike."""
    files = list(scan_files(folder).values())
    held_out = max(round(len(files) / _ONE_IN), 1)
    return files[held_out:] if split == "train" else files[:held_out]


def measured_scan(
    files: list[Path], parameters: dict[str, Any], scanner: ScannerSettings, number: int
) -> ChannelData:
    """Files take turns, each going through its frames. Only the scanner's transmits are kept."""
    visit, turn = divmod(number, len(files))
    scan, wanted = beamzoo.read(files[turn], **parameters), scanner.acquisition()
    angles = np.array([transmit.angle for transmit in scan.acquisition.transmits])
    nearest = [int(np.abs(angles - transmit.angle).argmin()) for transmit in wanted.transmits]
    scan = scan.select(sorted(set(nearest)), [visit % scan.frames])
    if mismatches := AcquisitionRange.around(wanted).mismatches(scan.acquisition):
        raise InputError(f"{files[turn]} does not fit the study's scanner: {'; '.join(mismatches)}.")
    return scan
