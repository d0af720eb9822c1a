"""`beamfactory export`."""

from pathlib import Path

import click

import beamfactory
import beamzoo
from beamfactory.cli.stages import require_factory_extra
from beamzoo.errors import InputError


@click.command("export")
@click.argument("dataset")
@click.argument("index", type=int)
@click.option("-o", "--out", required=True, metavar="FILE.uff", help="The file to write.")
@click.option("--split", default="train", show_default=True, help="Which store, if DATASET holds several.")
@click.option("--clean", is_flag=True, help="The scan without noise, clutter or aberration.")
def export_command(dataset: str, index: int, out: str, split: str, clean: bool) -> None:
    """Write scan number INDEX (from 0) of a simulated DATASET as UFF."""
    require_factory_extra()
    if Path(out).suffix.lower() != ".uff":
        raise InputError(f"--out must end in .uff, which {out} does not.")
    beamzoo.write_uff(beamfactory.ScanDataset(dataset, split).scan(index, clean), out)
    click.echo(out)
