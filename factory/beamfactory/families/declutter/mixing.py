"""From stored sources to the network's input and its target, with fresh levels every time."""

import torch
from torch import Tensor
from torch.nn import functional

from beamfactory.families import Batch
from beamfactory.families.declutter.examples import NOISE, REFLECTORS, REVERBERATION, SOURCES
from beamfactory.families.declutter.scenes import GROUPS
from beamzoo.families.declutter.lattice import element_count, is_narrow_beam
from beamzoo.families.declutter.network import MOST_DB, STRIDE, beam_powers

# In dB against even tissue in the DAS image, and the chance that the source is there at all.
LESIONS, ECHOIC = (-24.0, 20.0), 0.68
WIRES, WITH_WIRES = (12.0, 45.0), 0.6
REVERBERATIONS, NOISES = (-35.0, -4.0), (-50.0, -4.0)
# Focusing and compounding are what take a scanner to the depths where noise is strong.
DEEP_NOISES, WITH_DEEP_NOISE = (-18.0, -5.0), 0.4
_EVEN_BACKGROUND = 0.88


def random_levels(geometry: Tensor) -> Tensor:
    """Amplitudes [row, source]."""
    count = len(geometry)

    def draw(span: tuple[float, float], chance: float = 1.0, columns: int = 1) -> Tensor:
        present = torch.rand(count, columns) < chance
        return present * 10 ** (torch.empty(count, columns).uniform_(*span) / 20)

    levels = torch.empty(count, SOURCES)
    levels[:, :GROUPS] = draw(LESIONS, ECHOIC, GROUPS)
    levels[:, 0][torch.rand(count) < _EVEN_BACKGROUND] = 1
    levels[:, [REFLECTORS]] = draw(WIRES, WITH_WIRES)
    levels[:, [REVERBERATION]] = draw(REVERBERATIONS)
    levels[:, [NOISE]] = draw(NOISES)
    levels[:, [NOISE]] += (
        draw(DEEP_NOISES, WITH_DEEP_NOISE) * is_narrow_beam(geometry).flatten(1).any(1, True).cpu()
    )
    return (levels * (2 * torch.randint(2, levels.shape) - 1)).to(geometry.device)


def mix(rows: Batch, levels: Tensor) -> Batch:
    """`removed` is the dB by which DAS exceeds an ideal beam; `sharpened` marks reflectors' main lobes."""
    sources, truth, geometry = (rows[name].float() for name in ("sources", "truth", "geometry"))
    powers = levels.square()[..., None, None]
    beams = (levels[:, None] @ sources[:, :, :6].flatten(2)).view_as(sources[:, 0, :6])
    # The rest of the channels' power has so many parts that the sources' cross terms cancel.
    total = (powers * sources[:, :, 6].square()).sum(1) + beams.square().sum(1) / element_count(geometry)

    das = sources[:, :, 2].square() + sources[:, :, 3].square()
    heard = powers * das
    reflected = heard[:, REFLECTORS]
    both = torch.stack(
        [das[:, :GROUPS].sum(1), heard[:, :GROUPS].sum(1) + heard[:, REVERBERATION:].sum(1)], 1
    )
    even, diffuse = functional.avg_pool2d(both, 3, 1, 1).unbind(1)
    ideal = even * (powers[:, :GROUPS] * truth[:, :GROUPS]).sum(1) + reflected * truth[:, GROUPS]
    shown = (diffuse + reflected).clamp_min(1e-20)
    return {
        "powers": beam_powers(beams, total),
        "geometry": geometry,
        "removed": (10 * torch.log10(shown / ideal)).clamp(0, MOST_DB),
        "sharpened": (truth[:, GROUPS] > 0.003) * reflected / shown,
    }


def jitter(batch: Batch) -> Batch:
    """Shift the batch against the network's stride, mirror it at random, and end some records early."""
    first_line, first_row, mirrored = torch.randint(STRIDE + 1, (3,)).tolist()
    lines, rows = (size - STRIDE for size in batch["removed"].shape[1:])
    batch = {
        name: planes[..., first_line : first_line + lines, first_row : first_row + rows]
        for name, planes in batch.items()
    }
    if mirrored % 2:
        batch = {name: planes.flip(-2) for name, planes in batch.items()}
        batch["powers"] = batch["powers"][:, [0, 1, 3, 2, 4, 5]]
    top, bottom = torch.randint(-4 * STRIDE, STRIDE, (2, len(batch["powers"]), 1, 1, 1))
    recorded = (torch.arange(rows) >= top) & (torch.arange(rows) < rows - bottom)
    return batch | {"powers": batch["powers"] * recorded.to(batch["powers"].device)}
