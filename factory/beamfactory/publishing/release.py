"""The files of one version, checked before any of them leaves this machine."""

import hashlib
import itertools
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from beamfactory.publishing.privacy import check_shareable
from beamzoo.errors import InputError
from beamzoo.models.config import (
    CARD_FILE,
    CONFIG_FILE,
    WEIGHTS_FILE,
    ModelConfig,
    check_inside,
    read_weights,
)
from beamzoo.models.repository import VERSION_FILE

DATASET_FILE = "zarr.json"
_TEXT = {".md", ".json", ".yaml", ".yml", ".csv", ".txt", ".bib", ".cff", ".svg"}
_PICTURES = {".png", ".jpg", ".jpeg", ".gif"}
_NOTICES = {"LICENSE", "LICENCE", "NOTICE"}


@dataclass(frozen=True)
class Release:
    """`files` maps each published path to its local file. Only a model has a name."""

    kind: Literal["model", "dataset"]
    name: str | None
    files: dict[str, Path]

    @classmethod
    def of(cls, folder: Path) -> Self:
        if not (folder / CARD_FILE).is_file():
            raise InputError(f"{folder} has no card ({CARD_FILE}), and nothing is published without one.")
        is_dataset = (folder / DATASET_FILE).is_file()
        files = {}
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and _belongs(name, is_dataset):
                check_inside(folder, path)
                if _is_text(path):
                    check_shareable(_read_text(path), path)
                files[name] = path
        if is_dataset:
            _check_shards(folder)
            return cls("dataset", None, files)
        config = ModelConfig.read(folder)
        read_weights(config, folder)
        return cls("model", config.name, files)

    @cached_property
    def sha256(self) -> str:
        """One hash of all the files' names and contents."""
        digest = hashlib.sha256()
        for name, path in self.files.items():
            with path.open("rb") as file:
                digest.update(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n".encode())
        return digest.hexdigest()


def free_tag(wanted: str | None, taken: Collection[str], address: str) -> str:
    """`wanted`, or else the first unused one of v1, v2, ... that counts all earlier versions."""
    if wanted in taken:
        raise tag_taken(f"{address}@{wanted}")
    return wanted or next(tag for n in itertools.count(len(taken) + 1) if (tag := f"v{n}") not in taken)


def tag_taken(version: str) -> InputError:
    return InputError(
        f"{version} already exists, and a published version is never overwritten. Use a new --tag."
    )


def _is_text(path: Path) -> bool:
    return path.suffix.lower() in _TEXT or path.name in _NOTICES


def _belongs(name: str, is_dataset: bool) -> bool:
    """Checkpoints, pickles, code, hidden files and unfinished writes stay behind."""
    path = Path(name)
    if name == VERSION_FILE or any(part.startswith(".") for part in path.parts):
        return False
    data = path.name.isdecimal() if is_dataset else name in (CONFIG_FILE, WEIGHTS_FILE)
    return data or _is_text(path) or path.suffix.lower() in _PICTURES


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8; nothing was published.") from None


def _check_shards(folder: Path) -> None:
    from beamfactory.datasets.store import Store
    from beamfactory.storage import locate

    store = Store.open(locate(folder))
    for shard in store.recipe.shards_for(store.rows):
        store.read_shard(shard)
