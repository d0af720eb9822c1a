"""The bins' networks in 8-bit integers, which x86 processors multiply twice as fast as any floating type."""

import math
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor

from beamzoo.families.stft_dnn.network import Layer, peak, propagate

# In narrower layers the calls cost more than the products.
_NARROWEST = 192
# AVX2 adds pairs of products in 16 bits, which weights of a full 8 bits could overflow.
_LARGEST_WEIGHT = 63
_INPUT_ZERO = 128
_APERTURES, _WORST_ERROR = 512, 0.02


class EightBitNetworks:
    """Each unit's range is fixed beforehand, so a gate's output does not depend on the gates beside it."""

    def __init__(self, layers: Sequence[Layer], apertures: Tensor) -> None:
        self._bins = [
            _rounded([Layer(weight[index], bias[index, 0]) for weight, bias in layers], apertures)
            for index in range(len(layers[0].weight))
        ]

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> Self | None:
        """None where they would be slower, or stray from float32 on apertures not used to round them."""
        bins, features, width = (first := layers[0].weight).shape
        on_x86 = first.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        if not on_x86 or width < _NARROWEST or len(layers) < 3:
            return None
        networks = cls(layers, _apertures(features // 2, _APERTURES, seed=0))
        others = _apertures(features // 2, _APERTURES // 4, seed=1).expand(bins, -1, -1)
        exact = propagate(layers, others)
        return networks if (networks(others) - exact).norm() < _WORST_ERROR * exact.norm() else None

    def __call__(self, inputs: Tensor) -> Tensor:
        """As `propagate`."""
        outputs = []
        steps = (inputs * (_INPUT_ZERO - 1)).add_(_INPUT_ZERO + 0.5)
        for values, layers in zip(steps.to(torch.uint8).contiguous(), self._bins, strict=True):
            for depth, layer in enumerate(layers):
                ending = (torch.float32, "none") if depth == len(layers) - 1 else (None, "relu")
                zero = 0 if depth else _INPUT_ZERO
                values = torch.ops.onednn.qlinear_pointwise(
                    values, 1.0, zero, *layer, 1.0, 0, *ending, [], ""
                )
            outputs.append(values)
        return torch.stack(outputs)


def _rounded(layers: Sequence[Layer], values: Tensor) -> list[tuple[Tensor, ...]]:
    """One bin's packed weights, their steps, their zeros and the biases, with each unit's step folded in."""
    rounded: list[tuple[Tensor, ...]] = []
    input_steps = torch.tensor([1 / (_INPUT_ZERO - 1)])
    for depth, (weight, bias) in enumerate(layers, 1):
        values = torch.addmm(bias, values, weight)
        reach = values.amax(0).relu() + values.std(0)
        output_steps = (reach / 255).clamp_min(1e-12) if depth < len(layers) else torch.ones_like(bias)
        folded = weight.T * input_steps / output_steps[:, None]
        steps = (folded.abs().amax(1) / _LARGEST_WEIGHT).clamp_min(1e-20)
        whole = (folded / steps[:, None]).round().to(torch.int8).contiguous()
        packed = torch.ops.onednn.qlinear_prepack(whole, None)
        rounded.append((packed, steps, torch.zeros_like(steps, dtype=torch.int64), bias / output_steps))
        values, input_steps = values.relu_(), output_steps
    return rounded


def _apertures(channels: int, count: int, seed: int) -> Tensor:
    """Normalised inputs that drive units hardest: curved wavefronts, most near the axis, pairs, and noise."""
    generator = torch.Generator().manual_seed(seed)
    tilt, curve, phase, other = torch.rand(4, count, 1, generator=generator) * 2 - 1
    across = torch.linspace(-1, 1, channels)
    waves = torch.exp(2j * math.pi * (tilt**3 * across * channels / 4 + 2 * curve**3 * across**2 + phase))
    noise = torch.randn(count // 4, channels, dtype=torch.complex64, generator=generator)
    mixed = torch.cat([waves, waves + other * waves.flip(0), noise])
    parts = torch.cat([mixed.real, mixed.imag], dim=1)
    return parts / peak(parts)
