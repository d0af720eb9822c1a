"""Interpolation weights."""

import numpy as np

from beamzoo.arrays import Array
from beamzoo.focusing.lanes import kernel


def chebyshev_nodes(count: int) -> Array:
    return np.cos(np.pi * (np.arange(count) + 0.5) / count)


def chebyshev_weights(places: Array, count: int) -> Array:
    """Weights [..., node] that carry values at `chebyshev_nodes(count)` to `places` in [-1, 1]."""
    nodes = chebyshev_nodes(count)
    signs = np.sqrt(1 - nodes**2) * (-1.0) ** np.arange(count)
    return _barycentric(places.ravel(), nodes, signs).reshape(*places.shape, count)


@kernel
def _barycentric(places: Array, nodes: Array, signs: Array) -> Array:
    weights = np.empty((len(places), len(nodes)), np.float32)
    for i, place in enumerate(places):
        total = 0.0
        for k in range(len(nodes)):
            weights[i, k] = signs[k] / (place - nodes[k] + 1e-25)
            total += weights[i, k]
        scale = np.float32(1 / total)
        for k in range(len(nodes)):
            weights[i, k] *= scale
    return weights


def linear_weights(values: Array, count: int) -> tuple[Array, Array, Array]:
    """Even nodes that span `values`; and the nodes [2, n] on either side of each value, with weights."""
    low = values.min()
    spacing = (values.max() - low) / (count - 1) if count > 1 else 1.0
    place = (values - low) / spacing
    below = place.astype(np.int32)
    neighbours = np.array([below, np.minimum(below + 1, count - 1)])
    return (
        low + spacing * np.arange(count),
        neighbours,
        np.array([1 - (place - below), place - below], np.float32),
    )
