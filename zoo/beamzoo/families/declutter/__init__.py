"""DAS times a learned gain, which takes out the share of each point's power that is clutter or noise."""

import math
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch.nn import functional

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.classical.das import DAS
from beamzoo.families.declutter.lattice import RANGE_STEP, Lattice, all_lines
from beamzoo.families.declutter.network import MOST_DB, REACH, STRIDE, GainNetwork, beam_powers
from beamzoo.models import NeuralBeamformer
from beamzoo.settings import Settings

__all__ = ["Architecture", "Declutter"]

# With sparser lines or fewer elements than these, neighbours say nothing of a point, and DAS is left alone.
_FEWEST_LINES_PER_BEAM, _FEWEST_ELEMENTS = 0.4, 3


class Architecture(Settings):
    width: int = Field(ge=2, le=256)


class Options(Settings):
    """With `output="gain"` the image is the factor, from 0.03 to 1, by which DAS would be multiplied."""

    output: Literal["image", "gain"] = "image"


class Declutter(NeuralBeamformer):
    family = "declutter"
    Architecture = Architecture
    Options = Options

    @classmethod
    def build_network(cls, architecture: Any) -> torch.nn.Module:
        return GainNetwork(architecture.width)

    def image_frame(self, scan: ChannelData, frame: int, x: Array, z: Array) -> Array:
        step = RANGE_STEP * scan.acquisition.wavelength
        lines, ranges = all_lines(scan.acquisition).covering(x, z, step, REACH * step, REACH, STRIDE)
        removed = self._removed(Lattice.of(scan.acquisition, lines, ranges), scan, frame)
        decibels = np.minimum(lines.scan_convert(removed, ranges, x, z), MOST_DB)
        gain: Array = np.exp(decibels * np.float32(-math.log(10) / 20))
        return gain if self.options.output == "gain" else gain * DAS().image_frame(scan, frame, x, z)

    @torch.inference_mode()
    def _removed(self, lattice: Lattice, scan: ChannelData, frame: int) -> Array:
        """In dB: [line, range]."""
        beams, total, _ = lattice.observe(scan, frame)
        parts = torch.view_as_real(torch.from_numpy(beams)).permute(0, 3, 1, 2).flatten(0, 1)
        inputs = (
            beam_powers(parts[None], torch.from_numpy(total)[None]),
            torch.from_numpy(lattice.geometry())[None],
        )
        # The network's coarse levels must fall on the same lines whatever part of the scan is imaged.
        before, count = lattice.lines.start % STRIDE, len(lattice.lines)
        padded = (functional.pad(planes, (0, 0, before, -(before + count) % STRIDE)) for planes in inputs)
        removed: Array = self.network(*padded)[0, before : before + count].numpy()
        resolved = lattice.lines_per_beam() >= _FEWEST_LINES_PER_BEAM
        return np.asarray(removed * (resolved & (lattice.points.count >= _FEWEST_ELEMENTS)))
