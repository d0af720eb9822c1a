"""`beamfactory init`."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from beamfactory.cli.stages import require_factory_extra
from beamzoo.atomic import replacing
from beamzoo.cli.scans import SAMPLE_NAME, ScanCommand, open_scan
from beamzoo.errors import InputError, MissingParametersError

if TYPE_CHECKING:
    from beamzoo.channel_data import ChannelData

_QUESTIONS = {
    "width": "each element's width",
    "height": "the elements' height in elevation",
    "elevation_focus": "the depth of the lens's focus, or 'none'",
    "bandwidth": "the echoes' width at -6 dB",
}


@click.command("init", cls=ScanCommand)
@click.argument("file", default="study.yaml", type=click.Path(path_type=Path))
@click.option("--like", metavar="SCAN", help="A scan whose probe, pulse and transmits the study should have.")
@click.option("--width", help=_QUESTIONS["width"])
@click.option("--height", help=_QUESTIONS["height"])
@click.option("--elevation-focus", help=_QUESTIONS["elevation_focus"])
def init_command(file: Path, like: str | None, **options: str | None) -> None:
    """Write a commented study to FILE, by default study.yaml.

    On a terminal it asks for what the scan lacks. Elsewhere it needs the options, but assumes usual
    element sizes and bandwidth, and marks them in the study.
    """
    require_factory_extra()
    file = file.expanduser()
    _refuse_existing(file)
    from beamfactory.drafting.scanner import lacking
    from beamfactory.drafting.study import draft_study

    given = {name: value for name, value in options.items() if value is not None}
    sizes = {name: _size(name, given.pop(name)) for name in given.keys() & _QUESTIONS.keys() - {"bandwidth"}}
    scan = _open_asking(like or SAMPLE_NAME, given)
    likely = {name: value for name, value in lacking(scan.acquisition).items() if name not in sizes}
    asks = bool(like) and _on_terminal()
    for name, value in likely.items():
        sizes[name] = _ask(name, _QUESTIONS[name], _size, value) if asks else value
    assumed = likely if like and not asks else {}
    text, study = draft_study(scan, sizes, assumed)
    with replacing(file) as draft:
        draft.write_text(text, encoding="utf-8")
        _refuse_existing(file)  # Again, since the questions may have waited a long time.

    if assumed:
        values = ", ".join(f"{name} {value}" for name, value in assumed.items())
        click.echo(f"The scan lacks these, so they are assumed: {values}.")
    run = f"runs/{file.stem}"
    click.echo(f"Wrote {file}. Next:\n  {shlex.join(['beamfactory', 'run', str(file), '--out', run])}")
    if like:
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        image = ["beamzoo", "image", like, *flags, "-m", f"{run}/hub/{study.name}", "-o", "image.png"]
        click.echo(f"  {shlex.join(image)}")


def _refuse_existing(file: Path) -> None:
    if os.path.lexists(file):
        raise InputError(
            f"{file} already exists, and is left as it is. Name another: beamfactory init NEW.yaml"
        )


def _on_terminal() -> bool:
    return sys.stdin.isatty()


def _open_asking(file: str, given: dict[str, str]) -> "ChannelData":
    """Adds the answers to `given`."""
    from beamzoo.readers.parameters import ScanParameters

    def checked(name: str, text: str) -> str:
        # "tx_focus" may name an array in the file, which only the reader can tell.
        if not text[0].isalpha():
            ScanParameters.parse({name: text}, "That")
        return text

    while True:
        try:
            return open_scan(file, **given)
        except MissingParametersError as error:
            names = [name for name in error.names if name not in given]
            if not (names and _on_terminal()):
                raise
            click.echo(error)
            for name in names:
                given[name] = _ask(name, ScanParameters.model_fields[name].description, checked)


def _ask(
    name: str, question: str | None, parse: Callable[[str, str], Any], default: str | None = None
) -> Any:
    while True:
        try:
            return parse(name, click.prompt(f"{name} ({question})", default))
        except InputError as error:
            click.echo(error)


def _size(name: str, text: str) -> Any:
    from beamzoo import quantities

    if name == "elevation_focus" and text.strip().lower() == "none":
        return None
    kinds = {"width": quantities.element_size, "bandwidth": quantities.bandwidth}
    return kinds.get(name, quantities.length)(text, name)
