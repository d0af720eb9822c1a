"""The spatial impulse response itself. It has no band limit, so it is built in time, patch by patch."""

import numpy as np

from beamzoo.arrays import Array
from beamzoo.focusing.lanes import inlined, kernel


@inlined
def _trapezoid_area(t: float, long: float, short: float) -> float:
    """The area up to `t` of a unit trapezoid centred on 0, made of boxes `long` and `short` wide."""
    from_edge = max((long + short) / 2 - abs(t), 0.0)
    tail = from_edge**2 / (2 * long * short) if from_edge < short else (from_edge - short / 2) / long
    return tail if t < 0 else 1 - tail


@kernel
def add_trapezoids(
    points: Array, rectangles: Array, lag: Array, gain: Array, soft_baffle: bool, step: float, h: Array
) -> None:
    """Add to h[point, sample] each rectangle's far-field response, averaged over each sample's interval.

    `rectangles` [element, patch, 3, 3] holds the centre and the two sides. `step` is c / fs, and `lag`
    [point, element] is in samples. The result is still to be multiplied by fs.
    """
    for n in range(len(points)):
        for e in range(len(rectangles)):
            for p in range(rectangles.shape[1]):
                centre, a, b = rectangles[e, p, 0], rectangles[e, p, 1], rectangles[e, p, 2]
                x, y, z = points[n, 0] - centre[0], points[n, 1] - centre[1], points[n, 2] - centre[2]
                distance = max(np.sqrt(x * x + y * y + z * z), 1e-9)
                across = abs(x * a[0] + y * a[1] + z * a[2]) / (distance * step) + 1e-9
                up = abs(x * b[0] + y * b[1] + z * b[2]) / (distance * step) + 1e-9
                nx, ny, nz = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
                area = (
                    (x * nx + y * ny + z * nz) / distance if soft_baffle else np.sqrt(nx**2 + ny**2 + nz**2)
                )
                size, middle = gain[n, e] * area / (2 * np.pi * distance), distance / step + lag[n, e]
                before, reach = 0.0, (across + up) / 2
                for k in range(max(round(middle - reach), 0), min(round(middle + reach) + 1, h.shape[1])):
                    after = _trapezoid_area(k + 0.5 - middle, max(across, up), min(across, up))
                    h[n, k] += size * (after - before)
                    before = after
