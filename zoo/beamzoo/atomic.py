"""Writing files so that a failure leaves what was there before."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beamzoo.errors import BeamzooError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft path of the same name, which takes the place of `path` once the block has finished.

    The draft may be a file or a folder. A folder never replaces one that holds anything.
    """
    target = Path(path).expanduser().resolve()
    try:
        # A rename would go straight past a read-only flag, and would remove a device or a pipe.
        if target.exists() and not ((target.is_file() or target.is_dir()) and os.access(target, os.W_OK)):
            raise PermissionError("it is read-only, or not an ordinary file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise BeamzooError(f"Could not write {path}: {error.strerror or error}.") from error
