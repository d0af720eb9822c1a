"""The low spatial frequencies of each point's delayed aperture."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from beamzoo.arrays import Array, Values, library_of
from beamzoo.devices import CPU
from beamzoo.focusing.echoes import Echoes
from beamzoo.focusing.kernels import element_span
from beamzoo.focusing.lanes import (
    WIDTH,
    Lanes,
    Pair,
    clip,
    fill,
    floor,
    inlined,
    kernel,
    load,
    load_pair,
    phasor,
    shared,
    sqrt,
    store,
    times,
)
from beamzoo.focusing.points import FIRST, LAST, Points
from beamzoo.focusing.sweep import sweep

if TYPE_CHECKING:
    from beamzoo.focusing.tensor_sweep import Tile


def beamspace(echoes: Echoes, points: Points, orders: int) -> tuple[Values, Values]:
    """DFT bins -`orders` to `orders` [bin, run, row], and the root of the channels' summed power [run, row].

    The DFT spans each point's own aperture (`points.count` elements) and takes its phase from the middle of
    it. The middle bin is the DAS image.
    """
    if echoes.device != CPU:
        from beamzoo.focusing import tensor_sweep

        planes = tensor_sweep.sweep(echoes, points, partial(tensor_dft, orders), 2 * orders + 2)
        return planes[:-1], planes[-1].real
    beams = np.empty((len(points), 2 * orders + 1, points.blocks.shape[1], WIDTH), np.complex64)
    norm = np.empty((len(points), points.blocks.shape[1], WIDTH), np.float32)

    def finish(runs: slice, channels: Array) -> None:
        parts = beams[runs].view(np.float32)
        aperture_dft(channels[0], points.blocks[runs], points.bases[runs], echoes.scale, parts, norm[runs])

    sweep(echoes, points, finish)
    return points.unpack(beams).swapaxes(0, 1), points.unpack(norm)


@shared
def bin_phase(order: int, element: Lanes, first: Lanes, last: Lanes) -> Pair:
    """A bin's turns an element, and its turns at `element`, on the aperture from `first` to `last`."""
    rate = order / clip(last - first + 1, 1, math.inf)
    return rate, rate * (element - 0.5 * (first + last))


def tensor_dft(orders: int, channels: Values, tile: "Tile") -> Values:
    """`aperture_dft` for a GPU: the bins and then the norm, as complex [plane, point]."""
    torch, (first, last) = library_of(channels), tile.aperture
    lower = upper = channels[0]
    beams, norm = [lower.sum(0)], torch.linalg.vector_norm(lower, dim=0)
    element = first + torch.arange(len(lower), device=lower.device)[:, None]
    step = torch.polar(first.new_ones(()), bin_phase(1, element, first, last)[1].mul_(2 * math.pi))
    back = step.conj_physical()
    for _ in range(orders):
        lower, upper = lower * step, upper * back
        beams = [lower.sum(0), *beams, upper.sum(0)]
    return torch.stack([*beams, norm.to(lower.dtype)])


@inlined
def _turn(turns: Lanes) -> Pair:
    """exp(2j pi turns), for any number of turns."""
    part = phasor((turns - floor(turns + 0.5)) * (math.pi / 8))
    for _ in range(4):
        part = times(part, part)
    length = 1.5 - 0.5 * (part[0] * part[0] + part[1] * part[1])
    return part[0] * length, part[1] * length


@inlined
def _put(beams: Array, index: tuple[int, int, int], real: Lanes, imag: Lanes, scratch: Array) -> None:
    store(scratch, (0,), real)
    store(scratch, (1,), imag)
    for lane in range(WIDTH):
        beams[index[0], index[1], index[2], 2 * lane] = scratch[0, lane]
        beams[index[0], index[1], index[2], 2 * lane + 1] = scratch[1, lane]


@kernel
def aperture_dft(
    channels: Array, blocks: Array, bases: Array, scale: float, beams: Array, norm: Array
) -> None:
    """Fill `beams` [run, bin, block, lane], complex viewed as float32, and `norm` [run, block, lane]."""
    orders = beams.shape[1] // 2
    scratch = np.empty((2, WIDTH), np.float32)
    for run in range(len(blocks)):
        for block in range(blocks.shape[1]):
            start, stop = element_span(blocks, run, block)

            real = imag = power = fill(0)
            for slot in range(start - bases[run], stop - bases[run]):
                value = load_pair(channels, (run, block, slot))
                real, imag = real + value[0], imag + value[1]
                power += value[0] * value[0] + value[1] * value[1]
            store(norm, (run, block), sqrt(power) * scale)
            _put(beams, (run, orders, block), real * scale, imag * scale, scratch)

            first, last = load(blocks, (run, block, FIRST)), load(blocks, (run, block, LAST))
            for order in range(1, orders + 1):
                rate, turns = bin_phase(order, start, first, last)
                step, wave = _turn(rate), _turn(turns)
                # The bins at plus and minus an order share their four real sums.
                real_cos = real_sin = imag_cos = imag_sin = fill(0)
                for slot in range(start - bases[run], stop - bases[run]):
                    real, imag = load_pair(channels, (run, block, slot))
                    real_cos, real_sin = real_cos + real * wave[0], real_sin + real * wave[1]
                    imag_cos, imag_sin = imag_cos + imag * wave[0], imag_sin + imag * wave[1]
                    wave = times(wave, step)
                for sign in (-1, 1):
                    real, imag = real_cos + sign * imag_sin, imag_cos - sign * real_sin
                    _put(beams, (run, orders + sign * order, block), real * scale, imag * scale, scratch)
