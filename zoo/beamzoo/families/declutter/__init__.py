"""DAS times a learned gain, which takes out the share of each point's power that is clutter or noise."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal

import torch
from pydantic import Field
from torch.nn import functional

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values, from_tensor, library_of, to_device
from beamzoo.classical.das import DAS
from beamzoo.devices import CPU
from beamzoo.echo_beamformer import EchoBeamformer
from beamzoo.families.declutter.lattice import RANGE_STEP, Lattice, all_lines
from beamzoo.families.declutter.network import MOST_DB, REACH, STRIDE, GainNetwork, beam_powers
from beamzoo.focusing import Echoes
from beamzoo.models import NeuralBeamformer
from beamzoo.settings import Settings

__all__ = ["Architecture", "Declutter"]

# With sparser lines or fewer elements than these, neighbours say nothing of a point, and DAS is left alone.
_FEWEST_LINES_PER_BEAM, _FEWEST_ELEMENTS = 0.4, 3
# A GPU runs the network on one frame faster than Python can tell it to, so it is given several.
_GPU_POINTS_AT_ONCE = 2**21


class Architecture(Settings):
    width: int = Field(ge=2, le=256)


class Options(Settings):
    """With `output="gain"` the image is the factor, from 0.03 to 1, by which DAS would be multiplied."""

    output: Literal["image", "gain"] = "image"


class Declutter(NeuralBeamformer, EchoBeamformer):
    family = "declutter"
    Architecture = Architecture
    Options = Options

    @classmethod
    def build_network(cls, architecture: Any) -> torch.nn.Module:
        return GainNetwork(architecture.width)

    def images(
        self, acquisition: Acquisition, frames: Iterator[Echoes], x: Array, z: Array
    ) -> Iterator[Values]:
        step, device = RANGE_STEP * acquisition.wavelength, self.device
        lines, ranges = all_lines(acquisition).covering(x, z, step, REACH * step, REACH, STRIDE)
        lattice, convert = Lattice.of(acquisition, lines, ranges), lines.scan_converter(ranges, x, z, device)
        geometry = torch.as_tensor(lattice.geometry(), device=device)
        resolved = lattice.lines_per_beam() >= _FEWEST_LINES_PER_BEAM
        judged = to_device(resolved & (lattice.points.count >= _FEWEST_ELEMENTS), device)
        das = DAS(device=device).imager(acquisition, x, z) if self.options.output == "image" else lambda _: 1

        observed = ((lattice.beams(echoes), das(echoes)) for echoes in frames)
        count = 1 if device == CPU else max(1, _GPU_POINTS_AT_ONCE // max(resolved.size, x.size * z.size))
        while batch := list(islice(observed, count)):
            beams, images = zip(*batch, strict=True)
            for removed, image in zip(
                self._removed(beams, geometry, lines.start) * judged, images, strict=True
            ):
                decibels = convert(removed).clip(max=MOST_DB)
                yield library_of(decibels).exp(decibels * (-math.log(10) / 20)) * image

    @torch.inference_mode()
    def _removed(
        self, observed: Sequence[tuple[Values, Values]], geometry: torch.Tensor, start: int
    ) -> Values:
        """In dB [frame, line, range], from each frame's `Lattice.beams` on lines that begin at `start`."""
        beams, total = (
            torch.stack([torch.as_tensor(each) for each in kind]) for kind in zip(*observed, strict=True)
        )
        parts = torch.view_as_real(beams).movedim(-1, 2).flatten(1, 2)
        inputs = beam_powers(parts, total), geometry[None]
        # The network's coarse levels must fall on the same lines whatever part of the scan is imaged.
        before, count = start % STRIDE, total.shape[1]
        padded = (functional.pad(planes, (0, 0, before, -(before + count) % STRIDE)) for planes in inputs)
        return from_tensor(self.network(*padded)[:, before : before + count])
