"""Ultrasound beamformers, classical and pretrained, loaded by name."""

from typing import TYPE_CHECKING

from beamzoo.lazy import lazy_names

if TYPE_CHECKING:
    from beamzoo.acquisition import Acquisition as Acquisition
    from beamzoo.beamformer import Beamformer as Beamformer
    from beamzoo.channel_data import ChannelData as ChannelData
    from beamzoo.errors import BeamzooError as BeamzooError
    from beamzoo.focusing import focus as focus
    from beamzoo.image import Image as Image
    from beamzoo.models.loading import load as load
    from beamzoo.models.search import list_models as list_models
    from beamzoo.models.search import pull as pull
    from beamzoo.probes import Probe as Probe
    from beamzoo.readers.reading import read as read
    from beamzoo.readers.reading import sample as sample
    from beamzoo.readers.uff_writer import write_uff as write_uff
    from beamzoo.transmit import Transmit as Transmit

# Names are imported on first use, so that `beamzoo --help` pays for neither Numba nor torch.
_HOMES = {
    "Acquisition": "acquisition",
    "Beamformer": "beamformer",
    "BeamzooError": "errors",
    "ChannelData": "channel_data",
    "Image": "image",
    "Probe": "probes",
    "Transmit": "transmit",
    "focus": "focusing",
    "list_models": "models.search",
    "load": "models.loading",
    "pull": "models.search",
    "read": "readers.reading",
    "sample": "readers.reading",
    "write_uff": "readers.uff_writer",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
