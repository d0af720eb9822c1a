"""One fully connected network for each frequency bin, stacked so that they run as one batched product."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import nn

from beamzoo.families.stft_dnn.stft import BINS

_INITIAL_BIAS = 0.01


class Layer(NamedTuple):
    weight: torch.Tensor
    bias: torch.Tensor


class BinNetworks(nn.Module):
    """Weights are [bin, input, output], with He's initialisation."""

    def __init__(self, channels: int, hidden_layers: int, width: int) -> None:
        super().__init__()
        sizes = list(pairwise([2 * channels, *[width] * hidden_layers, 2 * channels]))
        self.weights = nn.ParameterList(torch.randn(len(BINS), n, m) * math.sqrt(2 / n) for n, m in sizes)
        self.biases = nn.ParameterList(torch.full((len(BINS), 1, m), _INITIAL_BIAS) for _, m in sizes)

    def layers(self) -> list[Layer]:
        return [Layer(weight, bias) for weight, bias in zip(self.weights, self.biases, strict=True)]


def peak(apertures: torch.Tensor) -> torch.Tensor:
    """The maximum norm of each input, by which it is divided and its output multiplied."""
    return apertures.abs().amax(-1, keepdim=True).clamp_min(torch.finfo(torch.float32).tiny)


def propagate(
    layers: Sequence[Layer], inputs: torch.Tensor, before_relu: Callable[[torch.Tensor], object] | None = None
) -> torch.Tensor:
    """Normalised inputs [bin, row, feature] through the layers. `before_relu` may change a layer in place."""
    for weight, bias in layers[:-1]:
        inputs = torch.baddbmm(bias, inputs, weight)
        if before_relu is not None:
            before_relu(inputs)
        inputs.relu_()
    return torch.baddbmm(layers[-1].bias, inputs, layers[-1].weight)


def summing_channels(layers: Sequence[Layer]) -> list[Layer]:
    """The same network with the sum over channels folded into its last layer, which then has two columns."""
    weight, bias = (value.unflatten(-1, (2, -1)).sum(-1) for value in layers[-1])
    return [*layers[:-1], Layer(weight, bias)]
