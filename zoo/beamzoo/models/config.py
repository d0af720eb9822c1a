"""config.json: all that is known about a stored model without opening its weights."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from beamzoo.errors import InputError
from beamzoo.models.validity import AcquisitionRange, Line
from beamzoo.settings import Settings

CONFIG_FILE, WEIGHTS_FILE, CARD_FILE = "config.json", "model.safetensors", "README.md"
FORMAT_VERSION = 1
MAX_BYTES = {CONFIG_FILE: 2**20, WEIGHTS_FILE: 2**30}
NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,39}\.[A-Za-z0-9]([A-Za-z0-9._-]{0,53}[A-Za-z0-9])?$"


class NotAModelError(InputError):
    """A folder or repository that holds something other than a beamzoo model."""


class DamagedError(InputError):
    """A stored file that is no longer what was written."""


class ModelConfig(Settings):
    """`architecture` is checked by the family, and `scores` maps table headings to headline figures."""

    format: Literal["beamzoo-model"] = "beamzoo-model"
    format_version: int = Field(default=FORMAT_VERSION, ge=1)
    name: str = Field(pattern=NAME_PATTERN)
    family: Line
    architecture: dict[str, Any]
    valid_for: AcquisitionRange
    weights_sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    weights_bytes: int = Field(ge=0, le=MAX_BYTES[WEIGHTS_FILE])
    parameters: int = Field(ge=0)
    scores: dict[Line, float] = Field(default_factory=dict, max_length=100)
    license: Line | None = None
    authors: tuple[Line, ...] = ()
    study: Line | None = None

    @model_validator(mode="after")
    def _check_name(self) -> Self:
        if not self.name.startswith(f"{self.family}."):
            raise InputError(f"The name must be '{self.family}.TAG', not {self.name!r}.")
        return self

    @classmethod
    def from_json(cls, content: bytes, source: str) -> Self:
        try:
            values = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise DamagedError(f"{source}: {CONFIG_FILE} is damaged or is not JSON ({error}).") from None
        if not isinstance(values, dict) or values.get("format") != "beamzoo-model":
            raise NotAModelError(
                f"{source} is not a beamzoo model: its {CONFIG_FILE} describes something else."
            )
        if values.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{source} has model format {values.get('format_version')!r}, but this release reads "
                f"format {FORMAT_VERSION}. Upgrade beamzoo."
            )
        return cls.parse(values, f"{source}: {CONFIG_FILE}")

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.from_json(read_member(folder, CONFIG_FILE), str(folder))


def check_size(name: str, size: int, source: object) -> None:
    if size > MAX_BYTES[name]:
        raise InputError(f"{source}: {name} has {size:,} bytes; the limit is {MAX_BYTES[name]:,}.")


def check_inside(folder: Path, path: Path) -> None:
    """Refuse a link that leaves `folder`. A snapshot in the Hugging Face cache may link within that cache."""
    home = folder.resolve()
    if home.parent.name == "snapshots" and home.parents[1].name.startswith("models--"):
        home = home.parents[2]
    if not path.resolve().is_relative_to(home):
        raise InputError(f"{path} is a link to a place outside its folder. Put the file itself there.")


def read_member(folder: Path, name: str) -> bytes:
    path = folder / name
    if not path.is_file():
        raise InputError(f"{folder} is not a whole beamzoo model: it has no {name}.")
    check_inside(folder, path)
    check_size(name, path.stat().st_size, folder)
    return path.read_bytes()


def read_weights(config: ModelConfig, folder: Path) -> bytes:
    """The weight file's bytes, once they have matched the hash in `config`."""
    content = read_member(folder, WEIGHTS_FILE)
    if hashlib.sha256(content).hexdigest() != config.weights_sha256:
        raise DamagedError(
            f"{folder / WEIGHTS_FILE} is damaged: its SHA-256 is not the one in {CONFIG_FILE} "
            f"({len(content):,} bytes found, {config.weights_bytes:,} expected). Fetch the model again."
        )
    return content
