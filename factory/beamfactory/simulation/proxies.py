"""A few proxy elements that stand for the whole array, as seen from a small cluster of scatterers.

Relative to the echo from the cluster's centre, each scatterer's echo varies only slowly along the array. So
it is computed at a few places on the face, and interpolated to the real elements once for the whole cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from beamfactory.simulation.aperture import Aperture
from beamfactory.simulation.interpolation import chebyshev_nodes, chebyshev_weights
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import aligned_zeros

CLUSTER = 64  # scatterers that share their proxies
GROUP = 4  # proxies or elements that are interpolated together
SOUNDINGS = 8


class Proxies(NamedTuple):
    """`weights` [cluster, element, proxy], and each element's `delay` and `gain` to each cluster's centre.

    The rest is working space. With no clusters, the real elements are used.
    """

    weights: Array
    delay: Array
    gain: Array
    live: Array
    driven: Array
    sums: Array
    centre: Array
    scratch: Array

    @classmethod
    def of(cls, weights: Array, delay: Array, gain: Array, transmits: int) -> "Proxies":
        elements, count = weights.shape[1:]
        live = np.full((transmits, 2), (0, count), np.int64)
        spaces = (*aligned_zeros(2, transmits, count, 2), *aligned_zeros(2, elements, 2))
        return cls(weights, delay, gain, live, *spaces)


NO_PROXIES = Proxies.of(
    np.zeros((0, 0, 0), np.float32), np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32), 0
)


def cluster_order(along: Array, depth: Array) -> Array:
    """An order in which each run of CLUSTER scatterers is compact: about twice as deep as it is wide."""
    clusters = math.ceil(len(depth) / CLUSTER)
    shape = (np.ptp(depth) + 1e-9) / (2 * np.ptp(along) + 1e-9)
    rows = min(max(round(math.sqrt(clusters * shape)), 1), clusters)
    cuts = [CLUSTER * (clusters * row // rows) for row in range(1, rows)]
    return np.concatenate([row[np.argsort(along[row])] for row in np.split(np.argsort(depth), cuts)])


def place_proxies(
    aperture: Aperture, points: Array, wavenumber: float, c: float, transmits: int
) -> tuple[Proxies, Array] | None:
    """Proxies, and the same as elements for `trace_paths`; None if the real elements are no more work."""
    if points.shape[1] % CLUSTER:
        return None
    clusters = points.reshape(len(points), -1, CLUSTER)
    centres = ((clusters.min(axis=2) + clusters.max(axis=2)) / 2)[..., None]
    along, scale = centres[3:]
    if (np.ptp(clusters[[1, 3]], axis=2) > scale[:, 0]).any():
        return None
    # The tangent of half the angle from the cluster, in which the echo is smoothest.
    offsets = aperture.along - along
    tangents = offsets / (scale + np.hypot(scale, offsets))
    middle, half = (tangents[:, -1:] + tangents[:, :1]) / 2, (tangents[:, -1:] - tangents[:, :1]) / 2

    def on_face(places: Array) -> tuple[Array, Array, Array]:
        tangent = middle + half * places
        face = (along + scale * 2 * tangent / (1 - tangent**2)).astype(np.float32)
        return *aperture.to_cartesian(face, 0.0), face

    # Chebyshev interpolation needs a node for each radian of phase per radian of Chebyshev angle. The widest
    # cluster decides: with too few nodes, one that straddles a cyst would alias into it.
    x, z, _ = on_face(np.cos(np.linspace(0, np.pi, SOUNDINGS + 1)))
    detours = (
        _distance(clusters[:, :, None], x[..., None], z[..., None]) - _distance(centres, x, z)[..., None]
    )
    slope = np.abs(np.diff(detours, axis=1)).max() * SOUNDINGS / np.pi
    slope += half.max() * (aperture.width + 2 * aperture.rim)
    count = GROUP * math.ceil((wavenumber * slope + 3) / GROUP)
    if 1.5 * count > len(aperture.along):
        return None
    x, z, face = on_face(chebyshev_nodes(count))
    reach, distance = _distance(centres, x, z), _distance(centres, *aperture.elements[:2])
    places = np.zeros((len(face), GROUP * math.ceil(len(aperture.along) / GROUP)))
    places[:, : len(aperture.along)] = (tangents - middle) / half
    delay = (distance / c + aperture.lag).astype(np.float32)
    proxies = Proxies.of(chebyshev_weights(places, count), delay, aperture.elements[4] / distance, transmits)
    return proxies, np.array([x, z, face, -reach / c, reach], np.float32)


def _distance(points: Array, x: Array, z: Array) -> Array:
    return np.asarray(np.sqrt((points[0] - x) ** 2 + (points[1] - z) ** 2 + points[2]))
