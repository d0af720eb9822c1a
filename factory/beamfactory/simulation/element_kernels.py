"""Kernels for one element: its paths to the scatterers, and its response summed over its patches."""

from typing import NamedTuple

import numpy as np

from beamfactory.simulation.element_response import patch_terms, patch_wave, path_factor
from beamfactory.simulation.vectors import BLOCK, add_scaled, hot, registers, zero
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH, fill, load, load_pair, store_pair, times


class Paths(NamedTuple):
    """[scatterer, element]: the travel time, and the gains on two neighbouring bearings of the table."""

    delay: Array
    bearing: Array
    lower_gain: Array
    upper_gain: Array


@hot
def trace_paths(points: Array, elements: Array, slowness: float, bearings: Array, paths: Paths) -> None:
    """`points` has rows x, z, squared elevation, place along the face, and the offset whose bearing is 1/2.

    `elements` has rows x, z, place along the face, lag and gain, for each of some equal runs of scatterers.
    """
    delay, bearing, lower, upper = paths
    first, density = np.float32(bearings[0]), np.float32(1 / (bearings[1] - bearings[0]))
    last, per_metre = np.float32(len(bearings) - 1.001), np.float32(slowness)
    run = len(delay) // elements.shape[1]
    for n in range(len(delay)):
        x, z, y_squared, along, scale = points[0, n], points[1, n], points[2, n], points[3, n], points[4, n]
        k = n // run
        for e in range(delay.shape[1]):
            dx, dz = x - elements[0, k, e], z - elements[1, k, e]
            distance = np.sqrt(dx * dx + dz * dz + y_squared)
            offset = abs(along - elements[2, k, e])
            place = min(max((offset / (offset + scale) - first) * density, np.float32(0)), last)
            spreading = elements[4, k, e] / distance
            share = (place - np.floor(place)) * spreading
            delay[n, e] = distance * per_metre + elements[3, k, e]
            bearing[n, e] = np.int32(place)
            lower[n, e] = spreading - share
            upper[n, e] = share


@hot
def sum_patches(
    views: Array, patches: Array, shape: Array, medium: Array, soft_baffle: bool, terms: Array, table: Array
) -> None:
    """Fill table[band, view] from the parts of a `Table`. `terms` [4, patch] is working space."""
    count, size = patches.shape[1], (shape[0], shape[1], shape[2])
    for view in range(views.shape[1]):
        place = views[0, view], views[1, view], views[2, view], views[3, view]
        for p in range(count):
            terms[0, p], terms[1, p], terms[2, p], terms[3, p] = patch_terms(
                place, patches, p, size, soft_baffle
            )
        for band in range(len(table)):
            turns, total = load(medium, (0, band)), zero()
            for p in range(count):
                phase, amplitude = patch_wave(turns, (terms[0, p], terms[1, p], terms[2, p], terms[3, p]))
                total = add_scaled(total, phase, amplitude)
            factor = path_factor(turns, load(medium, (1, band)), load(medium, (2, band)), place[3])
            store_pair(table, (band, view), times(total, factor))


@hot
def refine_table(coarse: Array, weights: Array, table: Array) -> None:
    """Carry coarse[band, view] to other frequencies, with weights[band, coarse frequency, lane]."""
    totals, views = registers(), table.shape[1]
    for band in range(len(table)):
        for start in range(0, views, BLOCK):
            first = min(start, views - BLOCK)
            for i in range(BLOCK):
                store_pair(totals, (i,), zero())
            for source in range(len(coarse)):
                for lane in range(WIDTH):
                    weight = load(weights, (band, source * WIDTH + lane))
                    for i in range(BLOCK):
                        value = (
                            fill(coarse[source, first + i, 0, lane]),
                            fill(coarse[source, first + i, 1, lane]),
                        )
                        store_pair(totals, (i,), add_scaled(load_pair(totals, (i,)), value, weight))
            for i in range(BLOCK):
                store_pair(table, (band, first + i), load_pair(totals, (i,)))
