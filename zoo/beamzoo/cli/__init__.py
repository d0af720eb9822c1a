"""The `beamzoo` command. Each subcommand imports what it needs when it runs, so that help is quick."""

import atexit
import gc

import click

from beamzoo.cli import catalogue, imaging
from beamzoo.cli.errors import PlainErrorGroup


@click.group(cls=PlainErrorGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="beamzoo")
def main() -> None:
    """Image ultrasound channel data with classical and pretrained beamformers.

    Try: beamzoo image sample -m das -o sample.png
    """
    # Numba and Matplotlib load very many lasting objects. Searching them for garbage, while they load and
    # again on exit, took a quarter of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


for command in (
    catalogue.list_,
    catalogue.info,
    catalogue.pull,
    imaging.image,
    imaging.compare,
    imaging.convert,
):
    main.add_command(command)
