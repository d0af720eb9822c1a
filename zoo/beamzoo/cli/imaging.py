"""`beamzoo image`, `compare` and `convert`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from beamzoo.cli.scans import ScanCommand, open_scan
from beamzoo.errors import InputError

_OUTPUT = click.Path(dir_okay=False, path_type=Path)
_MODEL_HELP = "a name, folder or address, then any options: 'das f_number=1 apodization=hann'"
_GRID = "START:STOP[:STEP]"
_SHARED = [
    click.argument("file"),
    click.option(
        "-o", "--output", "outputs", type=_OUTPUT, multiple=True, help="a file to write; may be repeated"
    ),
    click.option("-x", metavar=_GRID, help="the grid across, in mm  [default: all that the scan saw]"),
    click.option("-z", metavar=_GRID, help="the grid in depth, in mm"),
    click.option(
        "--dynamic-range", type=click.FloatRange(1, 300), default=60, metavar="DB", show_default=True
    ),
    click.option("--force", is_flag=True, help="run a model on a scan that it was not validated on"),
    click.option(
        "--device", default="auto", metavar="NAME", help="cpu, cuda, cuda:N, or auto (default): a GPU if any"
    ),
    click.option(
        "--lesion",
        "lesions",
        metavar="REGION",
        multiple=True,
        help="measure contrast in 'disc X,Z,R', 'ring X,Z,INNER,OUTER' or 'box X0,X1,Z0,Z1', in mm",
    ),
    click.option("--background", "backgrounds", metavar="REGION", multiple=True, help="against this region"),
    click.option(
        "--point", "points", metavar="X,Z", multiple=True, help="measure the point target near here, in mm"
    ),
    click.option(
        "--cnr", default="luchies", metavar="NAME", help="CNR by luchies (default), picmus or cubdl"
    ),
]


def _shared_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED):
        function = option(function)
    return function


@click.command(cls=ScanCommand)
@click.option("-m", "--model", "models", multiple=True, default=["das"], show_default=True, help=_MODEL_HELP)
@_shared_options
def image(models: tuple[str, ...], **options: Any) -> None:
    """Beamform a scan.

    The suffix of -o chooses a picture (.png, .pdf, ...; .png and .gif animate several frames), the arrays
    (.npz, .mat) or the table of metrics (.csv). FILE may be `sample`.
    """
    if len(models) > 1:
        raise click.UsageError("`image` takes one -m; `beamzoo compare` takes several.")
    _run(models, **options)


@click.command(cls=ScanCommand)
@click.option(
    "-m", "--model", "models", multiple=True, required=True, help=f"one for each panel: {_MODEL_HELP}"
)
@_shared_options
def compare(**options: Any) -> None:
    """Draw several beamformers side by side, with their metrics.

    The suffix of -o chooses a picture or the table of metrics (.csv). FILE may be `sample`.
    """
    _run(**options)


def _run(
    models: tuple[str, ...],
    outputs: tuple[Path, ...],
    x: str | None,
    z: str | None,
    dynamic_range: float,
    force: bool,
    device: str,
    lesions: tuple[str, ...],
    backgrounds: tuple[str, ...],
    points: tuple[str, ...],
    cnr: str,
    **scan_options: Any,
) -> None:
    from beamzoo.cli import rendering
    from beamzoo.cli.measurements import Measurements

    measurements = Measurements(lesions, backgrounds, points, cnr)
    scan = open_scan(**scan_options)
    rendering.check_outputs(outputs, scan, len(models), has_metrics=bool(lesions or points))
    images = rendering.make_images(
        scan, [rendering.load_with_options(m, force, device) for m in models], x, z
    )
    rendering.report(images, outputs, measurements, dynamic_range)


@click.command(cls=ScanCommand)
@click.argument("file")
@click.option("-o", "--output", type=_OUTPUT, required=True, help="the .uff file to write")
def convert(output: Path, **scan_options: Any) -> None:
    """Save a scan, with all its parameters, as UFF."""
    from beamzoo.cli.rendering import check_is_not_the_scan
    from beamzoo.readers.uff_writer import write_uff

    if output.suffix.lower() != ".uff":
        raise InputError(f"{output} must end in .uff.")
    scan = open_scan(**scan_options)
    check_is_not_the_scan(output, scan)
    write_uff(scan, output)
    click.echo(f"Wrote {output}", err=True)
