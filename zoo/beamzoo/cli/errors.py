"""Commands that fail with one clear message and no traceback."""

from typing import Any

import click

from beamzoo.errors import BeamzooError

INTERRUPTED = 130  # What shells report after SIGINT.


class PlainErrorGroup(click.Group):
    """A command group, `@click.group(cls=PlainErrorGroup)`, that reports what the user can put right."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BeamzooError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # Click ends quietly when the reader of a pipe has left.
        except OSError as error:
            cause = error.strerror or str(error)
            raise click.ClickException(f"{error.filename}: {cause}" if error.filename else cause) from None
        except MemoryError as error:
            raise click.ClickException(f"Out of memory. {error}") from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
