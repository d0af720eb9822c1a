"""From the addresses that a user gives to the code that serves them."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beamfactory.publishing import to_huggingface, to_storage
from beamfactory.publishing.release import DATASET_FILE, Release
from beamzoo.errors import InputError
from beamzoo.models import find_model, huggingface, repository, s3
from beamzoo.models.search import split_revision


def publish(
    folder: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    tag: str | None = None,
    public: bool = False,
) -> str:
    """Publish the model or dataset in `folder` (local or on S3), and return the version's address.

    `to` is hf://org/name, hf://org, s3://bucket/path or a folder, and may end in @tag. With no tag the
    version is the next of v1, v2, ...; a new Hugging Face repository is private unless `public`.
    """
    target, revision = split_revision(str(to).rstrip("/"))
    if tag and revision and tag != revision:
        raise InputError(f"Two tags were given: {revision!r} in the address, and {tag!r}.")
    tag = tag or revision
    if tag and not re.fullmatch(repository.TAG_PATTERN, tag):
        raise InputError(f"The tag {tag!r} must be up to 64 letters, digits, dots, dashes or underscores.")
    on_hub = target.startswith(huggingface.SCHEME)
    if not target or (re.match(r"\w{2,}:/", target) and not on_hub and not target.startswith(s3.SCHEME)):
        raise InputError(f"Cannot publish to '{to}': give hf://ORG/NAME, s3://BUCKET/PATH or a folder.")
    if public and not on_hub:
        raise InputError("--public applies only to hf://. A folder or a bucket keeps its own permissions.")
    with _local_copy(str(folder)) as source:
        if "://" not in target and Path(target).expanduser().resolve().is_relative_to(source.resolve()):
            raise InputError(f"{target} lies inside {folder}. Publish to another place.")
        release = Release.of(source)
        if on_hub:
            return to_huggingface.publish(release, target, tag, public)
        return to_storage.publish(release, target, tag)


@contextmanager
def _local_copy(source: str) -> Iterator[Path]:
    if source.startswith(s3.SCHEME):
        address, revision = split_revision(source)
        with tempfile.TemporaryDirectory() as copy:
            with s3.connect(address) as (fs, key):
                if not fs.isfile(f"{key}/{DATASET_FILE}"):
                    key = f"{key}/{repository.locate(fs, key, revision, address)[0]}".rstrip("/")
                fs.get(f"{key}/", copy, recursive=True, batch_size=to_storage.PARALLEL_UPLOADS)
            yield Path(copy)
    elif (Path(source).expanduser() / DATASET_FILE).is_file():
        yield Path(source).expanduser()
    elif (model := find_model(source)).download is None:
        yield model.folder
    else:
        raise InputError(f"{model.address} is on a hub already. Publish the folder that it was made in.")
