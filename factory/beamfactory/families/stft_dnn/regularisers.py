"""Table 1's input noise and dropout. Drawing fresh masks would cost more than the network's products."""

import torch

_SPARE_VALUES = 2**20
_NOISE_SNR_DB = 40


class DropoutMasks:
    """Masks cut at random offsets from one long random sequence, holding `kept` or `dropped`."""

    def __init__(self, probability: float, kept: float, dropped: float) -> None:
        self._probability, self._kept, self._dropped = probability, kept, dropped
        self._sequence = torch.empty(0)

    def like(self, values: torch.Tensor) -> torch.Tensor:
        if len(self._sequence) < values.numel() + _SPARE_VALUES:
            # A generator of its own keeps a resumed run's random stream the same as an undisturbed one's.
            chance = torch.rand(values.numel() + _SPARE_VALUES, generator=torch.Generator().manual_seed(0))
            self._sequence = torch.where(chance < self._probability, self._dropped, self._kept).to(values)
        start = int(torch.randint(_SPARE_VALUES, ()))
        return self._sequence[start : start + values.numel()].view(values.shape)


def add_white_noise(inputs: torch.Tensor) -> torch.Tensor:
    """Give each example of [bin, row, feature] its own SNR between 0 and 40 dB."""
    snr = torch.rand(*inputs.shape[:-1], 1, device=inputs.device) * _NOISE_SNR_DB
    deviation = inputs.square().mean(-1, keepdim=True).sqrt() * 10 ** (-snr / 20)
    return torch.addcmul(inputs, torch.randn_like(inputs), deviation)
