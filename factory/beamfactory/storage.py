"""Files in a folder or on S3, written whole or not at all, and named by what made them."""

import hashlib
import json
import os
import uuid
from typing import Any

from upath import UPath


def locate(where: str | os.PathLike[str] | UPath) -> UPath:
    """An absolute location, which means the same to every worker."""
    path = UPath(where)
    return path if path.protocol else path.expanduser().absolute()


def write_whole(path: UPath, content: bytes) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old content."""
    if path.protocol:
        path.write_bytes(content)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: UPath, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1).encode())


def read_json(path: UPath) -> Any:
    """The stored value, or None where there is none or a power cut has torn it: that work is then redone."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def fingerprint(*values: Any) -> str:
    """A short name that changes whenever any of the JSON `values` does."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]
