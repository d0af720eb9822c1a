"""From a study's file or name, and any overrides, to its plain values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from beamfactory.datasets.draws import EMBEDDED
from beamzoo.errors import InputError, unknown_name
from beamzoo.settings import parse_yaml, read_yaml

SHIPPED = Path(__file__).parent / "studies"
# The keys whose values name files. Each may lie within lists at any level.
_FILE_KEYS = (
    "measured.file",
    "measured.parameters.description",
    "data.folder",
    "data.parameters.description",
    "data.phantoms.pictures",
)


def shipped_studies() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def read_study(source: str | Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Paths in the file start from its folder, and those in an override from the working directory."""
    path = Path(source).expanduser()
    if not path.is_file():
        if str(source) not in shipped_studies():
            raise unknown_name("study file or name", str(source), shipped_studies())
        path = SHIPPED / f"{source}.yaml"
    values = read_yaml(path)
    for keys in _FILE_KEYS:
        values = _with_paths_from(path.parent.absolute(), values, keys.split("."))
    for override in overrides:
        _apply(override, values)
    # A heading whose lines are all commented out reads as null.
    return {key: value for key, value in values.items() if value is not None}


def is_dataset_only(values: dict[str, Any]) -> bool:
    return not values.keys() & {"family", "training", "grid", "selection"}


def _with_paths_from(folder: Path, value: Any, keys: Sequence[str]) -> Any:
    if isinstance(value, list):
        return [_with_paths_from(folder, member, keys) for member in value]
    if keys and isinstance(value, dict) and keys[0] in value:
        return value | {keys[0]: _with_paths_from(folder, value[keys[0]], keys[1:])}
    if not keys and isinstance(value, str) and "://" not in value and not value.startswith(EMBEDDED):
        return str(folder / Path(value).expanduser())
    return value


def _apply(override: str, values: dict[str, Any]) -> None:
    keys, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"The override {override!r} must read like training.max_epochs=10.")
    *sections, key = keys.strip().split(".")
    for section in sections:
        values[section] = values.get(section) or {}
        values = values[section]
        if not isinstance(values, dict):
            raise InputError(f"The override {override!r} reaches into {section}, which holds no keys.")
    values[key] = parse_yaml(text, f"The value in the override {override!r}")
