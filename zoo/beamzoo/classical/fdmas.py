"""Filtered delay, multiply and sum (Matrone and others, 2015)."""

import math

import numpy as np

from beamzoo.arrays import Array, Values, to_device
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.focusing import Echoes, Points, reduce_channels
from beamzoo.focusing.kernels import element_span
from beamzoo.focusing.lanes import (
    Lanes,
    Pair,
    absolute,
    fill,
    if_less,
    kernel,
    load_pair,
    shared,
    sqrt,
    store_pair,
)

PHASES = 8


class FDMAS(ClassicalBeamformer[Options]):
    """The sum over pairs of channels of the signed roots of their products, filtered around 2 fc.

    The filter is a Fourier sum over the carrier's phase at each point. It stands for the usual band-pass
    along depth, and needs no finely sampled grid.
    """

    name = "fdmas"
    options_type = Options
    carrier_cycles = 4

    def beamform(self, echoes: Echoes, points: Points) -> Values:
        # N equal channels give N (N - 1) / 2 times |cos|, whose second harmonic is 4 / (3 pi); DAS gives N.
        to_das_scale = 1.5 * math.pi / np.maximum(points.count - 1, 1)
        harmonic = reduce_channels(echoes, points, _second_harmonic, _tensor_second_harmonic)
        return harmonic * to_device(to_das_scale, echoes.device)


@shared
def _carrier(step: int) -> tuple[float, float]:
    """Products of two channels repeat every half cycle."""
    phase = math.pi * step / PHASES
    return math.cos(phase), math.sin(phase)


@shared
def _root_and_square(value: Pair, cosine: Lanes, sine: Lanes) -> Pair:
    """The signed root of a channel's RF at one phase of the carrier, and that root's square."""
    rf = value[0] * cosine - value[1] * sine
    square = absolute(rf)
    root = sqrt(square)
    return if_less(rf, 0, 0 - root, root), square


@shared
def _add_phase(total: Pair, roots: Lanes, squares: Lanes, cosine: Lanes, sine: Lanes) -> Pair:
    """One more term of the Fourier sum, from the sums over the channels at that phase."""
    pairs = (roots * roots - squares) * (1 / PHASES)
    return total[0] + pairs * (cosine * cosine - sine * sine), total[1] - pairs * (2 * sine * cosine)


@kernel
def _second_harmonic(channels: Array, blocks: Array, bases: Array, out: Array) -> None:
    for run in range(len(blocks)):
        for block in range(blocks.shape[1]):
            start, stop = element_span(blocks, run, block)
            total = fill(0), fill(0)
            for step in range(PHASES):
                carrier = _carrier(step)
                cosine, sine = fill(carrier[0]), fill(carrier[1])
                roots = squares = fill(0)
                for slot in range(start - bases[run], stop - bases[run]):
                    root, square = _root_and_square(load_pair(channels, (0, run, block, slot)), cosine, sine)
                    roots, squares = roots + root, squares + square
                total = _add_phase(total, roots, squares, cosine, sine)
            store_pair(out, (run, block, 0), total)


def _tensor_second_harmonic(channels: Values, tile: object) -> Values:
    value = channels[0].real.contiguous(), channels[0].imag.contiguous()
    total: Pair = (0, 0)
    for step in range(PHASES):
        root, square = _root_and_square(value, *_carrier(step))
        total = _add_phase(total, root.sum(0), square.sum(0), *_carrier(step))
    return total[0] + 1j * total[1]
