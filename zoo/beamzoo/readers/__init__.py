"""From a scanner's file to `ChannelData`, and back out to UFF."""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.readers import verasonics
from beamzoo.readers.containers import open_tree
from beamzoo.readers.overrides import override
from beamzoo.readers.parameters import ScanParameters


def read(path: str | os.PathLike[str], **parameters: Any) -> ChannelData:
    """Open a scan."""
    root = open_tree(Path(path))
    given = ScanParameters.parse(parameters, "read")
    return override(verasonics.read(root, given), given)
