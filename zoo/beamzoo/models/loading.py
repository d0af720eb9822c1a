"""One entry point for every beamformer."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.classical import CLASSICAL
from beamzoo.devices import AUTO, choose_device
from beamzoo.image import Image
from beamzoo.models.neural import NeuralBeamformer
from beamzoo.models.search import Address, find_models
from beamzoo.models.stored import StoredModel


def load(name: Address, *, check: bool = True, device: object = AUTO, **options: Any) -> Beamformer:
    """A beamformer by name: das, gcf, mvdr, fdmas, family.tag, a family, a folder, hf://... or s3://...

    Stored models take an @revision. `options` go to the beamformer. `check=False` lets a model run outside
    the acquisitions and depths that it is valid for, and marks such images as unvalidated.
    `device` is cpu, cuda, cuda:N, or auto: a GPU where there is one.
    """
    choose_device(device)  # A bad one is refused before anything is fetched.
    if isinstance(name, str) and name.casefold() in CLASSICAL:
        return CLASSICAL[name.casefold()](device=device, **options)
    models = find_models(name)
    if len(models) > 1:
        return WholeFamily(models, check=check, device=device, **options)
    return _build(models[0], check=check, device=device, **options)


def _build(stored: StoredModel, **options: Any) -> NeuralBeamformer:
    folder = stored.fetch()
    from beamzoo.models.weights import build_model  # Only networks pay for importing torch.

    return build_model(stored.config, folder, **options)


class WholeFamily(Beamformer):
    """Images each scan with the first of a family's models that is valid for it."""

    def __init__(self, models: Sequence[StoredModel], **options: Any) -> None:
        self.name, self.device = models[0].config.family, choose_device(options.get("device", AUTO))
        self._members = [(each.config.valid_for, cache(partial(_build, each, **options))) for each in models]

    def choose(self, scan: ChannelData) -> NeuralBeamformer:
        """Where no model fits, the nearest one, which will explain why not."""
        acquisition = getattr(scan, "acquisition", None)
        _, build = min(
            self._members, key=lambda each: len(each[0].mismatches(acquisition)) if acquisition else 0
        )
        return build()

    def __call__(
        self, scan: ChannelData, x: Any = None, z: Any = None, *, check: bool | None = None
    ) -> Image:
        return self.choose(scan)(scan, x, z, check=check)

    def image_frame(self, scan: ChannelData, frame: int, x: Array, z: Array) -> Array:
        return self.choose(scan).image_frame(scan, frame, x, z)
