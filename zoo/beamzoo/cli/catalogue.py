"""`beamzoo list`, `info` and `pull`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from beamzoo.cli.scans import SAMPLE_NAME, ScanCommand, describe_scan, open_scan
from beamzoo.cli.tables import print_facts, print_rows

if TYPE_CHECKING:
    from beamzoo.models import StoredModel

SCAN_SUFFIXES = (".mat", ".uff", ".h5", ".hdf5", ".npy", ".npz", ".yaml", ".yml")
_GAINS = {"CNR gain": "mean CNR (Luchies, dB)", "CR gain": "CR, no noise (dB)"}
_ABOUT_GAINS = (
    "Gains are over DAS, each on its own card's cysts and noise, so they do not rank the models.\n"
    "`beamzoo info NAME` has the figures, and the scans that a model accepts."
)


@click.command("list")
@click.option("--hub", metavar="ADDRESS", help="list a folder, hf://ORG or s3://BUCKET/PATH instead")
def list_(hub: str | None) -> None:
    """List the pretrained models and the classical beamformers."""
    from beamzoo.models import catalogue

    if models := catalogue(hub):
        print_rows([_row(model) for model in models])
        click.echo(f"\n{_ABOUT_GAINS}")
    else:
        click.echo(f"No pretrained models{f' at {hub}' if hub else ''}.")
    if hub is None:
        from beamzoo.classical import CLASSICAL

        click.echo(f"\nClassical, for any scan: {', '.join(CLASSICAL)}")


def _row(model: "StoredModel") -> dict[str, str]:
    """A score alone would mislead: a card's noise can put even DAS's CNR far below zero."""
    row, scores = model.summary(), model.config.scores
    del row["scores"]
    for column, heading in _GAINS.items():
        own, das = scores.get(heading), scores.get(f"DAS's {heading}")
        row[column] = "" if own is None or das is None else f"{own - das:+.1f} dB"
    return row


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
