"""One subcommand for each stage of a study."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

import beamfactory
from beamfactory.devices import DEVICES
from beamzoo.cli.tables import print_rows
from beamzoo.devices import AUTO
from beamzoo.errors import BeamzooError

if TYPE_CHECKING:
    from beamfactory import DatasetStudy, Study
    from beamfactory.outcome import Outcome

STAGES = {
    "run": "Take STUDY through every stage, to DIR/report.html and a model in DIR/hub.",
    "simulate": "Write STUDY's datasets.",
    "train": "Train every point of STUDY's grid.",
    "select": "Choose the winner by CNR; write DIR/results.csv and the model in DIR/hub.",
    "report": "Run the scaling study, if there is one, and write DIR/report.html.",
}
_EPILOG = (
    "STUDY is a YAML file or a shipped study's name. Only missing work is done, that of earlier stages too."
)

address_option = click.option(
    "--address", metavar="HOST:PORT", help="Join this Ray cluster; 'auto' on one of its nodes."
)
device_option = click.option(
    "--device",
    type=click.Choice(DEVICES, case_sensitive=False),
    default=AUTO,
    show_default=True,
    help="cpu uses no GPU; cuda insists on GPUs; auto uses any that there are.",
)


def study_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.argument("study"),
        click.option("--out", required=True, metavar="DIR", help="A folder or an s3:// address."),
        click.option(
            "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="As training.max_epochs=10."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def require_factory_extra() -> None:
    if missing := [name for name in ("ray", "zarr") if find_spec(name) is None]:
        raise BeamzooError(f"This needs {' and '.join(missing)}: install beamzoo with its [factory] extra.")


def load_for(stage: str, study: str, overrides: tuple[str, ...]) -> "Study | DatasetStudy":
    return (beamfactory.load_any_study if stage == "simulate" else beamfactory.load_study)(study, overrides)


def _stage_command(name: str, summary: str) -> click.Command:
    @click.command(name, help=summary, short_help=summary, epilog=_EPILOG)
    @study_options
    @address_option
    @device_option
    def command(study: str, out: str, overrides: tuple[str, ...], address: str | None, device: str) -> None:
        require_factory_extra()
        outcome = getattr(beamfactory, name)(load_for(name, study, overrides), out, address, device)
        if outcome is not None:
            _print_outcome(outcome, "results.csv" if name == "select" else "report.html")

    return command


def _print_outcome(outcome: "Outcome", result: str) -> None:
    from beamfactory.reporting.tables import headline_table

    if outcome.warning:
        click.secho(outcome.warning, fg="red", bold=True)
    rows = headline_table(outcome).map("{:.2f}".format)
    print_rows(rows.reset_index(names="on unseen cysts").to_dict("records"))
    click.echo(
        f"Results: {outcome.run.path / result}\nModel: {outcome.run.path / 'hub' / outcome.study.name}"
    )


COMMANDS = [_stage_command(name, summary) for name, summary in STAGES.items()]
