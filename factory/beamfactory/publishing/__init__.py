"""Publishing a model or a dataset as one whole, tagged version that is never overwritten."""

from typing import TYPE_CHECKING

from beamzoo.lazy import lazy_names

if TYPE_CHECKING:
    from beamfactory.publishing.command import publish_command as publish_command
    from beamfactory.publishing.targets import publish as publish

_HOMES = {"publish": "targets", "publish_command": "command"}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
