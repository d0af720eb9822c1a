"""A version in a folder or on S3 appears in one step: a rename, or a write that fails if its key exists."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from beamfactory.publishing.release import DATASET_FILE, Release, free_tag, tag_taken
from beamzoo.atomic import replacing
from beamzoo.errors import BeamzooError, InputError
from beamzoo.models import s3
from beamzoo.models.config import CONFIG_FILE
from beamzoo.models.repository import VERSION_FILE, Version, versions

PARALLEL_UPLOADS = 8


def publish(release: Release, to: str, tag: str | None) -> str:
    """A model goes to `to`/NAME, unless `to` ends in its name already."""
    if to.startswith(s3.SCHEME):
        with s3.connect(to) as (fs, key):
            return _publish(fs, key, to, release, tag, partial(_upload, fs))
    root = Path(to).expanduser().absolute()
    return _publish(LocalFileSystem(), root.as_posix(), str(root), release, tag, _copy)


def _publish(
    fs: Any,
    root: str,
    address: str,
    release: Release,
    tag: str | None,
    write: Callable[[Release, str, Version], None],
) -> str:
    if release.name and PurePosixPath(root).name != release.name:
        if versions(fs, root):
            raise InputError(f"{address} holds versions of something other than {release.name}.")
        _refuse_plain_folder(fs, root, address)
        root, address = f"{root}/{release.name}", f"{address}/{release.name}"
    _refuse_plain_folder(fs, root, address)
    earlier = versions(fs, root)
    if earlier and earlier[-1].kind != release.kind:
        raise InputError(f"{address} holds a {earlier[-1].kind}, not a {release.kind}.")
    if earlier and tag is None and earlier[-1].content_sha256 == release.sha256:
        return f"{address}@{earlier[-1].tag}"
    version = Version(
        kind=release.kind,
        tag=free_tag(tag, [each.tag for each in earlier], address),
        number=earlier[-1].number + 1 if earlier else 1,
        content_sha256=release.sha256,
    )
    try:
        write(release, f"{root}/{version.tag}", version)
    except (OSError, BeamzooError):  # Servers word a lost race in different ways.
        if fs.isfile(f"{root}/{version.tag}/{VERSION_FILE}"):
            raise tag_taken(f"{address}@{version.tag}") from None
        raise
    return f"{address}@{version.tag}"


def _refuse_plain_folder(fs: Any, root: str, address: str) -> None:
    if any(fs.isfile(f"{root}/{name}") for name in (CONFIG_FILE, DATASET_FILE)):
        raise InputError(f"{address} holds an unversioned model or dataset, which is never overwritten.")


def _copy(release: Release, target: str, version: Version) -> None:
    with replacing(target) as draft:
        for name, path in release.files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, draft / name)
        (draft / VERSION_FILE).write_text(version.model_dump_json(indent=2))


def _upload(fs: Any, release: Release, target: str, version: Version) -> None:
    """The files go in a folder named by their content, so rival publishers never touch each other's."""
    version = version.model_copy(update={"folder": release.sha256[:16]})
    keys = [f"{target}/{version.folder}/{name}" for name in release.files]
    fs.put([str(path) for path in release.files.values()], keys, batch_size=PARALLEL_UPLOADS)
    fs.pipe_file(f"{target}/{VERSION_FILE}", version.model_dump_json(indent=2).encode(), mode="create")
