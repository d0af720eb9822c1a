"""Versioned repositories in a folder or on S3: REPOSITORY/TAG/version.json, which is written last."""

import re
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from fsspec.implementations.local import LocalFileSystem
from pydantic import Field, ValidationError

from beamzoo.errors import InputError, unknown_name
from beamzoo.models.config import (
    CONFIG_FILE,
    NAME_PATTERN,
    DamagedError,
    ModelConfig,
    NotAModelError,
    check_inside,
)
from beamzoo.models.stored import NotFoundError, StoredModel
from beamzoo.settings import Settings, describe_problems

VERSION_FILE = "version.json"
TAG_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_VERSION_BYTES = 4096


class Version(Settings):
    """`number` counts a repository's versions in order of publication. The files lie in TAG/`folder`."""

    format_version: Literal[1] = 1
    kind: Literal["model", "dataset"]
    tag: str = Field(pattern=TAG_PATTERN)
    number: int
    content_sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    folder: str = Field(default="", pattern=r"^[0-9a-f]*$")


def entries(fs: Any, root: str) -> list[str]:
    """The names directly under `root`; none where it does not exist."""
    try:
        return sorted(
            PurePosixPath(path).name for path in fs.ls(root, detail=False) if path.rstrip("/") != root
        )
    except (FileNotFoundError, NotADirectoryError):
        return []


def model_names(fs: Any, hub: str) -> list[str]:
    return [
        name for name in entries(fs, hub) if re.fullmatch(NAME_PATTERN, name) and fs.isdir(f"{hub}/{name}")
    ]


def versions(fs: Any, root: str) -> list[Version]:
    """The finished versions, oldest first."""
    found = []
    for tag in entries(fs, root):
        path = f"{root}/{tag}/{VERSION_FILE}"
        if re.fullmatch(TAG_PATTERN, tag) and fs.isfile(path):
            try:
                version = Version.model_validate_json(fs.cat_file(path, start=0, end=MAX_VERSION_BYTES))
            except ValidationError as error:
                raise DamagedError(f"{path} is damaged or too new: {describe_problems(error)}") from None
            found.append(version.model_copy(update={"tag": tag}))
    return sorted(found, key=lambda version: (version.number, version.tag))


def locate(fs: Any, root: str, revision: str | None, address: str) -> tuple[str, Version | None]:
    """The path from `root` to a model's files, given a model folder, a repository or a hub of one model."""
    if fs.isfile(f"{root}/{CONFIG_FILE}"):
        if revision:
            raise InputError(f"{address} is a plain model folder, so it has no revision {revision!r}.")
        return "", None
    if published := {version.tag: version for version in versions(fs, root)}:
        tag = revision or list(published)[-1]
        if tag not in published:
            raise unknown_name(f"revision of {address}:", tag, published)
        if published[tag].kind != "model":
            raise NotAModelError(f"{address} is a dataset, not a model.")
        return f"{tag}/{published[tag].folder}".rstrip("/"), published[tag]
    names = model_names(fs, root)
    if len(names) > 1:
        raise InputError(f"{address} holds several models. Add one to the address: {', '.join(names)}.")
    if not names:
        raise NotFoundError(f"There is no beamzoo model at {address}: found no {CONFIG_FILE} and no version.")
    within, version = locate(fs, f"{root}/{names[0]}", revision, f"{address}/{names[0]}")
    return f"{names[0]}/{within}".rstrip("/"), version


def find_in_folder(root: Path, revision: str | None = None) -> StoredModel:
    if root.is_file():
        raise InputError(f"{root} is a file. A model is a folder that holds {CONFIG_FILE} and its weights.")
    within, version = locate(LocalFileSystem(), root.absolute().as_posix(), revision, str(root))
    if version:
        check_inside(root, root / within)
    return StoredModel(
        ModelConfig.read(root / within), str(root), root / within, version.tag if version else None
    )


def names_in_folder(hub: Path) -> list[str]:
    return model_names(LocalFileSystem(), hub.absolute().as_posix())
