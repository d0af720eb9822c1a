"""The seam at which a model family plugs in, and the refusal that guards every family."""

import shlex
from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.devices import AUTO, CPU, choose_device
from beamzoo.echo_beamformer import EchoBeamformer
from beamzoo.errors import InputError, MismatchError
from beamzoo.focusing.grids import checked_grid
from beamzoo.image import Image
from beamzoo.models.config import ModelConfig
from beamzoo.models.search import models_for
from beamzoo.models.validity import AcquisitionRange
from beamzoo.settings import Settings

if TYPE_CHECKING:
    import torch

_FORCE = "check=False (--force) runs it anyway and marks the image as unvalidated."


class NeuralBeamformer(Beamformer):
    """A family names its `Architecture`, builds its network from one, and implements `image_frame`.

    An `Architecture` comes from a stranger's config.json, so each of its fields needs an upper bound.
    `Options` are the keywords that `beamzoo.load` accepts for the family.
    A family that is also an `EchoBeamformer` runs on any device; the others keep to the CPU.
    """

    family: ClassVar[str]
    Architecture: ClassVar[type[Settings]]
    Options: ClassVar[type[Settings]] = Settings

    def __init__(
        self,
        architecture: Any,
        network: "torch.nn.Module",
        valid_for: AcquisitionRange | None = None,
        name: str | None = None,
        *,
        check: bool = True,
        device: object = AUTO,
        **options: Any,
    ) -> None:
        self.architecture: Any = architecture
        self.valid_for = valid_for or AcquisitionRange()
        self.name = name or f"{self.family}.candidate"
        self.check = check
        self.options: Any = self.Options.parse(options, self.name)
        self.config: ModelConfig | None = None
        if isinstance(self, EchoBeamformer):
            self.device = choose_device(device)
        elif str(device).strip().lower() != AUTO and choose_device(device) != CPU:
            raise InputError(f"{self.name} runs only on the CPU, not on device={device}.")
        self.network: Any = network.to(self.device)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @classmethod
    @abstractmethod
    def build_network(cls, architecture: Any) -> "torch.nn.Module":
        """A network with fresh weights. It must also build on the meta device, where shapes are checked."""

    def __call__(
        self, scan: ChannelData, x: Any = None, z: Any = None, *, check: bool | None = None
    ) -> Image:
        """Refuses a scan or a `z` outside `valid_for`. With no `z`, images only the valid depths."""
        if not isinstance(scan, ChannelData):
            return super().__call__(scan, x, z)
        check = self.check if check is None else check
        acquisition = scan.acquisition
        mismatches = self.valid_for.mismatches(acquisition)
        if mismatches and check:
            raise MismatchError(self._refusal(mismatches, scan))

        shallowest, deepest = self.valid_for.depths or (-np.inf, np.inf)
        slack = 0.0 if z is None else acquisition.wavelength  # For grids that were rounded.
        x, depths = checked_grid(scan, x, z)
        holds = (shallowest - slack <= depths) & (depths <= deepest + slack)
        if z is None and holds.any():
            depths = depths[holds]
        elif not holds.all():
            # Leaving those rows black would pass for an anechoic region.
            mismatches.append("depth")
            if check:
                raise MismatchError(
                    f"{self.name} holds from {self.valid_for.describe()['depth']} deep, but "
                    f"{'the scan' if z is None else 'z'} runs from {1e3 * depths.min():.4g} to "
                    f"{1e3 * depths.max():.4g} mm. Keep z within those depths, or leave it out; {_FORCE}"
                )

        image = super().__call__(scan, x, depths)
        if not mismatches and acquisition.probe.kind != "linear":
            _end_sector(image, acquisition.probe.radius or 0.0, deepest + acquisition.wavelength)
        return replace(image, validated=not mismatches)

    def _refusal(self, mismatches: list[str], scan: ChannelData) -> str:
        fitting = [name for name in models_for(scan.acquisition) if name != self.name]
        return "\n".join(
            [
                f"{self.name} was not validated on scans like this one, and could give a wrong image:",
                *(f"  - {mismatch}" for mismatch in mismatches),
                f"Models that fit: {', '.join(fitting) or 'none'}. The classical beamformers fit any scan.",
                f"To train one: beamfactory init --like {shlex.quote(scan.source or 'FILE')}",
                _FORCE,
            ]
        )


def _end_sector(image: Image, radius: float, deepest: float) -> None:
    """A sector's corners lie farther from the array than their z, so it ends in an arc at the valid depth."""
    beyond: Array = np.hypot(image.x, image.z[:, np.newaxis] + radius) - radius > deepest
    for values in (image.envelope, image.iq):
        if values is not None:
            values[..., beyond] = 0
