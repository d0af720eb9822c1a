"""Training one gain network for every probe and transmit."""

import math
from collections.abc import Iterator

import torch
from pydantic import Field
from torch.nn import functional

from beamfactory.families import Batch, Family, Hyperparameters
from beamfactory.families.declutter.examples import MixtureExamples
from beamfactory.families.declutter.mixing import jitter, mix, random_levels
from beamfactory.families.declutter.scanners import ELEMENTS, FREQUENCIES, PITCHES
from beamzoo.beamformer import Beamformer
from beamzoo.families.declutter import Architecture, Declutter
from beamzoo.families.declutter.lattice import is_narrow_beam
from beamzoo.families.declutter.network import MOST_DB
from beamzoo.families.precision import fast_dtype
from beamzoo.models import AcquisitionRange, load

# A pass over fewer examples than these mixes each of them several times.
_TRAINING_MIXTURES, _VALIDATION_MIXTURES = 1600, 128
_UNSTICKING, _STUCK_DB = 0.2, 0.5


class DeclutterTraining(Hyperparameters):
    """Too dark costs `darkening` times as much as too bright, or `unfocused_darkening` times under a wide
    transmit beam, where a dark lesion looks most like a cyst. `sharpening` adds weight around wires.
    """

    examples: int = Field(default=400, ge=1, le=10**11)
    validation_examples: int = Field(default=32, ge=1, le=10**8)
    batch_size: int = Field(default=8, ge=1, le=10**6)
    width: int = Field(default=32, ge=2, le=256)
    darkening: float = Field(default=5.0, gt=0, le=100)
    unfocused_darkening: float = Field(default=9.0, gt=0, le=100)
    sharpening: float = Field(default=8.0, ge=0, le=1000)


class DeclutterFamily(Family[MixtureExamples, DeclutterTraining]):
    model = Declutter
    Data = MixtureExamples
    Training = DeclutterTraining
    method = (
        "The image is DAS (boxcar, F/1.5) times a real gain between -30 and 0 dB, so it keeps DAS's phase "
        'and is nowhere brighter; `beamzoo.load(name, output="gain")` shows that gain. A small U-Net '
        "estimates it from the powers of a few beams and of the channels, in units of wavelength and "
        "aperture. Its target is the same tissue without sidelobes, reverberation or noise, and with "
        "narrower wires. Each example is a window of a scan by a random probe, pulse and transmit "
        "sequence, whose sources are mixed at new levels every time."
    )

    def architecture(self) -> Architecture:
        return Architecture(width=self.training.width)

    def baselines(self) -> dict[str, Beamformer]:
        return {"DAS": load("das"), "GCF": load("gcf")}

    def batches(self, rows: Batch, shuffle: bool) -> Iterator[Batch]:
        count = len(rows["truth"])
        order = torch.randperm(max(count, _TRAINING_MIXTURES if shuffle else _VALIDATION_MIXTURES)) % count
        for chosen in order.to(rows["truth"].device).split(self.training.batch_size):
            batch = {name: column.index_select(0, chosen) for name, column in rows.items()}
            yield jitter(mix(batch, random_levels(batch["geometry"])))

    def loss(self, network: torch.nn.Module, batch: Batch) -> torch.Tensor:
        powers, target = batch["powers"], batch["removed"]
        dtype = fast_dtype(powers.device)
        with torch.autocast(powers.device.type, dtype, enabled=dtype != torch.float32):
            removed = network(powers, batch["geometry"])
        # In the gain's square root, a dB in tissue counts for more than a dB deep in a cyst.
        own, wanted = (torch.exp(-math.log(10) / 40 * decibels) for decibels in (removed, target))
        # Unequal slopes make the best answer a low quantile: where in doubt, the network leaves DAS alone.
        narrow = is_narrow_beam(batch["geometry"])
        darkening = torch.where(narrow, self.training.darkening, self.training.unfocused_darkening)
        slopes = torch.where(own < wanted, darkening, 1.0)
        errors = (own - wanted).abs() * slopes * (1 + self.training.sharpening * batch["sharpened"])
        # The sigmoid would otherwise stick at 0 dB, which is the best guess before anything has been learnt.
        entropy = functional.binary_cross_entropy(removed / MOST_DB, target / MOST_DB, reduction="none")
        errors = errors + _UNSTICKING * entropy * (removed < _STUCK_DB)
        # Windows of focused scans are narrow, and must count as much as the others.
        recorded = powers[:, -1] > 0
        return torch.mean((errors * recorded).sum((1, 2)) / recorded.sum((1, 2)).clamp_min(1))

    def valid_for(self, depths: tuple[float, float]) -> AcquisitionRange:
        return AcquisitionRange(
            probe_name="any",
            elements=ELEMENTS,
            fc=FREQUENCIES,
            pitch_wavelengths=(PITCHES["phased"][0], PITCHES["linear"][1]),
            steering=(0, math.radians(46)),
            transmit_elements=(24, ELEMENTS[1]),
            receive_elements=(32, ELEMENTS[1]),
        )
