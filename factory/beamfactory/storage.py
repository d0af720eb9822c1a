"""Files in a folder or on S3, written whole or not at all, and named by what made them."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from upath import UPath

from beamzoo.errors import BeamzooError, InputError


def locate(where: str | os.PathLike[str] | UPath) -> UPath:
    """An absolute location, which means the same to every worker."""
    scheme, separator, rest = str(where).partition("://")
    if not separator:
        return UPath(where).expanduser().absolute()
    if scheme != "s3" or not rest.partition("/")[0]:
        raise InputError(f"{where} is neither a folder nor of the form s3://BUCKET/PATH.")
    # Other processes write there too, so a remembered listing would be out of date.
    return UPath(f"s3://{rest.rstrip('/')}/", use_listings_cache=False)


@contextmanager
def _naming(path: UPath) -> Iterator[None]:
    """Have every failure name the file."""
    try:
        yield
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    except Exception as error:
        if type(error).__module__.startswith("botocore"):
            raise BeamzooError(f"Could not reach {path}: {error}.") from None
        raise


def write_whole(path: UPath, content: bytes) -> None:
    """Replace `path` in one step, so that a kill, a power cut or a full disk leaves the old content."""
    with _naming(path):
        if path.protocol:
            path.fs.pipe_file(path.path, content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def read_whole(path: UPath) -> bytes | None:
    try:
        with _naming(path):
            return path.fs.cat_file(path.path)  # type: ignore[no-any-return]
    except FileNotFoundError:
        return None


def require_bucket(path: UPath) -> None:
    """Some servers would create a misspelt bucket at the first write."""
    if path.protocol:
        bucket, _, prefix = path.path.partition("/")
        with _naming(path):
            path.fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, MaxKeys=1)


def files_under(folder: UPath) -> set[str]:
    """The relative paths of the files that hold anything."""
    with _naming(folder):
        found = folder.fs.find(folder.path, detail=True)
    return {name.removeprefix(f"{folder.path.rstrip('/')}/") for name, file in found.items() if file["size"]}


def write_json(path: UPath, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1).encode())


def read_json(path: UPath) -> Any:
    """The stored value, or None where there is none or it is damaged: that work is then redone."""
    content = read_whole(path)
    try:
        return json.loads(content or b"")
    except ValueError:
        return None


def fingerprint(*values: Any) -> str:
    """A short name that changes whenever any of the JSON `values` does.

    Stored work is found by such names, so a new setting must stay out of them while it has its default:
    see docs/storage.md.
    """
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
