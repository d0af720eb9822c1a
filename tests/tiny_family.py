"""A model family small enough for tests of storing, loading and publishing: DAS times a learnt gain."""

from importlib.metadata import EntryPoint, EntryPoints, entry_points

import numpy as np
import pytest
import torch
from pydantic import Field

import beamzoo
from beamzoo import plugins
from beamzoo.models import AcquisitionRange, NeuralBeamformer, save_model
from beamzoo.settings import Settings
from point_echoes import acquire


class Tiny(NeuralBeamformer):
    family = "tiny"

    class Architecture(Settings):
        width: int = Field(default=4, ge=1, le=10**6)
        table: int = Field(default=1, ge=1, le=10**12)

    @classmethod
    def build_network(cls, architecture):
        network = torch.nn.Linear(architecture.width, architecture.width)
        torch.nn.init.kaiming_normal_(network.weight)
        torch.nn.init.normal_(network.bias)
        network.register_buffer("table", torch.ones(architecture.table), persistent=False)
        return network

    @property
    def gain(self):
        return self.network.bias[0].item()

    def image_frame(self, scan, frame, x, z):
        return beamzoo.load("das").image_frame(scan, frame, x, z) * np.float32(self.gain)


@pytest.fixture
def tiny_family(monkeypatch, tmp_path):
    """Installs the family, and hides the built-in models and the user's own hub."""
    declared = EntryPoints(
        [*entry_points(group="beamzoo.families"), EntryPoint("tiny", "tiny_family:Tiny", "beamzoo.families")]
    )
    monkeypatch.setattr(plugins, "entry_points", declared.select)
    monkeypatch.setattr("beamzoo.models.search.CARDS", tmp_path / "cards")
    monkeypatch.delenv("BEAMZOO_HUB", raising=False)


def tiny_model(gain=2.0, name="tiny.l7-4", acquisition=None, depths=(10e-3, 30e-3)):
    architecture = Tiny.Architecture()
    network = Tiny.build_network(architecture)
    torch.nn.init.constant_(network.weight, 0.1)
    torch.nn.init.constant_(network.bias, gain)
    return Tiny(architecture, network, AcquisitionRange.around(acquisition or acquire(), depths=depths), name)


def write_tiny(folder, **settings):
    save_model(tiny_model(**settings), folder, scores={"CNR (Luchies, dB)": 5.25}, license="mit")
    (folder / "README.md").write_text("---\nlicense: mit\n---\n# A model\n\n![A cyst](figures/cyst.png)\n")
    (folder / "figures").mkdir()
    (folder / "figures" / "cyst.png").write_bytes(b"\x89PNG\r\n\x1a\n\x00")
    return folder


def flip_bit(path, position=-1):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)
