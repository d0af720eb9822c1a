"""The versions of the stored formats, and the marker that makes a folder a run folder."""

from typing import Any

from upath import UPath

from beamfactory.storage import read_json, require_bucket, write_json
from beamzoo.errors import InputError

# Raise one when this release writes what an earlier one would misread. Every earlier version must still open.
DATASET_FORMAT = 1
RUN_FORMAT = 1
RUN_MARKER = "run.json"


def check_format(stored: Any, newest: int, path: UPath, kind: str) -> None:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a beamfactory {kind}: it has no format_version.")
    if version > newest:
        raise InputError(
            f"{path} has {kind} format {version}, but this release reads up to {newest}. Upgrade beamzoo."
        )


def is_run_folder(path: UPath) -> bool:
    """One of a later release is refused."""
    stored = read_json(path / RUN_MARKER)
    if stored is not None:
        check_format(stored, RUN_FORMAT, path, "run folder")
    return stored is not None


def mark_run_folder(path: UPath) -> None:
    require_bucket(path)
    write_json(path / RUN_MARKER, {"format_version": RUN_FORMAT})
