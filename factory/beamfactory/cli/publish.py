"""`beamfactory publish`."""

import click


@click.command("publish")
@click.argument("folder")
@click.option(
    "--to", required=True, metavar="WHERE", help="hf://ORG/NAME, hf://ORG, s3://BUCKET/PATH or a folder."
)
@click.option("--tag", help="The version's name.  [default: the next of v1, v2, ...]")
@click.option("--public", is_flag=True, help="Make a new Hugging Face repository public, not private.")
def publish_command(folder: str, to: str, tag: str | None, public: bool) -> None:
    """Publish a model or a dataset FOLDER as a new version, and print its address."""
    from beamfactory.publishing.targets import publish

    click.echo(publish(folder, to, tag=tag, public=public))
