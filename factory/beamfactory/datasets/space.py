"""Refusing a simulation that the disk cannot hold."""

import shutil

from rich.filesize import decimal
from upath import UPath

from beamfactory.progress import console
from beamzoo.errors import BeamzooError


def check_space(folder: UPath, needed: int) -> None:
    console.print(f"The simulation will write {decimal(needed)}.")
    if not folder.protocol and needed > (free := shutil.disk_usage(str(folder)).free):
        raise BeamzooError(
            f"Not enough disk space in {folder}: {decimal(needed)} needed, {decimal(free)} free."
        )
