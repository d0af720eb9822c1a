"""Ultrasound beamformers, classical and pretrained, loaded by name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beamzoo.acquisition import Acquisition as Acquisition
    from beamzoo.channel_data import ChannelData as ChannelData
    from beamzoo.errors import BeamzooError as BeamzooError
    from beamzoo.focusing import focus as focus
    from beamzoo.probes import Probe as Probe
    from beamzoo.readers.reading import read as read
    from beamzoo.readers.reading import sample as sample
    from beamzoo.readers.uff_writer import write_uff as write_uff
    from beamzoo.transmit import Transmit as Transmit

# Names are imported on first use, so that `beamzoo --help` pays for neither Numba nor torch.
_HOMES = {
    "Acquisition": "acquisition",
    "BeamzooError": "errors",
    "ChannelData": "channel_data",
    "Probe": "probes",
    "Transmit": "transmit",
    "focus": "focusing",
    "read": "readers.reading",
    "sample": "readers.reading",
    "write_uff": "readers.uff_writer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'beamzoo' has no attribute {name!r}")
    return getattr(import_module(f"beamzoo.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
