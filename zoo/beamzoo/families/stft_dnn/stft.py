"""The short-time Fourier transform along depth, kept to the three bins around the centre frequency."""

import math

import torch

SAMPLES_PER_PERIOD = 4
GATE = 16
BINS = (3, 4, 5)


def _basis(device: torch.device) -> torch.Tensor:
    """exp(-2j pi bin n / GATE) as [bin, n]."""
    turns = torch.outer(torch.tensor(BINS), torch.arange(GATE)) / GATE
    return torch.exp(-2j * math.pi * turns).to(device, non_blocking=True)


def analyse(rf: torch.Tensor, hop: int) -> torch.Tensor:
    """Focused RF [line, sample, channel] -> [line, gate, bin, real parts then imaginary parts]."""
    basis = torch.view_as_real(_basis(rf.device)).transpose(1, 2).reshape(-1, GATE)
    gates = rf.unfold(1, GATE, hop).transpose(2, 3)
    return (basis @ gates).reshape(*gates.shape[:2], len(BINS), -1)


def synthesise(spectra: torch.Tensor, hop: int) -> torch.Tensor:
    """The least-squares inverse of `analyse`, as the analytic signal [line, sample, channel]."""
    lines, count = spectra.shape[:2]
    gates = _basis(spectra.device).mH * (2 / GATE) @ torch.complex(*spectra.chunk(2, dim=-1))
    signal = gates.new_zeros(lines, (count - 1) * hop + GATE, gates.shape[-1])
    overlaps = torch.zeros(signal.shape[1], 1, device=spectra.device)
    for offset in range(GATE):
        covered = slice(offset, offset + count * hop, hop)
        signal[:, covered] += gates[:, :, offset]
        overlaps[covered] += 1
    return signal / overlaps
