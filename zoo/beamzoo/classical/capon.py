"""MVDR's kernel: sixteen points at a time, each with its own aperture and subarray length.

With the smoothed covariance R = C C^H, the all-ones steering vector a and the mean subarray x, the output is
(C^-1 a)^H (C^-1 x) / |C^-1 a|^2. Both solves come out of the Cholesky factorisation when a and x ride along
as two extra rows. A shorter subarray's factor is the leading part of a longer one's, so a lane needs only
to stop summing at its own length.
"""

import math

from beamzoo.arrays import Array
from beamzoo.classical.subarrays import diagonal_load, subarrays
from beamzoo.focusing.lanes import (
    WIDTH,
    Lanes,
    Pair,
    absolute,
    aligned_zeros,
    clip,
    fill,
    if_less,
    inlined,
    kernel,
    load,
    load_pair,
    sqrt,
    store,
    store_pair,
)
from beamzoo.focusing.points import FIRST, LAST

PANEL = 4  # Rows worked on together: enough sums in flight to keep the multipliers busy.


def workspace(snapshots: int, slots: int, subarray: int) -> tuple[Array, Array, Array, Array]:
    size = max(min(subarray, slots // 2), 1)
    heads, tails = aligned_zeros(2, slots + size + PANEL, snapshots, 2)
    # An odd row length keeps a panel's rows out of each other's cache sets.
    return heads, tails, aligned_zeros(size + 2 + PANEL, size | 1, 2), aligned_zeros(size)


@inlined
def _add_product(total: Pair, a: Pair, b: Pair) -> Pair:
    """total + a conj(b)"""
    return total[0] + a[0] * b[0] + a[1] * b[1], total[1] + a[1] * b[0] - a[0] * b[1]


@inlined
def _take_product(total: Pair, a: Pair, b: Pair) -> Pair:
    """total - a conj(b)"""
    return total[0] - a[0] * b[0] - a[1] * b[1], total[1] - a[1] * b[0] + a[0] * b[1]


@inlined
def _pick(left: Lanes, right: Lanes, then: Pair, otherwise: Pair) -> Pair:
    return if_less(left, right, then[0], otherwise[0]), if_less(left, right, then[1], otherwise[1])


@inlined
def _extremes(values: Lanes, scratch: Array) -> tuple[int, int]:
    store(scratch, (0,), values)
    low = high = scratch[0, 0]
    for lane in range(1, WIDTH):
        low, high = min(low, scratch[0, lane]), max(high, scratch[0, lane])
    return int(low), int(high)


@inlined
def _align(
    channels: Array, run: int, block: int, start: Lanes, count: int, out: Array, scratch: Array
) -> None:
    """out[i, snapshot] = each lane's slot `start + i`."""
    low, high = _extremes(start, scratch)
    zero = fill(0), fill(0)
    for offset in range(low, high + 1):
        apart = absolute(start - offset)
        for snapshot in range(len(channels)):
            for i in range(count):
                exists = 0 <= offset + i < channels.shape[3]
                value = load_pair(channels, (snapshot, run, block, offset + i)) if exists else zero
                store_pair(out, (i, snapshot), _pick(apart, 0.5, value, load_pair(out, (i, snapshot))))


@inlined
def _covariance(
    heads: Array, tails: Array, slides: Lanes, most_slides: int, size: int, matrix: Array
) -> None:
    """The lower triangle, summed over `slides` subarrays, then the rows for a and x."""
    snapshots, zero = heads.shape[1], (fill(0), fill(0))
    for i in range(0, size, PANEL):
        a = b = c = d = zero
        for slide in range(most_slides):
            for k in range(snapshots):
                lead = _pick(slide, slides, load_pair(heads, (slide, k)), zero)
                a = _add_product(a, load_pair(heads, (slide + i, k)), lead)
                b = _add_product(b, load_pair(heads, (slide + i + 1, k)), lead)
                c = _add_product(c, load_pair(heads, (slide + i + 2, k)), lead)
                d = _add_product(d, load_pair(heads, (slide + i + 3, k)), lead)
        for row, total in enumerate((a, b, c, d)):
            store_pair(matrix, (i + row, 0), total)
    # A step down a diagonal drops the first subarray's term and gains one past the last.
    for i in range(size - 1):
        for j in range(i + 1):
            kept, gained = load_pair(matrix, (i, j)), zero
            for k in range(snapshots):
                kept = _take_product(kept, load_pair(heads, (i, k)), load_pair(heads, (j, k)))
                gained = _add_product(gained, load_pair(tails, (i, k)), load_pair(tails, (j, k)))
            store_pair(matrix, (i + 1, j + 1), (kept[0] + gained[0], kept[1] + gained[1]))

    middle, (real, imag) = snapshots // 2, zero
    for slide in range(most_slides):
        value = _pick(slide, slides, load_pair(heads, (slide, middle)), zero)
        real, imag = real + value[0], imag + value[1]
    for j in range(size):
        store_pair(matrix, (size, j), (fill(1), fill(0)))
        store_pair(matrix, (size + 1, j), (real, 0 - imag))
        head, tail = load_pair(heads, (j, middle)), load_pair(tails, (j, middle))
        real, imag = real - head[0] + tail[0], imag - head[1] + tail[1]


@inlined
def _factorise(matrix: Array, size: int, loading: Lanes, inverse_pivots: Array) -> None:
    """Cholesky in place, with `loading` added to the diagonal, carried on through the two extra rows."""
    for i in range(0, size + 2, PANEL):
        for j in range(min(i + PANEL, size)):
            a, b = load_pair(matrix, (i, j)), load_pair(matrix, (i + 1, j))
            c, d = load_pair(matrix, (i + 2, j)), load_pair(matrix, (i + 3, j))
            for k in range(j):
                known = load_pair(matrix, (j, k))
                a = _take_product(a, load_pair(matrix, (i, k)), known)
                b = _take_product(b, load_pair(matrix, (i + 1, k)), known)
                c = _take_product(c, load_pair(matrix, (i + 2, k)), known)
                d = _take_product(d, load_pair(matrix, (i + 3, k)), known)
            if j >= i:
                pivot = (a[0], b[0], c[0], d[0])[j - i]
                store(inverse_pivots, (j,), 1 / sqrt(clip(pivot, 0, math.inf) + loading))
            inverse = load(inverse_pivots, (j,))
            store_pair(matrix, (i, j), (a[0] * inverse, a[1] * inverse))
            store_pair(matrix, (i + 1, j), (b[0] * inverse, b[1] * inverse))
            store_pair(matrix, (i + 2, j), (c[0] * inverse, c[1] * inverse))
            store_pair(matrix, (i + 3, j), (d[0] * inverse, d[1] * inverse))


@kernel
def capon(
    channels: Array,
    blocks: Array,
    bases: Array,
    subarray: int,
    loading: float,
    heads: Array,
    tails: Array,
    matrix: Array,
    scratch: Array,
    out: Array,
) -> None:
    """Reduce `channels`, whose middle snapshot is the point itself; see `reduce_channels`."""
    for run in range(len(blocks)):
        for block in range(blocks.shape[1]):
            first = load(blocks, (run, block, FIRST))
            length, slides, gain = subarrays(first, load(blocks, (run, block, LAST)), subarray)
            size, most_slides = _extremes(length, scratch)[1], _extremes(slides, scratch)[1]
            if most_slides == 0:
                continue
            start = clip(first - bases[run], 0, channels.shape[3])
            _align(channels, run, block, start, most_slides + size, heads, scratch)
            _align(channels, run, block, start + slides, size, tails, scratch)
            _covariance(heads, tails, slides, most_slides, size, matrix)

            trace = fill(0)
            for j in range(size):
                trace += if_less(j, length, load(matrix, (j, j, 0)), 0)
            _factorise(matrix, size, diagonal_load(trace, length, loading), scratch)

            signal = weight = fill(0), fill(0)
            for j in range(size):
                steering, mean = load_pair(matrix, (size, j)), load_pair(matrix, (size + 1, j))
                signal = _pick(j, length, _add_product(signal, steering, mean), signal)
                weight = _pick(j, length, _add_product(weight, steering, steering), weight)
            store_pair(out, (run, block, 0), (signal[0] / weight[0] * gain, signal[1] / weight[0] * gain))
