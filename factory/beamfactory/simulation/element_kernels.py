"""Kernels for one element: its paths to the scatterers, and its response summed over its patches."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from beamfactory.simulation.lanes import LANES, aligned_zeros, cos_sin, load, store
from beamzoo.arrays import Array

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class Paths(NamedTuple):
    """[scatterer, element]: the travel time, and the gains on two neighbouring bearings of the table."""

    delay: Array
    bearing: Array
    lower_gain: Array
    upper_gain: Array


@kernel
def trace_paths(points: Array, elements: Array, slowness: float, bearings: Array) -> Paths:
    """`points` has rows x, z, squared elevation, place along the array, and the offset whose bearing is 1/2.

    `elements` has rows x, z, place along the array, lag and gain.
    """
    shape = (points.shape[1], elements.shape[1])
    delay, bearing = np.empty(shape, np.float32), np.empty(shape, np.int32)
    lower, upper = np.empty(shape, np.float32), np.empty(shape, np.float32)
    first, density = np.float32(bearings[0]), np.float32(1 / (bearings[1] - bearings[0]))
    last, per_metre = np.float32(len(bearings) - 1.001), np.float32(slowness)
    element_x, element_z, element_along = elements[0], elements[1], elements[2]
    lag, gain = elements[3], elements[4]
    for n in range(shape[0]):
        x, z, y_squared, along, scale = points[0, n], points[1, n], points[2, n], points[3, n], points[4, n]
        for e in range(shape[1]):
            dx, dz = x - element_x[e], z - element_z[e]
            distance = np.sqrt(dx * dx + dz * dz + y_squared)
            offset = abs(along - element_along[e])
            place = min(max((offset / (offset + scale) - first) * density, np.float32(0)), last)
            spreading = gain[e] / distance
            share = (place - np.floor(place)) * spreading
            delay[n, e] = distance * per_metre + lag[e]
            bearing[n, e] = np.int32(place)
            lower[n, e] = spreading - share
            upper[n, e] = share
    return Paths(delay, bearing, lower, upper)


@kernel
def tabulate(views: Array, patches: Array, shape: Array, medium: Array, soft_baffle: bool) -> Array:
    """An element's response [band, row, bearing, real or imaginary, lane], less its main delay and spreading.

    `views` [4, row, bearing] holds x, y and z in the element's frame, and the distance that is taken out.
    `patches` has rows x, y, z and the normal's y and z. `shape` is a patch's width and height, and the weight
    of the wavefront's curvature across it. `medium` [3, band, lane] holds turns per metre without
    dispersion, further turns per metre, and nepers per metre.
    """
    rows, bearings, count, bands = views.shape[1], views.shape[2], patches.shape[1], medium.shape[1]
    table = aligned_zeros((bands, rows, bearings, 2, LANES))
    terms = np.empty((4, count), np.float32)
    half_width, half_height, curvature = shape[0] / np.float32(2), shape[1] / np.float32(2), shape[2]
    tiny, one, norm = np.float32(1e-9), np.float32(1), np.float32(1 / (4 * math.pi**2 * count))
    for row in range(rows):
        for j in range(bearings):
            x, y, z, main = views[0, row, j], views[1, row, j], views[2, row, j], views[3, row, j]
            for p in range(count):
                dx, dy, dz = x - patches[0, p], y - patches[1, p], z - patches[2, p]
                distance = np.sqrt(dx * dx + dy * dy + dz * dz + tiny * tiny)
                inverse = one / distance
                across = abs(dx * inverse * half_width) + tiny
                up = abs((dy * patches[4, p] - dz * patches[3, p]) * inverse * half_height) + tiny
                bulge = half_width**2 + half_height**2 - across * across - up * up
                facing = (dy * patches[3, p] + dz * patches[4, p]) * inverse if soft_baffle else one
                terms[0, p] = main - distance - curvature * bulge * inverse
                terms[1, p], terms[2, p] = across, up
                terms[3, p] = norm * main * inverse * facing / (across * up)
            for band in range(bands):
                turns = load(medium, (0, band, 0))
                dispersion = load(medium, (1, band, 0)) * main
                real = imaginary = turns * 0
                for p in range(count):
                    size = cos_sin(turns * terms[1, p])[1] * cos_sin(turns * terms[2, p])[1] * terms[3, p]
                    cosine, sine = cos_sin(turns * terms[0, p] - dispersion)
                    real, imaginary = real + size * cosine, imaginary + size * sine
                # exp(-loss) as the 64th power of a short series.
                loss = load(medium, (2, band, 0)) * (main / np.float32(64))
                kept = 1 / (1 + loss * (1 + loss * 0.5))
                for _ in range(6):
                    kept = kept * kept
                kept = kept / (turns * turns)
                store(table, (band, row, j, 0, 0), real * kept)
                store(table, (band, row, j, 1, 0), imaginary * kept)
    return table
