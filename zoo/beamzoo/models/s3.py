"""Models on S3. What has been fetched is mirrored in the cache, and used when the server is out of reach."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from huggingface_hub import constants

from beamzoo.atomic import replacing
from beamzoo.errors import BeamzooError, InputError
from beamzoo.models import repository
from beamzoo.models.config import CONFIG_FILE, WEIGHTS_FILE, ModelConfig, check_size
from beamzoo.models.stored import NotFoundError, StoredModel, UnreachableError, log

SCHEME = "s3://"
_PATIENCE = {"connect_timeout": 5, "retries": {"total_max_attempts": 2, "mode": "standard"}}


@lru_cache(maxsize=1)
def _file_system(_aws_variables: frozenset[tuple[str, str]]) -> Any:
    """A client is slow to make, so it is kept until the variables that it read change."""
    from s3fs import S3FileSystem

    return S3FileSystem(use_listings_cache=False, skip_instance_cache=True, config_kwargs=_PATIENCE)


@contextmanager
def connect(address: str) -> Iterator[tuple[Any, str]]:
    """The file system, set up by the standard AWS variables and files, and `address` as a path on it."""
    try:
        from botocore.exceptions import BotoCoreError, ClientError

        fs = _file_system(frozenset(item for item in os.environ.items() if item[0].startswith("AWS_")))
    except ImportError:
        raise BeamzooError(f"{address} needs S3 support: pip install 'beamzoo[s3]'") from None
    if constants.HF_HUB_OFFLINE:
        raise UnreachableError(f"Could not reach {address}: HF_HUB_OFFLINE is set.")
    try:
        yield fs, _key(address)
    except FileNotFoundError as error:
        raise NotFoundError(f"{address} does not exist: {error}.") from None
    except (BotoCoreError, ClientError, OSError) as error:
        raise UnreachableError(f"Could not reach {address}: {str(error).rstrip('.')}.") from None


def find(address: str, revision: str | None) -> StoredModel:
    try:
        return _find_on_server(address, revision)
    except UnreachableError as error:
        try:
            cached = repository.find_in_folder(_mirror(address), revision)
        except InputError:
            raise error from None
        if not (cached.folder / WEIGHTS_FILE).exists():
            raise
        log.warning("%s Using the cached copy.", error)
        return replace(cached, address=address)


def names(hub: str) -> list[str]:
    try:
        with connect(hub) as (fs, key):
            return repository.model_names(fs, key)
    except UnreachableError:
        if cached := repository.names_in_folder(_mirror(hub)):
            return cached
        raise


def _find_on_server(address: str, revision: str | None) -> StoredModel:
    with connect(address) as (fs, key):
        within, version = repository.locate(fs, key, revision, address)
        remote = f"{address}/{within}".rstrip("/")
        content = _read(fs, remote, CONFIG_FILE)
    config, folder = ModelConfig.from_json(content, address), _mirror(remote)
    files = {folder / CONFIG_FILE: content}
    if version:
        record = (folder.parent if version.folder else folder) / repository.VERSION_FILE
        files[record] = version.model_dump_json().encode()
    return StoredModel(
        config, address, folder, version.tag if version else None, partial(_download, remote, files)
    )


def _download(remote: str, small_files: dict[Path, bytes], again: bool) -> None:
    """The config and the version record go last, so that the mirror shows only what can be loaded."""
    weights = _mirror(remote) / WEIGHTS_FILE
    files = {path: new for path, new in small_files.items() if not path.is_file() or path.read_bytes() != new}
    if again or files or not weights.exists():
        with connect(remote) as (fs, _):
            files = {weights: _read(fs, remote, WEIGHTS_FILE)} | files
    for path, content in files.items():
        with replacing(path) as draft:
            draft.write_bytes(content)


def _read(fs: Any, remote: str, name: str) -> bytes:
    check_size(name, fs.size(f"{remote}/{name}"), remote)
    content: bytes = fs.cat_file(f"{remote}/{name}")
    return content


def _key(address: str) -> str:
    key = address.removeprefix(SCHEME).rstrip("/")
    if {"", ".", ".."} & set(key.split("/")):
        raise InputError(f"{address} is not of the form s3://BUCKET/PATH.")
    return key


def _mirror(address: str) -> Path:
    server = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL") or "aws"
    parts = (quote(part, safe="") for part in (server, *_key(address).split("/")))
    return Path(constants.HF_ASSETS_CACHE, "beamzoo", "s3", *parts)
