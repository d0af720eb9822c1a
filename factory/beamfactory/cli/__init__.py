"""The `beamfactory` command. Its modules import nothing heavy until a subcommand runs."""

import click

from beamfactory.cli import cluster, stages
from beamfactory.cli.export import export_command
from beamfactory.cli.init import init_command
from beamfactory.cli.publish import publish_command
from beamfactory.cli.score import leaderboard, score
from beamzoo.cli.errors import PlainErrorGroup


@click.group(
    cls=PlainErrorGroup,
    commands=[
        *stages.COMMANDS,
        *cluster.COMMANDS,
        score,
        leaderboard,
        export_command,
        init_command,
        publish_command,
    ],
)
@click.version_option(package_name="beamzoo")
def main() -> None:
    """Simulate ultrasound datasets, train beamformers on them, and publish the best."""
