"""The scorecard of any beamformer, and the leaderboard of them all."""

from pathlib import Path

import click

from beamfactory.cli.stages import device_option, require_factory_extra
from beamfactory.devices import working_on
from beamzoo.cli.tables import print_rows

_scans_option = click.option(
    "--scans",
    metavar="DIR",
    default="runs/scorecard",
    show_default=True,
    help="Where the simulated scans are kept for the next time.",
)


@click.command(short_help="Measure whether a beamformer improves images, and whether it invents.")
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@click.option(
    "--on",
    metavar="BENCH",
    help="plane, compounded, focused, convex, phased, or a study. By default, the first model's own scanner.",
)
@click.option("--force", is_flag=True, help="Score models on a bench that they are not valid for.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="A CSV of all figures.")
@_scans_option
@device_option
def score(
    models: tuple[str, ...], on: str | None, force: bool, output: Path | None, scans: str, device: str
) -> None:
    """Print the scorecard of each MODEL beside DAS's: a name, a folder, an address, or "gcf m0=1"."""
    require_factory_extra()
    from beamfactory.reporting.tables import csv_bytes
    from beamfactory.reporting.templating import number
    from beamfactory.scoring.scorecard import figures, sitting
    from beamzoo.atomic import replacing

    with working_on(device):
        bench, tables = sitting.score_models(models, on, scans, force)
    click.echo(f"{bench.describe()}\n")
    for corner, table in figures.printed_tables(tables).items():
        print_rows(table.map(number).reset_index(names=corner).to_dict("records"))
        click.echo()
    print_rows([{"beamformer": label, "checks": text} for label, text in figures.verdicts(tables).items()])
    if output:
        with replacing(output) as draft:
            draft.write_bytes(csv_bytes(figures.long_table(tables)))


@click.command(short_help="Rank every beamformer on the scorecard.")
@click.option(
    "--update",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Markdown file that ends with the heading '## Leaderboard' or an earlier leaderboard.",
)
@_scans_option
@device_option
def leaderboard(update: Path | None, scans: str, device: str) -> None:
    """Print, as Markdown, the classical beamformers and all listed models on each bench that they fit."""
    require_factory_extra()
    from beamfactory.reporting.leaderboard import HEADING, leaderboard_page
    from beamzoo.atomic import replacing

    with working_on(device):
        page = leaderboard_page(scans)
    if update is None:
        click.echo(page, nl=False)
        return
    before = update.read_text(encoding="utf-8").partition(HEADING)[0].rstrip()
    with replacing(update) as draft:
        draft.write_text(f"{before}\n\n{page}", encoding="utf-8")
