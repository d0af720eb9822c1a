"""The frequency-domain network beamformer of Luchies and Byram."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

import torch
from pydantic import Field

from beamzoo.devices import at_once
from beamzoo.families.precision import fast_dtype
from beamzoo.families.stft_dnn.eight_bit import EightBitNetworks
from beamzoo.families.stft_dnn.gate_filter import BandLimitedDas, GateFilter
from beamzoo.families.stft_dnn.network import BinNetworks, Layer, peak, propagate, summing_channels
from beamzoo.models import NeuralBeamformer
from beamzoo.settings import Settings

__all__ = ["Architecture", "BandLimitedDas", "StftDnn"]

Networks = Callable[[torch.Tensor], torch.Tensor]

# Keeps a layer's activations in the processor's cache.
_GATES_AT_ONCE = 1024


class Architecture(Settings):
    """The output is `floor` times the input and the rest the network's, which bounds how much it darkens."""

    channels: int = Field(ge=2, le=1024)
    hidden_layers: int = Field(ge=1, le=16)
    width: int = Field(ge=1, le=4096)
    floor: float = Field(default=0.0, ge=0, le=1)


class Options(Settings):
    """`hop` is the step between gates in samples. `float32` forgoes the faster 8- and 16-bit products."""

    hop: Literal[1, 2, 4, 8] = 2
    float32: bool = False


class StftDnn(NeuralBeamformer, GateFilter):
    family = "stft-dnn"
    Architecture = Architecture
    Options = Options

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.channels, self.hop = self.architecture.channels, self.options.hop

    @classmethod
    def build_network(cls, architecture: Any) -> BinNetworks:
        return BinNetworks(architecture.channels, architecture.hidden_layers, architecture.width)

    def filter(self, spectra: torch.Tensor, summed: bool) -> torch.Tensor:
        networks = self._summing_networks if summed else self._floating(self.network.layers())
        outputs = []
        for inputs in spectra.transpose(0, 1).split(at_once(_GATES_AT_ONCE, spectra.device), dim=1):
            scale = peak(inputs)
            outputs.append(networks(inputs / scale) * scale)
        filtered, floor = torch.cat(outputs, dim=1).transpose(0, 1), self.architecture.floor
        return filtered.lerp(super().filter(spectra, summed), floor) if floor else filtered

    @cached_property
    def _summing_networks(self) -> Networks:
        layers = summing_channels(self.network.layers())
        return (None if self.options.float32 else EightBitNetworks.of(layers)) or self._floating(layers)

    def _floating(self, layers: list[Layer]) -> Networks:
        dtype = torch.float32 if self.options.float32 else fast_dtype(layers[0].weight.device)
        cast = [Layer(weight.to(dtype), bias.to(dtype)) for weight, bias in layers]
        return lambda inputs: propagate(cast, inputs.to(dtype, memory_format=torch.contiguous_format))
