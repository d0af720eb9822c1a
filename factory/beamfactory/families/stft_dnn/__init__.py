"""Training the frequency-domain networks of Luchies and Byram."""

from collections.abc import Iterator
from functools import cached_property
from typing import cast

import torch
from pydantic import Field

from beamfactory.families import Batch, Family, Hyperparameters
from beamfactory.families.stft_dnn.examples import GateExamples
from beamfactory.families.stft_dnn.regularisers import DropoutMasks, add_white_noise
from beamzoo.beamformer import Beamformer
from beamzoo.families.precision import fast_dtype
from beamzoo.families.stft_dnn import Architecture, BandLimitedDas, StftDnn
from beamzoo.families.stft_dnn.network import BinNetworks, Layer, peak, propagate
from beamzoo.models import load

_VALIDATION_BATCH = 500


class StftTraining(Hyperparameters):
    """The defaults are the paper's best point, but for `floor`, which the paper lacks.

    Beside a bright target a network takes real tissue for clutter. The default floor keeps it from
    darkening anything by more than about 9 dB. It acts only on images, not on training.
    """

    hidden_layers: int = Field(default=4, ge=1, le=16)
    width: int = Field(default=520, ge=1, le=4096)
    input_noise: bool = False
    input_dropout: float = Field(default=0.2, ge=0, lt=1)
    hidden_dropout: float = Field(default=0.4, ge=0, lt=1)
    floor: float = Field(default=0.35, ge=0, le=1)


class StftFamily(Family[GateExamples, StftTraining]):
    model = StftDnn
    Data = GateExamples
    Training = StftTraining
    method = (
        "The receive-focused channels of each line are cut into gates of four periods. For each of the three "
        "frequency bins around the centre frequency, a fully connected network removes what came from "
        "outside the main lobe; the channels are then summed. The networks learnt from simulated echoes of a "
        'few point scatterers at a time. The method is that of Luchies and Byram, "Training improvements for '
        'ultrasound beamforming with deep neural networks".'
    )

    def architecture(self) -> Architecture:
        return Architecture(
            channels=self.data.channels,
            hidden_layers=self.training.hidden_layers,
            width=self.training.width,
            floor=self.training.floor,
        )

    def baselines(self) -> dict[str, Beamformer]:
        channels = self.data.channels
        return {
            "DAS": load("das", channels=channels),
            "band-limited DAS": BandLimitedDas(channels),
            "GCF": load("gcf", channels=channels),
        }

    def batches(self, rows: Batch, shuffle: bool) -> Iterator[Batch]:
        if shuffle:
            return super().batches(rows, shuffle)
        # Validation gains nothing from small batches, and each one pays for casting the weights.
        starts = range(0, len(rows["input"]), _VALIDATION_BATCH)
        return ({name: rows[name][start : start + _VALIDATION_BATCH] for name in rows} for start in starts)

    def loss(self, network: torch.nn.Module, batch: Batch) -> torch.Tensor:
        inputs, targets = (
            batch[name].transpose(0, 1).to(torch.float32, memory_format=torch.contiguous_format)
            for name in ("input", "target")
        )
        if self.training.input_noise:
            inputs = add_white_noise(inputs)
        scale = peak(inputs)
        outputs = self._predict(cast(BinNetworks, network), inputs / scale)
        return (outputs - targets / scale).square().mean((1, 2))

    def _predict(self, network: BinNetworks, inputs: torch.Tensor) -> torch.Tensor:
        dtype = fast_dtype(inputs.device)
        if network.training and self.training.input_dropout:
            inputs = inputs * self._input_masks.like(inputs)
        kept = 1 - self.training.hidden_dropout * network.training
        # ReLU commutes with scaling, so dropout's 1 / kept can move from every activation to the biases and
        # the output. A unit is dropped by pushing it below zero, where ReLU also stops its gradient.
        layers = [
            Layer(weight.to(dtype), (bias * kept**depth).to(dtype))
            for depth, (weight, bias) in enumerate(network.layers())
        ]
        drop = (lambda units: units.add_(self._hidden_masks.like(units))) if kept < 1 else None
        return propagate(layers, inputs.to(dtype), drop).float() / kept**self.training.hidden_layers

    @cached_property
    def _input_masks(self) -> DropoutMasks:
        return DropoutMasks(
            self.training.input_dropout, kept=1 / (1 - self.training.input_dropout), dropped=0.0
        )

    @cached_property
    def _hidden_masks(self) -> DropoutMasks:
        return DropoutMasks(self.training.hidden_dropout, kept=0.0, dropped=-1e30)
