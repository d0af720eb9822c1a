"""`beamzoo list`, `info` and `pull`."""

from pathlib import Path
from typing import Any

import click

from beamzoo.cli.scans import SAMPLE_NAME, ScanCommand, describe_scan, open_scan
from beamzoo.cli.tables import print_facts, print_rows

SCAN_SUFFIXES = (".mat", ".uff", ".h5", ".hdf5", ".npy", ".npz", ".yaml", ".yml")


@click.command("list")
@click.option("--hub", metavar="ADDRESS", help="list a folder, hf://ORG or s3://BUCKET/PATH instead")
def list_(hub: str | None) -> None:
    """List the pretrained models and the classical beamformers."""
    from beamzoo.models import catalogue

    if models := catalogue(hub):
        print_rows([model.summary() for model in models])
    else:
        click.echo(f"No pretrained models{f' at {hub}' if hub else ''}.")
    if hub is None:
        from beamzoo.classical import CLASSICAL

        click.echo(f"\nClassical, for any scan: {', '.join(CLASSICAL)}")


@click.command(cls=ScanCommand)
@click.argument("name", metavar="FILE|NAME")
def info(name: str, **scan_options: Any) -> None:
    """Describe a scan and the models that fit it, or a model."""
    if name == SAMPLE_NAME or Path(name).is_file() or name.lower().endswith(SCAN_SUFFIXES):
        from beamzoo.models import models_for

        scan = open_scan(name, **scan_options)
        fitting = ", ".join(models_for(scan.acquisition)) or "none; the classical beamformers fit any scan"
        print_facts(describe_scan(scan) | {"models that fit": fitting})
        return

    from beamzoo.classical import CLASSICAL
    from beamzoo.models.search import find_models

    if kind := CLASSICAL.get(name.casefold()):
        defaults = {f"option {key}": str(value) for key, value in kind().options}
        print_facts({"name": kind.name, "method": (kind.__doc__ or "").splitlines()[0]} | defaults)
        return
    for index, model in enumerate(find_models(name)):
        click.echo(nl=index > 0)
        print_facts(model.details())


@click.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def pull(names: tuple[str, ...]) -> None:
    """Fetch and check models, so that they load offline, and print their folders."""
    from beamzoo.models.search import find_models

    for name in names:
        for model in find_models(name):
            click.echo(model.fetch())
