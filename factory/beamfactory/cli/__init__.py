"""The `beamfactory` command. Its modules import nothing heavy until a subcommand runs."""

import click

from beamfactory.cli import stages
from beamfactory.publishing import publish_command
from beamzoo.cli.errors import PlainErrorGroup


@click.group(cls=PlainErrorGroup, commands=[*stages.COMMANDS, publish_command])
@click.version_option(package_name="beamzoo")
def main() -> None:
    """Simulate ultrasound datasets, train beamformers on them, and publish the best."""
