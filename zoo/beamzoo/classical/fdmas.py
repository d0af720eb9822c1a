"""Filtered delay, multiply and sum (Matrone and others, 2015)."""

import math

import numpy as np

from beamzoo.arrays import Array
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.focusing import Echoes, Points, reduce_channels
from beamzoo.focusing.kernels import element_span
from beamzoo.focusing.lanes import absolute, fill, if_less, kernel, load_pair, sqrt, store_pair

PHASES = 8


class FDMAS(ClassicalBeamformer[Options]):
    """The sum over pairs of channels of the signed roots of their products, filtered around 2 fc.

    The filter is a Fourier sum over the carrier's phase at each point. It stands for the usual band-pass
    along depth, and needs no finely sampled grid.
    """

    name = "fdmas"
    options_type = Options
    carrier_cycles = 4

    def beamform(self, echoes: Echoes, points: Points) -> Array:
        # N equal channels give N (N - 1) / 2 times |cos|, whose second harmonic is 4 / (3 pi); DAS gives N.
        to_das_scale = 1.5 * math.pi / np.maximum(points.count - 1, 1)
        scaled: Array = reduce_channels(echoes, points, _second_harmonic) * to_das_scale
        return scaled


@kernel
def _second_harmonic(channels: Array, blocks: Array, bases: Array, out: Array) -> None:
    for run in range(len(blocks)):
        for block in range(blocks.shape[1]):
            start, stop = element_span(blocks, run, block)
            real = imag = fill(0)
            # Products of two channels repeat every half cycle.
            for step in range(PHASES):
                phase = math.pi * step / PHASES
                cosine, sine = fill(math.cos(phase)), fill(math.sin(phase))
                roots = squares = fill(0)
                for slot in range(start - bases[run], stop - bases[run]):
                    value = load_pair(channels, (0, run, block, slot))
                    rf = value[0] * cosine - value[1] * sine
                    root = sqrt(absolute(rf))
                    roots += if_less(rf, 0, 0 - root, root)
                    squares += absolute(rf)
                pairs = (roots * roots - squares) * (1 / PHASES)
                real += pairs * (cosine * cosine - sine * sine)
                imag -= pairs * (2 * sine * cosine)
            store_pair(out, (run, block, 0), (real, imag))
